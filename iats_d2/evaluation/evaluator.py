from collections import OrderedDict
from typing import Any

from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

from ..data.catalog import load_dataset, require_text
from ..data.coco import words_of
from ..files import StrPath
from ..structures.instances import only_words
from .lexicon import Lexicon
from .protocols import get_protocol
from .scoring import Prediction, score


class TextEvaluator(DatasetEvaluator):
    """
    Scores detection and reading as ``iats eval`` does.

    Args:
        dataset_name: a registered name or the path of a dataset.
        protocol: "end-to-end" or "word-spotting".
        lexicon: a file of the words that readings are matched to.
    """

    def __init__(
        self, dataset_name: str, protocol: str = "end-to-end", lexicon: StrPath | None = None
    ) -> None:
        self._protocol = get_protocol(protocol)
        self._lexicon = Lexicon.read(lexicon) if lexicon else None
        records = load_dataset(dataset_name)
        require_text(dataset_name, records)
        self._truths = {r["image_id"]: words_of(r) for r in records}
        self.reset()

    def reset(self) -> None:
        self._predictions: dict[Any, list[Prediction]] = {}

    def process(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> None:
        for photo, output in zip(inputs, outputs, strict=True):
            words = only_words(output["instances"].to("cpu"))
            texts = words.pred_transcripts if words.has("pred_transcripts") else [None] * len(words)
            polygons = words.pred_boundaries.tensor.numpy()
            self._predictions[photo["image_id"]] = list(map(Prediction, polygons, texts))

    def evaluate(self) -> OrderedDict[str, dict[str, float]]:
        gathered = comm.gather(self._predictions)
        if not comm.is_main_process():
            return OrderedDict()
        predictions = {key: value for rank in gathered for key, value in rank.items()}
        photos = ((truths, predictions.get(key, [])) for key, truths in self._truths.items())
        return OrderedDict(score(photos, self._protocol, self._lexicon))
