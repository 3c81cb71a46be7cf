import os

import numpy as np
import torch
from detectron2.modeling import build_model
from detectron2.structures import Instances

from ..data import TextDatasetMapper
from ..data.photos import photo_from_array, read_photo
from ..errors import InputError
from ..files import StrPath
from ..model_file import SHIPPED_WEIGHTS, ModelFile
from .configs import check_device, config_of, default_config
from .lines import sort_into_lines


class Spotter:
    """
    Finds and reads the text in photos.

    Args:
        weights: a model file. The shipped one by default.
        device: such as "cpu" or "cuda:1". The GPU by default, if there is one.

    Example::

        words = Spotter()("sign.jpg")
        print(words.pred_transcripts.tolist())
    """

    def __init__(
        self, weights: StrPath | None = None, device: str | torch.device | None = None
    ) -> None:
        path = SHIPPED_WEIGHTS if weights is None else weights
        model_file = ModelFile.read(path)
        device = str(device or default_config().MODEL.DEVICE)
        check_device(device)
        try:
            self.cfg = config_of(model_file)
            self.cfg.MODEL.DEVICE = device
            self.model = build_model(self.cfg).eval()
            self.model.load_state_dict(model_file.tensors)
        except (AssertionError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its config and weights make no model") from error
        if not self.cfg.MODEL.IATS.DETECT:
            raise InputError(f"{path}: holds a reader but no detector")
        self._mapper = TextDatasetMapper(self.cfg, is_train=False)

    @torch.inference_mode()
    def __call__(self, photo: StrPath | np.ndarray) -> Instances:
        """
        Args:
            photo: a path, or a uint8 array: RGB (H, W, 3), RGBA (H, W, 4) or grey (H, W).

        Returns:
            The words on the CPU, in reading order and in the photo's coordinates, with the fields
            of ``IATS.forward`` and the number of each word's line in ``lines``.
        """
        pixels = (
            read_photo(photo) if isinstance(photo, str | os.PathLike) else photo_from_array(photo)
        )
        words = self.model([self._mapper({"pixels": pixels})])[0]["instances"]
        return sort_into_lines(words.to("cpu"))
