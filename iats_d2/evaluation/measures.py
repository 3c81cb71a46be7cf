"""The measures that ``iats eval --measure`` adds to the benchmarks' own."""

from collections.abc import Callable, Sequence

from ..errors import InputError
from .line_measures import codes_read, line_fair
from .scoring import ScoredPhoto
from .token_measures import amounts_read, bag_of_tokens, sure_numbers

type Measure = Callable[[Sequence[ScoredPhoto]], dict[str, float]]

MEASURES: dict[str, Measure] = {
    "line-fair": line_fair,
    "tokens": bag_of_tokens,
    "amounts": amounts_read,
    "codes": codes_read,
    "sure-numbers": sure_numbers,
}


def get_measure(name: str) -> Measure:
    if name not in MEASURES:
        raise InputError(f"no such measure: {name!r}; choose from {', '.join(MEASURES)}")
    return MEASURES[name]
