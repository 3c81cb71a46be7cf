import json

import numpy as np
import onnx
import pytest
from helpers import SAMPLES, run_cli, sign, small_config
from torch.testing import assert_close

from iats_d2 import InputError, Spotter, TextTrainer
from iats_d2.pipeline.photos import read_photo
from iats_d2.export import export
from iats_d2.model_file import SHIPPED_WEIGHTS
from iats_d2.structures import PRINTABLE_ASCII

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
    texts = spotter(SCENES).pred_transcripts.tolist()
    assert Spotter(path)(SCENES).pred_transcripts.tolist() == texts
    wanted = set(spotters[0](SCENES).pred_transcripts)
    assert len(wanted.intersection(texts)) > 0.8 * len(wanted)


def test_the_file_is_valid_onnx_that_describes_itself(exported):
    model = onnx.load(exported)
    onnx.checker.check_model(model)
    metadata = {each.key: each.value for each in model.metadata_props}
    assert metadata["charset"] == PRINTABLE_ASCII
    assert json.loads(metadata["preprocessing"])["channels"] == "RGB"


def test_what_cannot_be_exported_or_loaded_is_named(exported, tmp_path):
    cfg = small_config("VTI/lite.yaml")
    with pytest.raises(InputError, match="only IATS models"):
        export(TextTrainer.build_model(cfg), cfg)
    for content in (exported.read_bytes()[:9999], b""):
        (tmp_path / "cut.onnx").write_bytes(content)
        with pytest.raises(InputError, match=r"cut\.onnx: not a"):
            Spotter(tmp_path / "cut.onnx")
