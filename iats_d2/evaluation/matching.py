"""Pairs one photo's predictions with its truths, by their polygons alone."""

import numpy as np
import shapely

MIN_IOU = 0.5
_MAX_SHARE_IN_DONT_CARE = 0.5


class Overlaps:
    """The intersections of a photo's true and predicted shapes, found once for every measure."""

    def __init__(self, truths: np.ndarray, predictions: np.ndarray) -> None:
        pairs = shapely.STRtree(predictions).query(truths)
        self._truth, self._prediction = pairs[:, np.lexsort(pairs[::-1])]
        truths, predictions = truths[self._truth], predictions[self._prediction]
        shared = shapely.area(shapely.intersection(truths, predictions))
        own = shapely.area(predictions)
        self._covered = shared > _MAX_SHARE_IN_DONT_CARE * own
        self._overlapping = shared > MIN_IOU * (shapely.area(truths) + own - shared)

    def match(self, cared: np.ndarray, offered: np.ndarray) -> tuple[dict[int, int], list[int]]:
        """
        Args:
            cared: whether each truth counts. The others are don't-care regions.
            offered: whether each prediction takes part.

        Returns:
            The prediction of each matched truth, and the predictions that count.
        """
        counted = offered.copy()
        counted[self._prediction[self._covered & ~cared[self._truth]]] = False
        eligible = self._overlapping & cared[self._truth] & counted[self._prediction]
        matches: dict[int, int] = {}
        used = set()
        for truth, prediction in zip(
            self._truth[eligible].tolist(), self._prediction[eligible].tolist(), strict=True
        ):
            if truth not in matches and prediction not in used:
                matches[truth] = prediction
                used.add(prediction)
        return matches, np.flatnonzero(counted).tolist()
