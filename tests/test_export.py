import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import SAMPLES, run_cli, sign, small_config
from torch.testing import assert_close

from iats_d2 import OCR, InputError, Spotter, TextTrainer
from iats_d2.export import export
from iats_d2.export.writer import digest_of
from iats_d2.model_file import SHIPPED_WEIGHTS, ModelFile
from iats_d2.outputs import EXPORT, check_outputs
from iats_d2.pipeline.export_file import SHIPPED_EXPORT, ExportFile
from iats_d2.pipeline.photos import read_photo

SCENES = np.hstack([read_photo(path) for path in sorted(SAMPLES.parent.glob("images/*"))[:2]])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "lite.onnx"
    assert run_cli("export", "--float", "--out", path) == 0
    return path


@pytest.fixture(scope="module")
def spotters(exported):
    return Spotter(SHIPPED_WEIGHTS, "cpu"), Spotter(exported)


@pytest.mark.parametrize(
    ("photo", "counts"),
    [
        (sign("", (333, 217)), [0]),
        (sign("Harbour", (301, 707)), [1]),
        (SCENES[:501], range(12, 40)),
    ],
    ids=["none", "one", "many"],
)
def test_onnx_runtime_reads_as_pytorch_does(spotters, photo, counts):
    wanted, words = (spotter(photo) for spotter in spotters)
    assert len(wanted) in counts
    assert words.pred_transcripts.tolist() == wanted.pred_transcripts.tolist()
    assert_close(words.pred_boundaries.tensor, wanted.pred_boundaries.tensor, atol=0.5, rtol=0)
    assert_close(words.scores, wanted.scores, atol=0.02, rtol=0)


def test_int8_is_the_default_and_reads_nearly_as_floats_do(spotter, spotters, exported, tmp_path):
    path = tmp_path / "int8.onnx"
    assert run_cli("export", "--out", path) == 0
    onnx.checker.check_model(path)
    assert path.stat().st_size < exported.stat().st_size / 1.5
    wanted = set(spotters[0](SCENES).pred_transcripts)
    for each in (spotter, Spotter(path)):
        assert len(wanted.intersection(each(SCENES).pred_transcripts)) > 0.8 * len(wanted)


def test_the_shipped_export_is_of_the_shipped_model_file():
    assert ExportFile.read(SHIPPED_EXPORT).source == digest_of(SHIPPED_WEIGHTS), (
        "run `make shipped-export`"
    )


def test_the_first_versions_model_exports_and_reads(tmp_path):
    folder = Path(__file__).with_name("first_version")
    weights, photo = folder / "model.safetensors", folder / "images/000001.jpg"
    assert run_cli("export", "--weights", weights, "--out", tmp_path / "old.onnx") == 0
    words = OCR(tmp_path / "old.onnx")(photo).words
    assert [word.text for word in words[:3]] == ["05", "030190", "236531"]


def test_the_file_is_valid_onnx_that_describes_itself(exported):
    model = onnx.load(exported)
    onnx.checker.check_model(model)
    metadata = {each.key: each.value for each in model.metadata_props}
    assert metadata["charset"] == ModelFile.read(SHIPPED_WEIGHTS).charset
    assert json.loads(metadata["preprocessing"])["channels"] == "RGB"
    stages = onnxruntime.InferenceSession(exported).run(["detect", "refine", "read"], {})
    inputs = [[each.name for each in onnx.load_from_string(bytes(s)).graph.input] for s in stages]
    assert inputs == [["image"], ["features", "priors", "size", "contours"], ["strips"]]


def test_an_earlier_export_is_told_to_export_again_and_may_be_replaced(exported, tmp_path):
    model, path = onnx.load(exported), tmp_path / "earlier.onnx"
    onnx.helper.set_model_props(model, {"format_version": "1", "config": "{}", "charset": "a"})
    onnx.save(model, path)
    with pytest.raises(InputError, match=r"earlier\.onnx: .* run `iats export` again"):
        OCR(path)
    check_outputs([(path, EXPORT)])


def test_a_changed_export_is_refused(exported, tmp_path):
    content = bytearray(exported.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "changed.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"changed\.onnx: is damaged"):
        OCR(tmp_path / "changed.onnx")


def test_what_cannot_be_exported_or_loaded_is_named(exported, tmp_path):
    cfg = small_config("VTI/lite.yaml")
    with pytest.raises(InputError, match="only IATS models"):
        export(TextTrainer.build_model(cfg), cfg)
    for content in (exported.read_bytes()[:9999], b""):
        (tmp_path / "cut.onnx").write_bytes(content)
        with pytest.raises(InputError, match=r"cut\.onnx: not a"):
            Spotter(tmp_path / "cut.onnx")
