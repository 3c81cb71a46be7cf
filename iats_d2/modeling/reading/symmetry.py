"""Words that look the same in another view, so that looks cannot tell their orientation."""

import torch
from torch import Tensor

from ...structures import Transcripts
from ...structures.transcripts import packed

# The last code point of ASCII, which stands for all that are larger.
_DELETE = 127


def _images(characters: str, images: str = "") -> Tensor:
    """By code point: the one that a character looks like in some view, or -1. Padding stays 0."""
    table = torch.full((_DELETE + 1,), -1)
    table[[0, *map(ord, characters)]] = torch.tensor([0, *map(ord, images or characters)])
    return table


_MIRRORED = _images("AHIMOTUVWXYilovwx08")
_FLIPPED = _images("BCDEHIKOXclox038")
_TURNED = _images("HINOSXZlosxz0869MWbdnpqu", "HINOSXZlosxz0896WMqpudbn")
_IN_VIEWS = torch.stack([_MIRRORED, _FLIPPED, _TURNED])


def _seen(transcripts: Transcripts) -> Tensor:
    """(3, N, L): each character as views 1, 2 and 3 show it."""
    return _IN_VIEWS.to(transcripts.device)[:, transcripts.tensor.clamp(max=_DELETE)]


def same_looking_views(transcripts: Transcripts) -> Tensor:
    """(N, 3): whether views 1, 2 and 3 look like the word itself, as MOM's, BOX's and SOS's do."""
    forwards = transcripts.tensor
    backwards = packed(forwards.flip(1), forwards.flip(1) != 0)
    return (_seen(transcripts) == torch.stack([backwards, forwards, backwards])).all(2).T


def turnable(transcripts: Transcripts) -> Tensor:
    """(N,): whether each word is text upside down too, as 689 and MOM are."""
    return (_seen(transcripts)[2] >= 0).all(1) & (transcripts.lengths() > 0)
