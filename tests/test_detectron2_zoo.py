"""Reading added to every GeneralizedRCNN of Detectron2's model zoo. `pytest -s` lists them."""

from functools import partial
from pathlib import Path

import detectron2
import numpy as np
import pytest
import torch
from detectron2 import model_zoo
from detectron2.config import CfgNode, LazyCall, instantiate
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.data.datasets.builtin_meta import _get_builtin_metadata
from detectron2.modeling import GeneralizedRCNN, build_model
from detectron2.structures import BoxMode
from helpers import flat, rectangle, sign

from iats_d2 import TextDatasetMapper, add_iats_config
from iats_d2.data.coco import make_annotation
from iats_d2.modeling import Reader, TextHead, TextRCNN

ZOO = Path(detectron2.__file__).parent / "model_zoo/configs"
# Detectron2's deformable convolution cannot train on a CPU, with reading or without.
NEED_A_GPU = {
    "Misc/cascade_mask_rcnn_X_152_32x8d_FPN_IN5k_gn_dconv.yaml",
    "Misc/mask_rcnn_R_50_FPN_1x_dconv_c3-c5.yaml",
    "Misc/mask_rcnn_R_50_FPN_3x_dconv_c3-c5.yaml",
}
READING = {"MODEL.META_ARCHITECTURE": "TextRCNN", "MODEL.READER.WEIGHTS": "iats://lite"}
# Few pixels and proposals. Every network keeps its whole depth and width.
SMALL = {
    "MODEL.DEVICE": "cpu",
    "MODEL.WEIGHTS": "",
    "MODEL.RPN.POST_NMS_TOPK_TRAIN": 4,
    "MODEL.RPN.POST_NMS_TOPK_TEST": 2,
    "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 4,
    "MODEL.ROI_HEADS.SCORE_THRESH_TEST": 0.0,
    "MODEL.TEXT.SCORE_THRESH_TEST": 0.0,
    "TEST.DETECTIONS_PER_IMAGE": 2,
    "INPUT.MIN_SIZE_TRAIN": (64,),
    "INPUT.MIN_SIZE_TRAIN_SAMPLING": "choice",
    "INPUT.MIN_SIZE_TEST": 64,
    "INPUT.CROP.ENABLED": False,
    "DATASETS.TRAIN": ("zoo_words",),
}
WORD = make_annotation(rectangle(20, 20, 108, 44), "QUAY") | {"keypoints": [60, 30, 2] * 17}
RECORD = {
    "pixels": sign("QUAY", (128, 64), font_size=26),
    "annotations": [WORD],
    "proposal_boxes": np.array([[18.0, 18, 110, 46], [0, 0, 30, 30]]),
    "proposal_bbox_mode": BoxMode.XYXY_ABS,
    "proposal_objectness_logits": np.ones(2),
}


def r_cnn_configs():
    """By name. Base-* and common/ are the parts that these are made of."""
    for path in sorted(ZOO.glob("*/*.*")):
        name = path.relative_to(ZOO).as_posix()
        if name.startswith("common/") or path.name.startswith("Base-"):
            continue
        # The one that builds an MMDetection model, and the one that classifies ImageNet.
        if path.suffix not in (".yaml", ".py") or path.stem.startswith(("mmdet", "torchvision")):
            continue
        cfg = model_zoo.get_config(name)
        if isinstance(cfg, CfgNode):
            if cfg.MODEL.META_ARCHITECTURE == "GeneralizedRCNN":
                yield name, cfg
        elif cfg.model._target_ is GeneralizedRCNN:
            yield name, cfg


def from_yaml(cfg, reading=True):
    """What tells its model apart, a function that builds it, and one that builds its mappers."""
    add_iats_config(cfg := cfg.clone())
    cfg.merge_from_list(flat(SMALL | (READING if reading else {})))
    cfg.MODEL.TEXT.CLASSES = tuple(range(cfg.MODEL.ROI_HEADS.NUM_CLASSES))
    key = cfg.MODEL.dump() + cfg.INPUT.dump()
    return key, partial(build_model, cfg), partial(TextDatasetMapper, cfg)


def from_lazy_config(cfg):
    model, heads = cfg.model, cfg.model.roi_heads
    model.proposal_generator.post_nms_topk = (4, 2)
    heads.batch_size_per_image = 4
    heads.box_predictor.update(test_score_thresh=0.0, test_topk_per_image=2)
    model._target_ = TextRCNN
    model.text_head = LazyCall(TextHead)(
        reader=LazyCall(Reader.from_model_file)(weights="iats://lite"),
        text_classes=list(range(heads.num_classes)),
        score_threshold=0.0,
    )
    flips = np.arange(17) if "keypoint_head" in heads else None
    mapper = partial(TextDatasetMapper, test_size=(64, 128), keypoint_hflip_indices=flips)
    return repr(model), partial(instantiate, model), mapper


def train_and_infer(build, mapper):
    model = build()
    if isinstance(model, TextRCNN):  # A strip that is turned on purpose teaches no text.
        model.reader.wrong_order_share = 0
    with torch.no_grad():  # Random residual networks would overflow with their norms frozen.
        for parameter in model.backbone.parameters():
            parameter *= 0.5
    losses = model([mapper(True)(RECORD)])
    sum(losses.values()).backward()
    assert all(loss.isfinite() for loss in losses.values())
    torch.optim.SGD(model.parameters(), lr=1e-6).step()
    with torch.no_grad():
        return model, losses, model.eval()([mapper(False)(RECORD)])[0]["instances"]


@pytest.mark.slow
def test_every_r_cnn_of_the_zoo_trains_and_reads(storage):
    DatasetCatalog.register("zoo_words", lambda: [RECORD | {"file_name": __file__}])
    MetadataCatalog.get("zoo_words").set(**_get_builtin_metadata("coco_person"))
    # Configs that differ only in their schedule, data or weights can share a run.
    runs, names = {}, {True: [], False: []}
    for name, cfg in r_cnn_configs():
        prepare = from_yaml if name.endswith(".yaml") else from_lazy_config
        key, *parts = prepare(cfg)
        if key not in runs:
            print(name, flush=True)
            runs[key] = name not in NEED_A_GPU
            if runs[key]:
                model, losses, found = train_and_infer(*parts)
                assert losses["loss_text"] > 0, name
                assert model.reader.recognizer.classifier.weight.grad.any(), name
                assert len(found) and (found.text_scores > 0).all(), name
            else:
                assert isinstance(parts[0]().reader, Reader)
                with pytest.raises(NotImplementedError, match="not supported on CPU"):
                    train_and_infer(*from_yaml(cfg, reading=False)[1:])
        names[runs[key]].append(name)
    print(f"{len(names[True])} configs passed, in {sum(runs.values())} runs.")
    print("Built, but stock Detectron2 cannot train them on a CPU:", *names[False], sep="\n  ")
    assert set(names[False]) == NEED_A_GPU and len(names[True]) > 60
