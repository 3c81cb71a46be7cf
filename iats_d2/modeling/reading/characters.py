"""VTI's reader of stacked words: a small Faster R-CNN that finds and names each character."""

import torch
from detectron2.modeling.anchor_generator import DefaultAnchorGenerator
from detectron2.modeling.box_regression import Box2BoxTransform
from detectron2.modeling.matcher import Matcher
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou, nms, roi_pool

_SCALES, _RATIOS = (4, 8, 16), (1.0, 0.5, 2.0)
_NUM_ANCHORS = len(_SCALES) * len(_RATIOS)
# Pixels of a strip for each unit of an anchor's scale.
_ANCHOR_UNIT = 4
_POOLED_COLUMNS = 3
# Strips lie in rows of one plane, this far apart, so that one call serves the whole batch.
_ROW_PITCH = 256
_MIN_OBJECTNESS, _NMS_IOU = 0.3, 0.15
_JITTER = 0.12


class CharacterDetector(nn.Module):
    """
    Works on a recogniser's sequences (N, T, C), the feature maps of strips of ``size``.

    Boxes are (x1, y1, x2, y2) in a strip's pixels, and class 0 is no character.
    """

    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.conv = nn.Sequential(nn.Conv1d(in_channels, in_channels, 5, padding=2), nn.ReLU())
        self.proposer = nn.Linear(in_channels, _NUM_ANCHORS * 5)
        nn.init.constant_(self.proposer.bias[::5], -2)  # Most anchors hold no character.
        self.box_head = nn.Sequential(
            nn.Linear(2 * in_channels * _POOLED_COLUMNS, in_channels), nn.ReLU()
        )
        self.classifier = nn.Linear(in_channels, num_classes)
        # Names the character at each step. It can start as a CTC reader's, which knows them all.
        self.step_classifier = nn.Linear(in_channels, num_classes)
        self.matcher = Matcher([0.35, 0.6], [0, -1, 1], allow_low_quality_matches=True)
        self.transform = Box2BoxTransform(weights=(4, 4, 2, 2))
        sizes = [scale * _ANCHOR_UNIT for scale in _SCALES]
        generator = DefaultAnchorGenerator(sizes=[sizes], aspect_ratios=[_RATIOS], strides=[1])
        self.cell_anchors: Tensor
        self.register_buffer("cell_anchors", generator.generate_cell_anchors(sizes, _RATIOS), False)

    def forward(self, sequences: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        """Classes (N, L) from the first character on, 0 where none, and their likelihood's log."""
        features, anchors, objectness, deltas = self._propose(sequences, size)
        likely = objectness.sigmoid() > _MIN_OBJECTNESS
        boxes = self.transform.apply_deltas(deltas[likely], anchors[likely])
        rows = _rows_of(anchors[likely])
        scores, classes = self._classify(features, boxes, rows.long(), size).log_softmax(1).max(1)
        # Characters follow one another, so only their overlap along the strip counts.
        spans = torch.stack([boxes[:, 0], rows, boxes[:, 2], rows + 1], dim=1)
        kept = (classes != 0).nonzero()[:, 0]
        kept = kept[nms(spans[kept], (F.logsigmoid(objectness[likely]) + scores)[kept], _NMS_IOU)]
        kept = kept[(rows[kept] * 4 * size[1] + spans[kept][:, 0::2].mean(1)).argsort()]
        rows, scores, classes = rows[kept].long(), scores[kept], classes[kept]
        return (
            (rows == torch.arange(len(sequences), device=rows.device)[:, None]) * classes,
            scores.new_zeros(len(sequences)).index_add_(0, rows, scores),
        )

    def loss(
        self, sequences: Tensor, size: tuple[int, int], boxes: Tensor, classes: Tensor
    ) -> Tensor:
        """``boxes`` (N, L, 4) are the true ones of ``classes`` (N, L), wherever those are not 0."""
        features, anchors, objectness, deltas = self._propose(sequences, size)
        rows, _ = (classes != 0).nonzero(as_tuple=True)
        boxes, classes = boxes[classes != 0] + _row_offsets(rows), classes[classes != 0]
        # A hyphen's box is too thin for any anchor, so each is taken as half a strip or more.
        centres, extents = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        extents = extents.clamp(min=size[0] / 2)
        boxes = torch.cat([centres - extents / 2, centres + extents / 2], dim=1)
        matches, labels = self.matcher(box_iou(boxes, anchors))
        positive, negative = labels == 1, labels == 0
        # Anchors between the thresholds may be proposed too, so they also learn where to move.
        targets = self.transform.get_deltas(anchors[~negative], boxes[matches[~negative]])
        errors = F.softplus(-objectness[positive]).sum() + F.softplus(objectness[negative]).sum()
        proposal_loss = errors / positive.sum() + F.smooth_l1_loss(
            deltas[~negative], targets, beta=0.1
        )

        # The true boxes, shaken, and the network's own proposals on both sides of the threshold.
        noise = _JITTER * torch.randn_like(boxes) * extents.repeat(1, 2)
        chosen = (
            (objectness.detach() + 2 * torch.randn_like(objectness))
            .topk(min(2 * len(boxes), len(anchors)))
            .indices
        )
        proposals = self.transform.apply_deltas(deltas[chosen].detach(), anchors[chosen])
        proposals = torch.cat([boxes + noise, proposals])
        matches, labels = Matcher([0.3, 0.45], [0, -1, 1])(box_iou(boxes, proposals))
        logits = self._classify(
            features, proposals, torch.cat([rows, _rows_of(anchors[chosen]).long()]), size
        )
        targets = torch.where(labels == 1, classes[matches], labels.long())
        return proposal_loss + F.cross_entropy(logits, targets, ignore_index=-1)

    def _propose(
        self, sequences: Tensor, size: tuple[int, int]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The feature maps (N, 2C + classes, 1, T), and each anchor (A, 4), logit and deltas."""
        count, steps, _ = sequences.shape
        maps = self.conv(sequences.transpose(1, 2))
        outputs = self.proposer(maps.transpose(1, 2)).float().view(-1, 5)
        x = (torch.arange(steps, device=maps.device) + 0.5) * size[1] / steps
        centres = torch.stack([x, torch.full_like(x, size[0] / 2)], dim=1).repeat(1, 2)
        offsets = _row_offsets(torch.arange(count, device=maps.device))
        anchors = offsets[:, None, None] + centres[:, None] + self.cell_anchors
        names = self.step_classifier(sequences).float().log_softmax(-1).transpose(1, 2)
        features = torch.cat([sequences.transpose(1, 2), maps.float(), names], dim=1)[:, :, None]
        return features, anchors.view(-1, 4), outputs[:, 0], outputs[:, 1:]

    def _classify(
        self, features: Tensor, boxes: Tensor, rows: Tensor, size: tuple[int, int]
    ) -> Tensor:
        first, last = (boxes[:, 0::2] * features.shape[-1] / size[1] - 0.5).unbind(1)
        top = torch.zeros_like(first)
        rois = torch.stack([rows.float(), first, top, last, top], dim=1)
        pooled = roi_pool(features.contiguous(), rois, (1, _POOLED_COLUMNS))
        looks, names = pooled.tensor_split([-self.classifier.out_features], dim=1)
        return self.classifier(self.box_head(looks.flatten(1))).float() + names.amax((2, 3))


def _row_offsets(rows: Tensor) -> Tensor:
    return rows[:, None] * rows.new_tensor([0, _ROW_PITCH, 0, _ROW_PITCH])


def _rows_of(anchors: Tensor) -> Tensor:
    return (anchors[:, 1::2].mean(1) / _ROW_PITCH).floor()


def boxes_on_strips(grid: Tensor, quadrilaterals: Tensor) -> Tensor:
    """The boxes (N, L, 4) of photo's quadrilaterals (N, L, 4, 2) on strips sampled at ``grid``."""
    distances = (
        (quadrilaterals.flatten(1, 2)[:, :, None] - grid.flatten(1, 2)[:, None]).square().sum(-1)
    )
    cells = distances.argmin(-1).view(quadrilaterals.shape[:3])
    corners = torch.stack([cells % grid.shape[2], cells // grid.shape[2]], dim=-1) + 0.5
    return torch.cat([corners.amin(2), corners.amax(2)], dim=-1)
