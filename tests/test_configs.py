"""Every shipped config trains and runs. `make gpu-check` runs the CUDA half."""

import numpy as np
import pytest
import torch
from helpers import ROOT, SAMPLES, SHALLOW, plug_in_config, rectangle, small_config
from torch.nn.utils import parameters_to_vector

from iats_d2 import Spotter, TextDatasetMapper, TextTrainer
from iats_d2.data.coco import make_annotation

CONFIGS = sorted(
    str(path.relative_to(ROOT / "configs"))
    for path in (ROOT / "configs").rglob("*.yaml")
    if path.stem not in ("base", "join")
)
no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=no_gpu)])
@pytest.mark.parametrize("name", [*CONFIGS, "PlugIn"])
def test_a_config_trains_at_batch_size_1_and_its_model_file_runs(name, device, tmp_path):
    options = {"MODEL.DEVICE": device, "SOLVER.AMP.ENABLED": True, "OUTPUT_DIR": str(tmp_path)}
    # On a GPU the loss scale starts high, and steps are skipped until it has come down.
    options["SOLVER.MAX_ITER"] = 20 if device == "cuda" else 1
    cfg = plug_in_config(options) if name == "PlugIn" else small_config(name, options)
    trainer = TextTrainer(cfg)
    trainer.resume_or_load(resume=False)
    before = parameters_to_vector(p.contiguous() for p in trainer.model.parameters())
    trainer.train()
    after = parameters_to_vector(p.contiguous() for p in trainer.model.parameters())
    assert after.isfinite().all() and not after.equal(before)

    spotter, photo = (
        Spotter(tmp_path / "model_final.safetensors", device),
        SAMPLES.parent / "images/000000.jpg",
    )
    if cfg.MODEL.IATS.DETECT:
        assert spotter(photo).image_size == (512, 512)
    if cfg.MODEL.IATS.READ:
        assert len(spotter.read_polygons(photo, [rectangle(9, 9, 99, 39)]).pred_transcripts) == 1


@pytest.mark.parametrize(
    "name", ["IATS/lite.yaml", "IATS/R_50_DCN_pretrain.yaml", "VTI/lite.yaml", "PlugIn"]
)
@pytest.mark.parametrize(
    "annotations", [[], [make_annotation(rectangle(9, 9, 99, 39), "", iscrowd=True)]]
)
def test_a_photo_without_words_is_a_normal_step_for_every_parameter(name, annotations, storage):
    """DDP needs a gradient for each parameter on each rank."""
    cfg = plug_in_config(SHALLOW) if name == "PlugIn" else small_config(name)
    model = TextTrainer.build_model(cfg).train()
    record = {"pixels": np.zeros((128, 160, 3), np.uint8), "annotations": annotations}
    total = sum(model([TextDatasetMapper(cfg)(record)]).values())
    total.backward()
    assert total.isfinite()
    assert [
        name for name, p in model.named_parameters() if p.requires_grad and p.grad is None
    ] == []


@pytest.mark.parametrize(
    "options",
    [
        {"MODEL.REM.ENABLED": False},
        {"MODEL.BRM.ITERATIONS_TRAIN": 0, "MODEL.BRM.ITERATIONS_TEST": 0},
        {"MODEL.IBM.PRIOR": "text_kernel", "MODEL.READER.SAMPLER": "TPS"},
        {"MODEL.IBM.PRIOR": "probability_map", "MODEL.TEXT.NUM_POINTS": 32},
        {"DATALOADER.NUM_WORKERS": 1, "MODEL.IATS.DETECT": False},
        {"SYNTH.SHARE": 1.0, "DATASETS.TRAIN": ()},
        {"SYNTH.SHARE": 0.5, "MODEL.IATS.DETECT": False, "SOLVER.OPTIMIZER": "Muon"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_the_switches_train_and_evaluate(options, tmp_path):
    options = options | {"DATASETS.TEST": (str(SAMPLES),), "OUTPUT_DIR": str(tmp_path)}
    trainer = TextTrainer(small_config("IATS/lite.yaml", options))
    trainer.resume_or_load(resume=False)
    trainer.train()
    logged = trainer.storage.histories()
    assert "end_to_end/f" in logged
    assert ("loss_rem" in logged) == (
        trainer.cfg.MODEL.REM.ENABLED and trainer.cfg.MODEL.IATS.DETECT
    )
