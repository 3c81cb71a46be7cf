import importlib
import shutil
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
import torch
from ops_reference import each_device, needs_cuda, random_boxes, random_scores

from iats_d2 import ops
from iats_d2.ops.library import operators


def arguments(device, dtype=torch.float32):
    boxes, scores = random_boxes(8, seed=0, field=30).float(), random_scores(8, seed=1).float()
    rois = torch.cat([torch.zeros(8, 1), boxes], dim=1)
    maps = random_scores(3 * 8 * 9, seed=2).view(1, 3, 8, 9).to(device, dtype)
    boxes, scores, rois = boxes.to(device, dtype), scores.to(device, dtype), rois.to(device)
    return {
        "rotated_iou": (boxes, boxes[:3].clone(), 90.0),
        "inclined_nms": (boxes, scores, 0.7, 0.3, 15.0),
        "rotated_roi_pool": (maps.requires_grad_(), rois, 2, 4, 0.25),
    }


@each_device
@pytest.mark.parametrize("dtype", [torch.float64, torch.float16], ids=str)
@pytest.mark.parametrize("name", ["rotated_iou", "inclined_nms", "rotated_roi_pool"])
def test_opcheck(name, dtype, device):
    results = torch.library.opcheck(getattr(operators, name), arguments(device, dtype)[name])
    assert set(results.values()) == {"SUCCESS"}


@needs_cuda
def test_work_waits_its_turn_on_the_current_cuda_stream():
    expected = ops.rotated_iou(*arguments("cpu")["rotated_iou"])
    a, b, _ = arguments("cuda")["rotated_iou"]
    late, busy = torch.zeros_like(a), torch.ones(8192, 8192, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        busy.mm(busy)  # A kernel on any other stream would now overtake the copy.
        ious = ops.rotated_iou(late.copy_(a), b).cpu()
    torch.testing.assert_close(ious, expected)


@needs_cuda
@pytest.mark.parametrize("name", ["rotated_iou", "inclined_nms", "rotated_roi_pool"])
def test_refuses_cuda_beside_cpu_tensors(name):
    first, *others = arguments("cpu")[name]
    with pytest.raises(ValueError, match="must be on one device, got cuda:0 and cpu"):
        getattr(operators, name)(first.cuda(), *others)


@pytest.fixture
def unbuilt_folder(tmp_path, monkeypatch):
    """A copy of the package, importable as ``unbuilt_ops``, without the compiled library."""
    folder = tmp_path / "unbuilt_ops"
    shutil.copytree(Path(ops.__file__).parent, folder, ignore=shutil.ignore_patterns("_C.*"))
    monkeypatch.syspath_prepend(tmp_path)
    yield folder
    for name in [name for name in sys.modules if name.startswith(folder.name)]:
        del sys.modules[name]


@pytest.mark.parametrize(("corrupt", "problem"), [(False, "are not built"), (True, "do not load")])
def test_imports_without_the_library_and_says_how_to_build_it(corrupt, problem, unbuilt_folder):
    if corrupt:
        (unbuilt_folder / f"_C{EXTENSION_SUFFIXES[0]}").write_text("not a library")
    unbuilt = importlib.import_module(unbuilt_folder.name)
    with pytest.raises(ImportError, match=f"{problem}.*pip install --no-build-isolation"):
        unbuilt.rotated_iou(torch.ones(1, 5), torch.ones(1, 5))
