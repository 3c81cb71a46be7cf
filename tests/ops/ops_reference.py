"""Seeded boxes, and slow, obvious versions of the operators."""

import itertools

import numpy as np
import pytest
import shapely
import torch
from shapely import affinity

NAN, INF = float("nan"), float("inf")

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
each_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
each_half_dtype = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)


def compiled_detectron2(module):
    reason = "Detectron2's compiled operators are missing"
    pytest.importorskip("detectron2._C", reason=reason, exc_type=ImportError)
    return pytest.importorskip(f"detectron2.{module}", reason=reason, exc_type=ImportError)


def uniform(count, low, high, seed):
    """(count, len(low)) numbers, each column between its own limits."""
    low, high = torch.tensor([low, high], dtype=torch.float64)
    generator = torch.Generator().manual_seed(seed)
    return low + (high - low) * torch.rand(count, len(low), generator=generator, dtype=low.dtype)


def random_boxes(count, seed, field=100):
    return uniform(count, [0, 0, 5, 2, -360], [field, field, 80, 30, 360], seed)


def random_scores(count, seed):
    return uniform(count, [0], [1], seed).flatten()


def non_finite_boxes(box):
    """Copies of ``box``, each with one number that is NaN or infinite."""
    return [
        [*box[:place], value, *box[place + 1 :]] for place in range(5) for value in (NAN, INF, -INF)
    ]


def polygon(cx, cy, w, h, angle):
    # Shapely's y axis points up, so counter-clockwise on screen is its negative direction.
    turned = affinity.rotate(shapely.box(-w / 2, -h / 2, w / 2, h / 2), -angle, origin=(0, 0))
    return affinity.translate(turned, cx, cy)


def reference_iou(a, b):
    rows, columns = (np.array([polygon(*box) for box in boxes.tolist()]) for boxes in (a, b))
    i, j = shapely.STRtree(columns).query(rows, predicate="intersects")
    overlap = shapely.area(shapely.intersection(rows[i], columns[j]))
    union = shapely.area(rows[i]) + shapely.area(columns[j]) - overlap
    ious = torch.zeros(len(a), len(b), dtype=torch.float64)
    ious[i, j] = torch.from_numpy(overlap / union)
    return ious


def axis_gaps(a, b):
    return ((a[:, None, 4].double() - b[None, :, 4].double() + 90) % 180 - 90).abs()


def reference_nms(ious, gaps, scores, iou_threshold, aligned_iou_threshold, max_angle):
    conflicts = (ious > iou_threshold) | ((ious > aligned_iou_threshold) & (gaps <= max_angle))
    conflicts, scores, kept = conflicts.numpy(), scores.tolist(), []
    for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
        if not conflicts[index, kept].any():
            kept.append(index)
    return kept


def reference_pool(maps, rois, output_size, spatial_scale):
    rows, columns = output_size
    y, x = np.indices(maps.shape[2:])
    pooled = maps.new_zeros(len(rois), maps.shape[1], rows, columns)
    for index, (image, *box, angle) in enumerate(rois.tolist()):
        cx, cy, w, h = (number * spatial_scale for number in box)
        for row, column in itertools.product(range(rows), range(columns)):
            left, top = cx + w * (column / columns - 0.5), cy + h * (row / rows - 0.5)
            upright = shapely.box(left, top, left + w / columns, top + h / rows)
            area = affinity.rotate(upright, -angle, origin=(cx, cy))
            inside = shapely.contains_xy(area, x + 0.5, y + 0.5)
            cells = inside | ((x == area.centroid.x // 1) & (y == area.centroid.y // 1))
            if cells.any():
                pooled[index, :, row, column] = maps[int(image)][:, cells].amax(dim=1)
    return pooled
