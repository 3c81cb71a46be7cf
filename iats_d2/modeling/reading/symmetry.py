"""Words that look the same in another view, so that looks cannot tell their orientation."""

import torch
from torch import Tensor

from ...structures import Transcripts

_SELF_MIRRORED = frozenset("AHIMOTUVWXYilovwx08")
_SELF_FLIPPED = frozenset("BCDEHIKOXclox038")
_TURNED = dict(zip("HINOSXZlosxz0869", "HINOSXZlosxz0896", strict=True))
_TURNABLE = frozenset(_TURNED) | frozenset("MWbdnpqu")


def same_looking_views(transcripts: Transcripts) -> Tensor:
    """(N, 3): whether views 1, 2 and 3 look like the word itself, as MOM's, BOX's and SOS's do."""
    rows = [
        (
            text == text[::-1] and _SELF_MIRRORED.issuperset(text),
            _SELF_FLIPPED.issuperset(text),
            list(text) == [_TURNED.get(character) for character in reversed(text)],
        )
        for text in transcripts
    ]
    return torch.tensor(rows, dtype=torch.bool, device=transcripts.device).view(-1, 3)


def turnable(transcripts: Transcripts) -> Tensor:
    """(N,): whether each word is text upside down too, as 689 and MOM are."""
    rows = [bool(text) and _TURNABLE.issuperset(text) for text in transcripts]
    return torch.tensor(rows, dtype=torch.bool, device=transcripts.device)
