import json
import runpy
import shutil
from argparse import Namespace

import pytest
import timm
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import LazyConfig, instantiate
from detectron2.data import DatasetMapper
from detectron2.engine import DefaultPredictor
from detectron2.evaluation import inference_on_dataset
from detectron2.modeling import BACKBONE_REGISTRY, FPN, Backbone, build_model
from detectron2.projects.point_rend import add_pointrend_config
from detectron2.structures import Boxes, Instances
from helpers import ROOT, SAMPLES, SHALLOW, flat, plug_in_config, sign, turned
from torch.testing import assert_close

from iats_d2 import InputError, Spotter, TextDatasetMapper, TextTrainer
from iats_d2.data.catalog import load_dataset
from iats_d2.data.targets import word_instances
from iats_d2.modeling import TextROIHeads
from iats_d2.training.checkpointer import TextCheckpointer
from iats_d2.training.configs import resolved

FASTER = "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"
IN_ONE = {"MODEL.ROI_HEADS.NAME": "TextROIHeads"}


def test_the_stock_heads_give_what_they_gave_without_the_reader():
    cfg = resolved(plug_in_config(SHALLOW | {"MODEL.TEXT.SCORE_THRESH_TEST": 0.0}))
    text_model = build_model(cfg).eval()
    cfg.MODEL.META_ARCHITECTURE = "GeneralizedRCNN"
    stock_model = build_model(cfg).eval()
    inputs = [DatasetMapper(cfg, is_train=False)(load_dataset(str(SAMPLES))[0])]
    inputs[0]["image"] = (
        inputs[0]["image"] / 100 + text_model.pixel_mean
    )  # Untrained weights overflow.
    assert not stock_model.load_state_dict(text_model.state_dict(), strict=False).missing_keys
    with torch.no_grad():
        ours, theirs = (model(inputs)[0]["instances"] for model in (text_model, stock_model))
    assert len(theirs) > 0
    assert_close(ours.pred_boxes.tensor, theirs.pred_boxes.tensor)
    assert torch.equal(ours.scores, theirs.scores) and torch.equal(
        ours.pred_masks, theirs.pred_masks
    )
    # Boundaries are in the original photo's pixels too, four times the network's.
    slack = torch.tensor([-2, -2, 2, 2])
    margins = (ours.pred_boxes.tensor + slack - ours.pred_boundaries.boxes().tensor) * slack
    assert (margins >= 0).all()


def test_boxes_of_the_named_classes_are_read_whichever_way_they_run():
    options = SHALLOW | {
        "MODEL.ROI_HEADS.NUM_CLASSES": 3,
        "MODEL.TEXT.CLASSES": (2,),
        "INPUT.MIN_SIZE_TEST": 512,
    }
    cfg = plug_in_config(options, FASTER)
    model, right, total = TextTrainer.build_model(cfg).eval(), 0, 0
    for record in load_dataset(str(SAMPLES)):
        truth = word_instances(record["annotations"], (512, 512), 16)
        boxes = truth.gt_boundaries.boxes()
        filled = truth.gt_boundaries.rotated_boxes().area() > 0.7 * boxes.area()
        for category in (2, 1):
            found = Instances(
                (512, 512),
                pred_boxes=boxes,
                scores=torch.ones(len(boxes)),
                pred_classes=torch.full((len(boxes),), category),
            )
            # A stock mapper's BGR image, without our photo.
            images = model.preprocess_image([DatasetMapper(cfg, is_train=False)(record)])
            with torch.no_grad():
                (read,) = model.text_head.read(images, {}, [found[filled]])
            if category == 1:
                assert not any(read.pred_transcripts)
            else:
                pairs = zip(read.pred_transcripts, truth.gt_transcripts[filled], strict=True)
                right, total = (
                    right + sum(a.upper() == b.upper() for a, b in pairs),
                    total + len(read),
                )
    assert right >= 0.6 * total > 3


def test_other_classes_train_and_score_beside_the_text(tmp_path):
    shutil.copytree(SAMPLES.parent, tmp_path / "set")
    dataset = json.loads(SAMPLES.read_text())
    dataset["categories"] = [{"id": 0, "name": "car"}, {"id": 1, "name": "sign"}]
    car = {
        "bbox": [0, 0, 60, 60],
        "segmentation": [[0, 0, 60, 0, 60, 60]],
        "area": 1800,
        "iscrowd": 0,
    }
    dataset["annotations"] += [
        car | {"id": 900 + i, "image_id": i, "category_id": 0} for i in (1, 2, 3, 4)
    ]
    (tmp_path / "set/labels.json").write_text(json.dumps(dataset))
    names = (str(tmp_path / "set/labels.json"),)
    options = {"DATASETS.TRAIN": names, "DATASETS.TEST": names, "OUTPUT_DIR": str(tmp_path)}
    options |= {"MODEL.ROI_HEADS.NUM_CLASSES": 2, "MODEL.TEXT.CLASSES": ("sign",)}
    trainer = TextTrainer(plug_in_config(SHALLOW | options))
    assert trainer.model.text_head.text_classes == [1]
    trainer.train()
    logged = trainer.storage.histories().keys()
    assert {
        "loss_mask",
        "loss_rem",
        "loss_text",
        "bbox/AP-car",
        "segm/AP-sign",
        "end_to_end/f",
    } <= logged


@pytest.mark.parametrize("in_one", [False, True])
def test_the_lazy_config_trains_and_evaluates(in_one, storage, monkeypatch):
    monkeypatch.chdir(ROOT)
    cfg = LazyConfig.load("projects/PlugIn/mask_rcnn_text.py")
    if in_one:
        cfg.model.roi_heads.update(cfg.model.pop("text_head"), _target_=TextROIHeads)
    bottom_up = cfg.model.backbone.bottom_up
    bottom_up.stem.norm = bottom_up.stages.norm = "BN"
    cfg.model.roi_heads.batch_size_per_image = 16
    cfg.model.proposal_generator.post_nms_topk = (50, 10)
    cfg.dataloader.train.mapper.augmentations[0].short_edge_length = (192,)
    cfg.dataloader.train.total_batch_size = 1
    cfg.dataloader.train.num_workers = cfg.dataloader.test.num_workers = 0
    cfg.dataloader.test.mapper.test_size = (128, 128)
    model = instantiate(cfg.model)
    losses = model(next(iter(instantiate(cfg.dataloader.train))))
    assert all(0 < losses[name] < float("inf") for name in ("loss_mask", "loss_rem", "loss_text"))
    results = inference_on_dataset(
        model, instantiate(cfg.dataloader.test), instantiate(cfg.dataloader.evaluator)
    )
    assert {"bbox", "end_to_end"} <= results.keys()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (IN_ONE | {"MODEL.META_ARCHITECTURE": "GeneralizedRCNN"}, "META_ARCHITECTURE: TextRCNN"),
        (IN_ONE | {"MODEL.ROI_BOX_HEAD.NAME": ""}, "leave MODEL.ROI_HEADS.NAME as Res5ROIHeads"),
        ({"MODEL.ROI_HEADS.NAME": "RROIHeads"}, "PROPOSAL_GENERATOR.NAME to TextRPN"),
        ({"MODEL.ROI_HEADS.NAME": "MyHeads"}, "has no 'MyHeads'.*IATS_MODULES"),
        ({"MODEL.TEXT.CLASSES": (4,)}, "indices below"),
        ({"MODEL.TEXT.CLASSES": ("plate",)}, r"\['plate'\] not among the dataset's \['text'\]"),
        ({"MODEL.READER.WEIGHTS": ""}, "READER.SOURCE must be one of .*'p2'"),
    ],
)
def test_an_unsupported_combination_says_what_to_change(options, advice):
    with pytest.raises(InputError, match=advice):
        TextTrainer.build_model(plug_in_config(SHALLOW | options))


def test_only_our_mapper_gives_the_text(storage):
    cfg = plug_in_config(SHALLOW)
    model, record = TextTrainer.build_model(cfg), load_dataset(str(SAMPLES))[0]
    assert model([TextDatasetMapper(cfg)(record)])["loss_text"] > 0
    with pytest.raises(InputError, match="TextDatasetMapper"):
        model([DatasetMapper(cfg)(record)])


@pytest.mark.parametrize("stock", [FASTER, "Misc/cascade_mask_rcnn_R_50_FPN_1x.yaml"])
def test_a_trained_detector_reads_with_no_training(stock, tmp_path):
    """The detector is made to find a known box, and a mask on the slanted word in it."""
    options = SHALLOW | {"INPUT.MIN_SIZE_TEST": 240, "MODEL.WEIGHTS": str(tmp_path / "mine.pth")}
    cfg = plug_in_config(options | {"MODEL.META_ARCHITECTURE": "GeneralizedRCNN"}, stock)
    detector = build_model(cfg)
    for name, parameter in detector.roi_heads.named_parameters():
        if "predictor" in name:
            parameter.data.zero_()
        if name.endswith("cls_score.bias"):
            parameter.data[0] = 9
    DetectionCheckpointer(detector, str(tmp_path)).save("mine")

    predictor = DefaultPredictor(plug_in_config(options, stock))
    photo, box = sign("MARKET"), [64.0, 109, 176, 131]
    if cfg.MODEL.MASK_ON:
        photo, box = turned(photo, 135), [70.0, 70, 170, 170]
        y, x = torch.meshgrid(*[torch.linspace(-50, 50, 28)] * 2, indexing="ij")
        mask = torch.minimum(16 - (x - y).abs(), 80 - (x + y).abs())
        predictor.model.roi_heads.mask_head.predictor.forward = lambda _: mask[None, None]
    proposals = Instances((240, 240), proposal_boxes=Boxes(torch.tensor([box])))
    predictor.model.proposal_generator.forward = lambda *_: ([proposals], {})
    found = predictor(photo[..., ::-1])["instances"]
    assert found.pred_transcripts.tolist() == ["MARKET"] and found.scores > 0.99

    given = Instances((240, 240), pred_boxes=proposals.proposal_boxes)
    given.pred_classes = torch.zeros(1, dtype=torch.long)
    image = torch.from_numpy(photo[::2, ::2, ::-1].copy()).permute(2, 0, 1)
    with torch.no_grad():
        (output,) = predictor.model.inference([{"image": image}], [given])
    assert output["instances"].pred_transcripts.tolist() == ["MARKET"]


def test_text_roi_heads_train_and_their_weights_fit_a_text_head(tmp_path):
    options = SHALLOW | {"OUTPUT_DIR": str(tmp_path), "SOLVER.MAX_ITER": 1}
    trainer = TextTrainer(plug_in_config(options | IN_ONE | {"TEST.DETECTIONS_PER_IMAGE": 300}))
    assert not trainer.model.roi_heads.mask_boundaries.is_trained
    trainer.train()
    path = tmp_path / "model_final.safetensors"
    assert Spotter(path, "cpu").backend.model.roi_heads.box_predictor.test_topk_per_image == 300
    cfg = plug_in_config(options)
    checkpointer = TextCheckpointer(model := build_model(cfg), cfg)
    checkpointer.load(str(path))
    assert not checkpointer.unloaded and model.text_head.mask_boundaries.is_trained


class Transformer(Backbone):
    """A user's own backbone, on one of timm's."""

    def __init__(self, name, **options):
        super().__init__()
        self.body = timm.create_model(name, features_only=True, **options)
        info = self.body.feature_info
        self._out_features = [f"level{stride}" for stride in info.reduction()]
        self._out_feature_channels = dict(zip(self._out_features, info.channels(), strict=True))
        self._out_feature_strides = dict(zip(self._out_features, info.reduction(), strict=True))

    def forward(self, images):
        levels = self.body(images)
        if getattr(self.body, "output_fmt", "NCHW") == "NHWC":
            levels = [level.permute(0, 3, 1, 2) for level in levels]
        return dict(zip(self._out_features, levels, strict=True))


@BACKBONE_REGISTRY.register()
def build_small_vit(cfg, input_shape):
    return Transformer("vit_tiny_patch16_224", img_size=128, depth=1, out_indices=(0,))


@BACKBONE_REGISTRY.register()
def build_small_swin(cfg, input_shape):
    sizes = {"img_size": 128, "embed_dim": 24, "depths": (1,) * 4, "window_size": 4}
    swin = Transformer("swin_tiny_patch4_window7_224", **sizes)
    return FPN(swin, list(swin.output_shape()), 32)


def on_levels(backbone, *levels):
    options = {f"MODEL.{part}.IN_FEATURES": levels for part in ("RPN", "ROI_HEADS")}
    return options | {"MODEL.BACKBONE.NAME": backbone, "MODEL.ANCHOR_GENERATOR.SIZES": [[32]]}


POINT_REND = {
    "MODEL.ROI_MASK_HEAD.NAME": "PointRendMaskHead",
    "MODEL.ROI_MASK_HEAD.POOLER_TYPE": "",
    "MODEL.ROI_MASK_HEAD.POINT_HEAD_ON": True,
    "MODEL.ROI_MASK_HEAD.FC_DIM": 32,
    "MODEL.POINT_HEAD.NUM_CLASSES": 1,
    "INPUT.MASK_FORMAT": "bitmask",
}


@pytest.mark.parametrize(
    "options",
    [
        POINT_REND,
        on_levels("build_small_vit", "level16"),
        on_levels("build_small_swin", "p2", "p3"),
    ],
    ids=["PointRend", "ViT", "Swin"],
)
def test_parts_from_outside_the_model_zoo_train_and_their_model_file_reads(options, tmp_path):
    add_pointrend_config(cfg := plug_in_config(SHALLOW | {"OUTPUT_DIR": str(tmp_path)}))
    everything = {"MODEL.TEXT.SCORE_THRESH_TEST": 0.0, "MODEL.ROI_HEADS.SCORE_THRESH_TEST": 0.0}
    small = {"INPUT.MIN_SIZE_TRAIN": (128,), "MODEL.ROI_BOX_HEAD.FC_DIM": 32, "SOLVER.MAX_ITER": 1}
    cfg.merge_from_list(flat(everything | small | options))
    (trainer := TextTrainer(cfg)).train()
    assert {"loss_mask", "loss_text"} <= trainer.storage.histories().keys()
    model = Spotter(tmp_path / "model_final.safetensors", "cpu").backend.model
    with torch.no_grad():
        (found,) = model([TextDatasetMapper(cfg, False)(load_dataset(str(SAMPLES))[0])])
    assert len(found["instances"]) and (found["instances"].text_scores > 0).all()


def test_the_example_script_refuses_a_repeated_key(tmp_path):
    (config := tmp_path / "twice.yaml").write_text("SOLVER:\n  MAX_ITER: 1\nSOLVER:\n  GAMMA: 0.5")
    main = runpy.run_path(ROOT / "projects/PlugIn/train_net.py")["main"]
    with pytest.raises(InputError, match="line 3: SOLVER is given twice"):
        main(Namespace(config_file=str(config), opts=[]))
