"""Times the native operators beside Detectron2's CPU ones, and checks that the results agree."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from iats_d2.ops import inclined_nms, rotated_iou

NMS_COUNTS = (2000, 6000)
NMS_THRESHOLD = 0.7
IOU_TOLERANCE = 1e-3  # Detectron2 clips in single precision.
WORDS = 20
PHOTO_SIDE = 640
ANCHOR_STRIDE = 16
REPEATS = 9

type Operator = Callable[[Tensor, Tensor], Tensor]


@dataclass
class Scene:
    boxes: Tensor  # (at least 6000, 5)
    scores: Tensor
    truths: Tensor  # (20, 5)
    anchors: Tensor  # (86400, 5)


@dataclass
class Case:
    name: str
    inputs: tuple[Tensor, Tensor]
    ours: Operator
    baseline: Operator
    agree: Callable[[Tensor, Tensor], bool]


def scattered_boxes(count: int) -> Tensor:
    low = torch.tensor([0, 0, 30, 10, -90])
    high = torch.tensor([PHOTO_SIDE, PHOTO_SIDE, 200, 50, 90])
    return low + (high - low) * torch.rand(count, 5)


def anchor_grid() -> Tensor:
    """The VTI paper's 54 anchors at each of 40 x 40 positions."""
    centres = torch.arange(0.0, PHOTO_SIDE, ANCHOR_STRIDE)
    sides, ratios = torch.tensor([32.0, 64, 128]), torch.tensor([2.0, 5, 8])
    angles = torch.arange(-30.0, 150, 30)
    y, x, side, ratio, angle = torch.cartesian_prod(centres, centres, sides, ratios, angles).T
    return torch.stack([x, y, side * ratio.sqrt(), side / ratio.sqrt(), angle], dim=1)


def scattered_scene() -> Scene:
    count = max(NMS_COUNTS)
    anchors = scattered_boxes(len(anchor_grid()))
    return Scene(scattered_boxes(count), torch.rand(count), scattered_boxes(WORDS), anchors)


def clustered_scene() -> Scene:
    """Noisy copies of a few words, where a closer copy has a higher score."""
    truths = scattered_boxes(WORDS)
    words = truths[torch.randint(WORDS, (max(NMS_COUNTS),))]
    noise = torch.randn_like(words)
    centres = words[:, :2] + 0.25 * words[:, 3:4] * noise[:, :2]
    sizes = words[:, 2:4] * (0.15 * noise[:, 2:4]).exp()
    boxes = torch.cat([centres, sizes, words[:, 4:] + 4 * noise[:, 4:]], dim=1)
    return Scene(boxes, -noise.norm(dim=1), truths, anchor_grid())


def real_scene(weights: Path, dataset: str) -> Scene:
    """The best proposals stand in for the anchors too, so that the IoU's boxes cluster on words."""
    from proposals import real_proposals

    boxes, logits, truths = real_proposals(weights, dataset)
    scores, best = logits.topk(len(anchor_grid()))
    return Scene(boxes[best], scores, truths[:WORDS], boxes[best])


def detectron2_nms(boxes: Tensor, scores: Tensor) -> Tensor:
    from detectron2.layers import nms_rotated

    return nms_rotated(boxes, scores, NMS_THRESHOLD)


def detectron2_iou(a: Tensor, b: Tensor) -> Tensor:
    from detectron2.layers.rotated_boxes import pairwise_iou_rotated

    return pairwise_iou_rotated(a, b)


def has_detectron2_operators() -> bool:
    """Also pays for the import, which must not be timed."""
    try:
        detectron2_iou(torch.ones(1, 5), torch.ones(1, 5))
    except ImportError:
        return False
    return True


def cases(scene: Scene) -> Iterator[Case]:
    # With one threshold for both, the inclined rule is Detectron2's.
    nms = partial(inclined_nms, iou_threshold=NMS_THRESHOLD, aligned_iou_threshold=NMS_THRESHOLD)
    ranked = scene.boxes[scene.scores.argsort(descending=True, stable=True)]
    for count in NMS_COUNTS:
        boxes = ranked[:count]
        scores = torch.randperm(len(boxes))  # Ranks, as Detectron2 breaks ties in no fixed order.
        inputs = boxes[scores], -scores.float()
        yield Case(f"NMS {len(boxes):,}", inputs, nms, detectron2_nms, torch.equal)
    yield Case(
        f"IoU {len(scene.truths)} x {len(scene.anchors):,}",
        (scene.truths, scene.anchors),
        rotated_iou,
        detectron2_iou,
        partial(torch.allclose, rtol=0, atol=IOU_TOLERANCE),
    )


def timed(operator: Operator, inputs: tuple[Tensor, Tensor], device: str) -> tuple[Tensor, float]:
    """The result, and the milliseconds that it took."""
    first, second = (tensor.to(device) for tensor in inputs)
    start = time.perf_counter()
    result = operator(first, second)
    if result.is_cuda:
        torch.cuda.synchronize(device)
    elapsed = time.perf_counter() - start
    return result.cpu(), 1000 * elapsed


def measure(case: Case, device: str, with_baseline: bool) -> tuple[float, float, bool]:
    """Our median time, one run of the baseline (or else of ours on the CPU), and if they agree."""
    result, _ = timed(case.ours, case.inputs, device)
    ours = statistics.median(timed(case.ours, case.inputs, device)[1] for _ in range(REPEATS))
    expected, theirs = timed(case.baseline if with_baseline else case.ours, case.inputs, "cpu")
    return ours, theirs, case.agree(result, expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--weights", type=Path, help="a VTI model, whose proposals are the clusters"
    )
    parser.add_argument("--dataset", default="datasets/total_text/val.json", help="for --weights")
    parser.add_argument("--device", default="cpu", help="where our operators run, such as cuda")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    scenes = {"scattered": scattered_scene()}
    if arguments.weights:
        scenes["real proposals"] = real_scene(arguments.weights, arguments.dataset)
    else:
        scenes["synthetic clusters"] = clustered_scene()

    with_baseline = has_detectron2_operators()
    baseline = "Detectron2" if with_baseline else "Ours (Detectron2's are missing)"
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} CPU threads\n")
    print(f"| Boxes | Operator | Ours, {arguments.device} | {baseline}, cpu | Speed-up | Same |")
    print("|---|---|--:|--:|--:|---|")
    all_agree = True
    for label, scene in scenes.items():
        for case in cases(scene):
            ours, theirs, agree = measure(case, arguments.device, with_baseline)
            times = f"{ours:.2f} ms | {theirs:,.0f} ms | {theirs / ours:,.0f}x"
            print(f"| {label} | {case.name} | {times} | {'yes' if agree else 'NO'} |", flush=True)
            all_agree &= agree
    if not all_agree:
        raise SystemExit("Some results differ.")


if __name__ == "__main__":
    main()
