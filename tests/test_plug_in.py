import json
import shutil

import pytest
import torch
from detectron2.config import LazyConfig, instantiate
from detectron2.data import DatasetMapper
from detectron2.evaluation import inference_on_dataset
from detectron2.modeling import build_model
from detectron2.structures import Instances
from helpers import ROOT, SAMPLES, plug_in_config
from torch.testing import assert_close

from iats_d2 import InputError, TextDatasetMapper, TextTrainer
from iats_d2.data.catalog import load_dataset
from iats_d2.data.targets import word_instances
from iats_d2.training.configs import resolved

SHALLOW = {"MODEL.RESNETS.DEPTH": 18, "MODEL.RESNETS.RES2_OUT_CHANNELS": 64}
FASTER = "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"


def test_the_stock_heads_give_what_they_gave_without_the_reader():
    cfg = resolved(plug_in_config(SHALLOW | {"MODEL.TEXT.SCORE_THRESH_TEST": 0.0}))
    text_model = build_model(cfg).eval()
    cfg.merge_from_list(
        ["MODEL.META_ARCHITECTURE", "GeneralizedRCNN", "MODEL.ROI_HEADS.NAME", "StandardROIHeads"]
    )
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
                (read,) = model.roi_heads.read(images, {}, [found[filled]])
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
    assert trainer.model.roi_heads.text_classes == [1]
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


def test_the_lazy_config_trains_and_evaluates(storage, monkeypatch):
    monkeypatch.chdir(ROOT)
    cfg = LazyConfig.load("projects/PlugIn/mask_rcnn_text.py")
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
        ({"MODEL.META_ARCHITECTURE": "GeneralizedRCNN"}, "META_ARCHITECTURE: TextRCNN"),
        ({"MODEL.ROI_HEADS.NAME": "StandardROIHeads"}, "ROI_HEADS.NAME to TextROIHeads"),
        ({"MODEL.ROI_BOX_HEAD.NAME": ""}, "FPN or DC5"),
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
