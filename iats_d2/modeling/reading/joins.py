"""Mends words that a detector broke, where the reader sees no space between the pieces."""

from collections.abc import Callable

import torch
from detectron2.structures import Instances
from torch import Tensor

from ...structures import STACKED
from ...structures.neighbours import Reach, joined, possible_links
from ..words import legibility

_REACH = Reach(gap=0.5, overlap=0.35, drift=0.3, height_ratio=2.0)
# The whole may be this much less legible than its pieces are on average.
_TOLERANCE = 0.05


def join_pieces(words: Instances, read: Callable[[Instances], Instances]) -> Instances:
    """
    Args:
        words: as ``Reader.forward`` gives them, with their ``legibility`` as ``scores``.
        read: ``Reader.forward``, on their source.
    """
    if len(words) < 2:
        return words
    stacked = (words.pred_layouts == STACKED).cpu()
    links = possible_links(words.pred_boundaries.to("cpu"), stacked, _REACH)
    links = links.to(words.scores.device)
    links = links[words.image_index[links[:, 0]] == words.image_index[links[:, 1]]]
    if len(links) == 0:
        return words
    pairs = read(_as_one(words, links))
    spaced = (pairs.pred_transcripts.tensor == ord(" ")).any(1)
    pairs.scores = torch.ones_like(pairs.scores)
    fit = ~spaced & (legibility(pairs) > words.scores[links].mean(1) - _TOLERANCE)
    kept = torch.ones_like(words.scores, dtype=torch.bool)
    mended = []
    for chain in _chains(links[fit].tolist()):
        kept[chain] = False
        mended.append(_as_one(words, links.new_tensor([chain])))
    return Instances.cat([words[kept], read(Instances.cat(mended))]) if mended else words


def _as_one(words: Instances, chains: Tensor) -> Instances:
    """A word for each row of ``chains`` (N, M), which lists its pieces in order."""
    whole = words[chains[:, 0]]
    whole.pred_boundaries = joined([words.pred_boundaries[index] for index in chains.T])
    whole.scores = words.scores[chains].mean(1)
    return whole


def _chains(links: list[list[int]]) -> list[list[int]]:
    """Where a word has several links, the first counts."""
    following: dict[int, int] = {}
    led: set[int] = set()
    for word, after in links:
        if word not in following and after not in led:
            following[word] = after
            led.add(after)
    chains = [[word] for word in following if word not in led]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains
