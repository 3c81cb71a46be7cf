"""Joins words that follow one another closely, on a straight line or a curve, into phrases."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...geometry.arrays import as_complex
from ...geometry.neighbours import Reach, chains, possible_links
from ..words import STACKED, Columns, Words, objects

# In text heights: a wider gap on a straight line may part two columns.
MAX_SPACE = 0.8
_REACH = Reach(gap=2.5, overlap=0.7, drift=0.6, height_ratio=2.0, tip=0.3)
# In radians: a line that turns further from the rest is no row of their columns.
_MAX_TURN = 0.3
# In text heights: a phrase whose middle lies further from its chord is an arc.
_MAX_SAG = 0.7
# Stands for each text height of a word that was not read.
_UNREAD = "xx"


@dataclass
class Phrases(Columns):
    """
    Points and directions are complex numbers.

    Args:
        words: the indices of each one's words, in order.
        middles: the middle of its centre line, or the first letter of a stacked one.
        chords: from its start to its end, or across a stacked one.
        sags: how far the middle of an arc lies from its chord.
    """

    words: np.ndarray
    texts: np.ndarray
    middles: np.ndarray
    chords: np.ndarray
    heights: np.ndarray
    sags: np.ndarray
    mirrored: np.ndarray


def find_phrases(words: Words) -> Phrases:
    points = as_complex(words.boundaries.points)
    half = points.shape[1] // 2
    tops, bottoms = points[:, :half], points[:, : half - 1 : -1]
    centres, heights = (tops + bottoms) / 2, abs(tops - bottoms).mean(1).clip(min=1e-3)
    stacked = words.layouts == STACKED
    order, starts = _lines(words, stacked)
    centres, heights = centres[order], heights[order]

    # Straight lines that run with the rest are cut at wide gaps.
    _, chords, sags, _ = _shapes(centres, heights, starts)
    askew = abs(np.angle(chords * chords.sum().conj())) > _MAX_TURN
    cuttable = ((sags == 0) & ~askew)[starts.cumsum() - 1] & ~stacked[order]
    gaps = abs(centres[1:, 0] - centres[:-1, -1]) / np.maximum(heights[1:], heights[:-1])
    starts[1:] |= cuttable[1:] & (gaps > MAX_SPACE)
    middles, chords, sags, own_heights = _shapes(centres, heights, starts)

    first = order[starts]
    if (columns := stacked[first]).any():
        across = (tops - bottoms).mean(1)[first[columns]]
        down = np.exp(1j * np.angle(chords[columns]))
        middles[columns] = centres[starts, 0][columns] + down * abs(across) / 2
        chords[columns] = across

    lengths = (abs(centres[:, -1] - centres[:, 0]) / heights).clip(1, 20).astype(int).tolist()
    texts = [text or _UNREAD * n for text, n in zip(words.texts[order], lengths, strict=True)]
    spans = [slice(*ends) for ends in pairwise([*np.flatnonzero(starts).tolist(), len(order)])]
    return Phrases(
        words=objects(order[span].tolist() for span in spans),
        texts=objects(" ".join(texts[span]) for span in spans),
        middles=middles,
        chords=chords,
        heights=own_heights,
        sags=sags,
        mirrored=words.boundaries.mirrored()[first],
    )


def _lines(words: Words, stacked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The words line by line, and whether each of them starts a line."""
    links = possible_links(words.boundaries, stacked, _REACH)
    lines = chains(links, len(words))
    ranks = {(word, after): rank for rank, (word, after) in enumerate(links.tolist())}
    for line in lines:
        if (line[-1], line[0]) in ranks:  # A closed ring starts after its widest gap.
            start = np.argmax([ranks[line[index - 1], line[index]] for index in range(len(line))])
            line[:] = line[start:] + line[:start]
    places = [(word, word == line[0]) for line in lines for word in line]
    order, starts = np.array(places).T
    return order, starts.astype(bool)


def _shapes(
    centres: np.ndarray, heights: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The middle, chord, sag and height of each run of words, from their centre lines (N, P)."""
    first = np.flatnonzero(starts)
    stop = np.append(first[1:], len(starts))
    chords = centres[stop - 1, -1] - centres[first, 0]
    middles = centres[first, 0] + chords / 2
    heights = np.add.reduceat(heights, first) / (stop - first)
    across = 1j * np.exp(1j * np.angle(chords))
    sags = ((centres.ravel()[(first + stop) * centres.shape[1] // 2] - middles) / across).real
    sags *= abs(sags) > _MAX_SAG * heights
    return middles + sags * across, chords, abs(sags), heights
