"""Our model and the peer behind one interface, so that both meet the same scorers."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from common import rapid_ocr

from iats_d2 import Spotter
from iats_d2.data.coco import Record
from iats_d2.data.mapper import record_photo
from iats_d2.evaluation.evaluator import predictions_of
from iats_d2.evaluation.scoring import Prediction, ScoredPhoto


class Ours:
    name = "Ours"

    def __init__(self, spotter: Spotter) -> None:
        self._spotter = spotter

    def read(self, records: Sequence[Record]) -> list[ScoredPhoto]:
        results = self._spotter.read_many(map(record_photo, records))
        return list(zip(records, map(predictions_of, results), strict=True))

    def read_crop(self, crop: np.ndarray) -> list[Prediction]:
        return predictions_of(self._spotter.read_crop(crop))


class Peer:
    name = "RapidOCR"

    def __init__(self) -> None:
        self._ocr = rapid_ocr()

    def read(self, records: Sequence[Record]) -> list[ScoredPhoto]:
        photos: list[ScoredPhoto] = []
        for record in records:
            result = self._ocr(_bgr(record_photo(record)), use_det=True)
            # Without text, the result may be of a class that has no texts.
            texts = getattr(result, "txts", None)
            photos.append((record, _predictions(result.boxes, texts) if texts else []))
        return photos

    def read_crop(self, crop: np.ndarray) -> list[Prediction]:
        texts = self._ocr(_bgr(crop), use_det=False).txts or ()
        return _predictions([np.empty((0, 2))] * len(texts), texts)


type Reader = Ours | Peer


def _bgr(photo: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(photo[..., ::-1])


def _predictions(polygons: Iterable[np.ndarray], texts: Iterable[str]) -> list[Prediction]:
    tidy = (" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)
    return list(map(Prediction, polygons, tidy))
