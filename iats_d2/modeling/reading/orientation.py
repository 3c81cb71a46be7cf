"""
Checks by reading: which of a boundary's eight views is the word's true order.

Each check gives every word's best reading and its runner-up, with the ``view`` in which they were
read. Where no other view comes close, the runner-up is the best reading again.
"""

import math
from collections.abc import Callable

import torch
from detectron2.structures import Instances
from torch import Tensor
from torch.nn import functional as F

from ...structures import STACKED, TextBoundaries
from ...structures.views import BETWEEN, HALF_TURN, NEAR_SQUARE_ASPECT, NUM_VIEWS, TRANSPOSED
from .symmetry import same_looking_views, turnable

# The pose output favours view 0 by about this much, since most training strips are in order.
_IN_ORDER_BIAS = 2.5
# No one strip counts for more against a view.
_MAX_EVIDENCE = 7.0
_UPRIGHT_WEIGHT = 1.5
_MIRROR_WEIGHT = 1.5
# The screen's own up, and unmirrored text, count as this many neighbouring words.
_SCREEN_VOTES = 0.5
_TEXT_WEIGHT = 1.0
# For each of the first few characters, so that reading little is no way to be confident.
_CHARACTER_BONUS, _MAX_BONUS_CHARACTERS = 0.7, 4
# Views this close to the best are read too, and after reading are kept as the alternative.
_CLOSE_MARGIN = 3.0
# No character's box is longer than this, in widths.
_MAX_LONE_ASPECT = 5.0
# One character says little of its stance: a J is much like a mirrored L.
_LONE_WEIGHT = 0.5

# VTI reads a word again, upside down, below this confidence.
_RETRY_CONFIDENCE = 0.5

# Reads the words at some indices in some views.
ReadViews = Callable[[Tensor, Tensor], Instances]


def trust_order(
    boundaries: TextBoundaries, image_index: Tensor, read: ReadViews
) -> tuple[Instances, Instances]:
    words = torch.arange(len(boundaries), device=boundaries.device)
    readings = read(words, torch.zeros_like(words))
    return readings, readings


def retry_upside_down(
    boundaries: TextBoundaries, image_index: Tensor, read: ReadViews
) -> tuple[Instances, Instances]:
    """VTI's rule. A stacked word, whose letters stand upright, is turned if it would run up."""
    first, _ = trust_order(boundaries, image_index, read)
    stacked = first.layouts == STACKED
    confidence = first.log_likelihood + _right_way_up(first)
    unsure = (confidence < math.log(_RETRY_CONFIDENCE)) | (first.transcripts.lengths() == 0)
    retried = torch.where(stacked, boundaries.angles() > 0, unsure).nonzero()[:, 0]
    second = read(retried, torch.full_like(retried, HALF_TURN))
    old, new = (_text_scores(each) + _right_way_up(each) for each in (first[retried], second))
    better = stacked[retried] | (new > old)
    rows = first.word.clone()
    rows[retried[better]] = len(first) + better.nonzero()[:, 0]
    best = Instances.cat([first, second])[rows]
    return best, best


def weigh_views(
    boundaries: TextBoundaries, image_index: Tensor, read: ReadViews
) -> tuple[Instances, Instances]:
    """
    Adds up three things, all in nats: what the pose head makes of each strip, how well each view
    reads, and which way the photo's other words stand.
    """
    readings, _ = trust_order(boundaries, image_index, read)
    first_evidence = _evidence(readings)
    aspects = boundaries.aspects()[:, None]
    # Such a word may be one character, whose box says nothing of its stance.
    lone = (readings.transcripts.lengths()[:, None] < 2) & (aspects < _MAX_LONE_ASPECT)
    transposable = lone | (aspects < NEAR_SQUARE_ASPECT)
    priors = _priors(boundaries, image_index, readings, first_evidence, transposable)
    plausibility = first_evidence + priors
    doubtful = plausibility > plausibility.amax(1, keepdim=True) - _CLOSE_MARGIN
    doubtful |= _twin_views(readings, plausibility.argmax(1))
    doubtful |= F.one_hot(priors.argmax(1), NUM_VIEWS).bool() & lone
    doubtful[:, 0] = False
    if doubtful.any():
        readings = Instances.cat([readings, read(*doubtful.nonzero().unbind(1))])

    word, view = readings.word, readings.view
    evidence = torch.zeros_like(priors).index_add_(0, word, _evidence(readings))
    evidence /= 1 + doubtful.sum(1, keepdim=True)
    scores = torch.full_like(priors, -torch.inf)
    scores[word, view] = (evidence + priors)[word, view] + _text_scores(readings)
    rows = torch.zeros_like(scores, dtype=torch.long)
    rows[word, view] = torch.arange(len(readings), device=rows.device)

    top_scores, top_views = scores.max(1, keepdim=True)
    best = readings[rows.gather(1, top_views)[:, 0]]
    margins = (top_scores - scores).scatter(1, top_views, torch.inf)
    margins[_twin_views(best, best.view) & scores.isfinite()] = 0
    margin, rival = margins.min(1, keepdim=True)
    second = torch.where(margin < _CLOSE_MARGIN, rival, top_views)
    return best, readings[rows.gather(1, second)[:, 0]]


ORDER_CHECKS = {"none": trust_order, "retry": retry_upside_down, "trained": weigh_views}


def _twin_views(readings: Instances, views: Tensor) -> Tensor:
    """(N, 8): the half turn of each of ``views``, for the words that are text either way up."""
    opposite = BETWEEN.to(views.device)[views] == HALF_TURN
    return opposite & turnable(readings.transcripts)[:, None]


def _evidence(readings: Instances) -> Tensor:
    """(R, 8): what each strip says for each view of its word's own boundary."""
    logits, lengths = readings.view_logits.clone(), readings.transcripts.lengths()
    logits[:, 0] -= _IN_ORDER_BIAS
    alike = same_looking_views(readings.transcripts) & (lengths > 0)[:, None]
    alike = F.pad(alike, (1, NUM_VIEWS - TRANSPOSED), value=False)
    alike[:, 0] = True
    shared = logits.masked_fill(~alike, -torch.inf).amax(1, keepdim=True)
    logits = torch.where(alike, shared, logits).log_softmax(1).clamp(min=-_MAX_EVIDENCE)
    logits[lengths == 1] *= _LONE_WEIGHT
    return logits.gather(1, BETWEEN.to(logits.device)[readings.view])


def _right_way_up(readings: Instances) -> Tensor:
    """(R,): the log of the pose head's belief that each strip is not upside down."""
    logits = readings.view_logits
    return F.logsigmoid(logits[:, 0] - _IN_ORDER_BIAS - logits[:, HALF_TURN])


def _text_scores(readings: Instances) -> Tensor:
    lengths = readings.transcripts.lengths()
    likelihood = readings.log_likelihood.masked_fill(lengths == 0, -torch.inf)
    bonus = _CHARACTER_BONUS * lengths.clamp(max=_MAX_BONUS_CHARACTERS)
    return _TEXT_WEIGHT * likelihood.clamp(min=-_MAX_EVIDENCE) + bonus


def _priors(
    boundaries: TextBoundaries,
    image_index: Tensor,
    first: Instances,
    evidence: Tensor,
    transposable: Tensor,
) -> Tensor:
    """(N, 8): how well each view agrees with the screen and with the photo's other words."""
    count, viewed = len(boundaries), boundaries.in_all_views()
    stacked = (first.layouts == STACKED).repeat_interleave(NUM_VIEWS)
    ups = viewed.letter_axes(stacked)[1]
    stances = torch.cat([ups, 1 - 2 * viewed.mirrored()[:, None]], dim=1).view(count, NUM_VIEWS, 3)
    possible = torch.ones_like(evidence, dtype=torch.bool)
    possible[:, TRANSPOSED:] = transposable

    beliefs = evidence.masked_fill(~possible, -torch.inf).softmax(1)
    votes = (beliefs[..., None] * stances).sum(1)
    # Longer words are surer, and less often no words at all.
    weights = first.transcripts.lengths().clamp(max=_MAX_BONUS_CHARACTERS) / _MAX_BONUS_CHARACTERS
    votes = F.pad(votes, (0, 1), value=1) * weights[:, None]
    totals = votes.new_zeros(int(image_index.max()) + 1, 4).index_add_(0, image_index, votes)
    others = totals[image_index] - votes + _SCREEN_VOTES * votes.new_tensor([0, -1, 1, 1])
    consensus = others[:, :3] / others[:, 3:]
    consensus = consensus * votes.new_tensor([_UPRIGHT_WEIGHT, _UPRIGHT_WEIGHT, _MIRROR_WEIGHT])
    return (stances * consensus[:, None]).sum(-1).masked_fill(~possible, -torch.inf)
