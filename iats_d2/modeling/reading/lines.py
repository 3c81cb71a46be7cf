"""The lines that a reader trains on, made as ``pipeline.lines`` makes them of detections."""

from detectron2.structures import Instances

from ...geometry.arrays import to_numpy
from ...pipeline.lines import straight_lines
from ...pipeline.settings import LineLimits
from ...structures import LAYOUTS, TextBoundaries, Transcripts


def true_lines(words: Instances, count: int, limits: LineLimits) -> Instances:
    """At most ``count`` lines of several of a batch's training ``words``, as words themselves."""
    words = words[words.gt_transcripts.lengths() > 0]
    if len(words) < 2:
        return words[:0]
    groups = words.image_index * len(LAYOUTS) + words.gt_layouts
    members, boundaries = straight_lines(words.gt_boundaries.numpy(), to_numpy(groups), limits)
    chosen = [row for row, line in enumerate(members) if len(line) > 1][:count]
    if not chosen:
        return words[:0]
    texts = words.gt_transcripts.tolist()
    phrases = [" ".join(texts[word] for word in members[row]) for row in chosen]
    lines = words[[members[row][0] for row in chosen]]
    lines.gt_boundaries = TextBoundaries(boundaries.points[chosen]).to(groups.device)
    lines.gt_transcripts = Transcripts.from_texts(phrases).to(groups.device)
    return lines
