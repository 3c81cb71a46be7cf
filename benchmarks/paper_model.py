from typing import Any

import numpy as np
import torch

from iats_d2 import Spotter, TextDatasetMapper, TextTrainer
from iats_d2.data.priors import prior_targets
from iats_d2.training.configs import load_config


def paper_model(page: np.ndarray, device: str) -> tuple[Any, dict[str, Any]]:
    """
    The ResNet-50-DCN model and its input for a 960x640 ``page``, for timing. Its weights are
    random, so IBM's output is replaced by the priors of the words that the shipped model finds.
    """
    options = ["MODEL.TIMM.PRETRAINED", False, "MODEL.DEVICE", device]
    cfg = load_config("configs/IATS/R_50_DCN_total_text.yaml", options)
    model: Any = TextTrainer.build_model(cfg).eval()
    polygons = list(Spotter(device=device)(page).pred_boundaries.tensor.numpy())
    priors = torch.from_numpy(prior_targets(polygons, [], page.shape[:2], cfg.MODEL.IBM.STRIDE))
    text, distance = (priors[1] > 0).float(), priors[2]
    logits = torch.stack([text, distance, distance, distance]).logit(1e-4).to(device)
    model.detector.ibm.register_forward_hook(lambda _, __, own: logits.expand_as(own))
    return model, TextDatasetMapper(cfg, is_train=False)({"pixels": page})
