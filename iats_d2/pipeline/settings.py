"""What the pipeline needs to know of a model. Each value comes from the model's own config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class Scales(NamedTuple):
    """The sizes at which a photo is searched; see ``INPUT`` and ``INPUT.TEXT``."""

    short_side: int = 800
    max_long_side: int = 1333
    max_upscale: float = 0.0
    coarse_scale: float = 0.0
    min_fine_scale: float = 0.0
    text_heights: Sequence[float] = (16.0, 48.0)

    @classmethod
    def from_config(cls, cfg: Mapping[str, Any]) -> "Scales":
        inputs, text = cfg["INPUT"], cfg["INPUT"]["TEXT"]
        return cls(
            inputs["MIN_SIZE_TEST"],
            inputs["MAX_SIZE_TEST"],
            text["MAX_UPSCALE"],
            text["COARSE_SCALE"],
            text["MIN_FINE_SCALE"],
            text["TEST_HEIGHTS"],
        )


class Contours(NamedTuple):
    """How the prior maps become contours of ``num_points``; see ``MODEL.IBM``."""

    stride: int
    threshold: float
    min_score: float
    num_points: int


class LineLimits(NamedTuple):
    """``MODEL.IATS.LINE_LIMITS``, in text heights."""

    gap: float = 1.2
    length: float = 18.0
    overrun: float = 0.3


class OrderWeights(NamedTuple):
    """``MODEL.READER.ORDER_WEIGHTS``: what speaks for a view of a word, in nats."""

    # The pose output favours view 0 by about this much, since most training strips are in order.
    in_order_bias: float = 2.5
    # For standing as the photo's other words do, and for being mirrored as they are.
    upright: float = 1.5
    mirror: float = 1.5
    # The screen's own up, and unmirrored text, count as this many neighbouring words.
    screen_votes: float = 0.5
    # Of the text's log-likelihood.
    text: float = 1.0
    # For each of the first few characters, so that reading little is no way to be confident.
    character: float = 0.7
    # Views this close to the best are read too, and after reading are kept as the alternative.
    margin: float = 3.0


class Strips(NamedTuple):
    """The sizes of a reader's strips; see ``MODEL.READER``."""

    height: int
    widths: Sequence[int]
    margin: tuple[int, int]


@dataclass(frozen=True)
class Settings:
    """
    Args:
        detects, reads: whether the model has a detector, and a reader.
        lines: how far detections are joined before they are read, or None to read each alone.
        tells_vertical: whether results have VTI's ``vertical``.
    """

    detects: bool
    reads: bool
    charset: str
    num_points: int
    scales: Scales
    contours: Contours
    strips: Strips
    score_threshold: float
    split_at_spaces: bool
    lines: LineLimits | None
    order_check: str
    order_weights: OrderWeights
    spelling_weight: float
    calibration: Sequence[float]
    tells_vertical: bool

    @classmethod
    def from_config(cls, cfg: Mapping[str, Any], ctc: bool = True) -> Self:
        """
        Args:
            cfg: a ``CfgNode``, or the plain dictionaries that an export stores.
            ctc: whether the recogniser is of CTC's kind, which tells where its spaces lie.
        """
        model = cfg["MODEL"]
        iats, ibm, reader, text = (model[key] for key in ("IATS", "IBM", "READER", "TEXT"))
        is_iats = model["META_ARCHITECTURE"] == "IATS"
        split = is_iats and iats["SPLIT_AT_SPACES"] and ctc
        # Without spaces, a line could not be cut into words again.
        joins = split and iats["JOIN_PIECES"] and " " in reader["CHARSET"]
        rows, columns = reader["MARGIN"]
        return cls(
            detects=iats["DETECT"],
            reads=iats["READ"],
            charset=reader["CHARSET"],
            num_points=text["NUM_POINTS"],
            scales=Scales.from_config(cfg),
            contours=Contours(
                ibm["STRIDE"], ibm["THRESHOLD"], ibm["MIN_SCORE"], 2 * text["NUM_POINTS"]
            ),
            strips=Strips(reader["HEIGHT"], reader["WIDTHS"], (rows, columns)),
            score_threshold=text["SCORE_THRESH_TEST"],
            split_at_spaces=split,
            lines=LineLimits(*iats["LINE_LIMITS"]) if joins else None,
            order_check=reader["ORDER_CHECK"],
            order_weights=OrderWeights(*reader["ORDER_WEIGHTS"]),
            spelling_weight=reader["SPELLING_WEIGHT"],
            calibration=reader["CALIBRATION"],
            tells_vertical=not is_iats and model["ROI_HEADS"]["NAME"] == "VTIROIHeads",
        )
