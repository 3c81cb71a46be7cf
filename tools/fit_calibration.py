"""
Fits MODEL.READER.CALIBRATION, which decides what is `sure`, on labelled photos that the model has
not trained on. It prints the weights, and how they do on photos that were left out of the fit.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from iats_d2 import OCR
from iats_d2.data.catalog import load_dataset
from iats_d2.data.coco import polygon_of, words_of
from iats_d2.evaluation.scoring import letters_and_digits
from iats_d2.geometry.shapes import to_shapes
from iats_d2.pipeline.confidence import FEATURES, SURE_PROBABILITY, page_features

FOLDS = 5


class Sample(NamedTuple):
    dataset: str
    fold: int
    features: np.ndarray
    right: bool


def samples_of(ocr: OCR, dataset: str, plain: Callable[[str], str]) -> Iterator[Sample]:
    """A word is right if it is a token of the labels under it, as ``plain`` gives both."""
    records = load_dataset(dataset)
    pages = ocr.read_many(record["file_name"] for record in records)
    for number, (record, page) in enumerate(zip(records, pages, strict=True)):
        labels = words_of(record)
        shapes, _ = to_shapes(list(map(polygon_of, labels)))
        found, _ = to_shapes([np.array(word.polygon) for word in page.words])
        for word, shape, features in zip(page.words, found, page_features(page), strict=True):
            shared = shapely.area(shapely.intersection(shapes, shape))
            overlaps = shared > np.minimum(shapely.area(shapes), shape.area) / 2
            under = [labels[index] for index in np.flatnonzero(overlaps)]
            # Labellers miss text too, so what lies on no label proves nothing.
            if under and all(label["text"] and not label["iscrowd"] for label in under):
                tokens = set(map(plain, tokens_of(under, np.array(word.polygon))))
                yield Sample(dataset, number % FOLDS, features, plain(word.text or "") in tokens)


def tokens_of(labels: list[dict[str, Any]], polygon: np.ndarray) -> list[str]:
    """
    The labels' own tokens, and those that they make along ``polygon`` where a mark joins them, as
    some labellers cut 12/5/89 into three words.
    """
    along = polygon[len(polygon) // 2 - 1] - polygon[0]
    ordered = sorted(labels, key=lambda label: polygon_of(label).mean(0) @ along)
    text = "\n".join(label["text"] for label in ordered)
    return text.split() + re.sub(r"(?<=\W)\n|\n(?=\W)", "", text).split()


def fitted(features: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Logistic regression, with a unit Gaussian prior on the weights."""
    signed = features * np.where(right, 1, -1)[:, None]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signed @ weights
        return weights @ weights / 2 - log_expit(margins).sum(), weights - expit(-margins) @ signed

    return minimize(cost, np.zeros(features.shape[1]), jac=True).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", help="whose labels have their punctuation")
    parser.add_argument("--loose", nargs="+", default=(), help="datasets whose labels may lack it")
    parser.add_argument("--weights", help="the shipped model by default")
    options = parser.parse_args()

    ocr = OCR(options.weights)
    samples = [each for name in options.datasets for each in samples_of(ocr, name, str.upper)]
    samples += [
        each for name in options.loose for each in samples_of(ocr, name, letters_and_digits)
    ]
    datasets, folds, features, right = map(np.array, zip(*samples, strict=True))

    sure = np.zeros(len(right), bool)
    for fold in range(FOLDS):
        weights = fitted(features[folds != fold], right[folds != fold])
        sure[folds == fold] = expit(features[folds == fold] @ weights) >= SURE_PROBABILITY
    numeric = features[:, FEATURES.index("holds a digit")] > 0
    print(f"{'Left out of the fit':<48}{'count':>8}{'sure, %':>10}{'of those right, %':>20}")
    for name in dict.fromkeys(datasets):
        for title, kind in (("numbers", numeric), ("other words", ~numeric)):
            own = kind & (datasets == name)
            share, precision = 100 * sure[own].mean(), 100 * right[own & sure].mean()
            print(f"{f'{name}, {title}':<48}{own.sum():>8}{share:>10.1f}{precision:>20.1f}")
    print("CALIBRATION:", tuple(fitted(features, right).round(2).tolist()))


if __name__ == "__main__":
    main()
