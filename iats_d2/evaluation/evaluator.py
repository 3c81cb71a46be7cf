from collections import OrderedDict
from typing import Any

from detectron2.evaluation import DatasetEvaluator
from detectron2.structures import Instances
from detectron2.utils import comm

from ..data.catalog import load_dataset, require_text
from ..files import StrPath
from ..structures.instances import only_words
from .average_precision import average_precision
from .lexicon import lexicon_for
from .protocols import get_protocol
from .scoring import Comparison, Prediction


def predictions_of(instances: Instances) -> list[Prediction]:
    words = only_words(instances.to("cpu"))
    texts = words.pred_transcripts if words.has("pred_transcripts") else [None] * len(words)
    sure = words.sure.tolist() if words.has("sure") else [None] * len(words)
    polygons = words.pred_boundaries.tensor.numpy()
    return list(map(Prediction, polygons, texts, words.scores.tolist(), sure))


class TextEvaluator(DatasetEvaluator):
    """
    Scores detection and reading as ``iats eval`` does.

    Args:
        dataset_name: a registered name or the path of a dataset.
        protocol: "end-to-end" or "word-spotting".
        lexicon: what readings are matched to: a file, a folder with one for each photo, or "full".
        ap: also compute COCO-style average precision on the polygons.
    """

    def __init__(
        self,
        dataset_name: str,
        protocol: str = "end-to-end",
        lexicon: StrPath | None = None,
        ap: bool = False,
    ) -> None:
        self._protocol = get_protocol(protocol)
        self._records = load_dataset(dataset_name)
        require_text(dataset_name, self._records)
        self._lexicon_of = lexicon_for(lexicon, self._records) if lexicon else None
        self._ap = ap
        self.reset()

    def reset(self) -> None:
        self._predictions: dict[Any, list[Prediction]] = {}

    def process(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> None:
        for photo, output in zip(inputs, outputs, strict=True):
            self._predictions[photo["image_id"]] = predictions_of(output["instances"])

    def evaluate(self) -> OrderedDict[str, dict[str, float]]:
        gathered = comm.gather(self._predictions)
        if not comm.is_main_process():
            return OrderedDict()
        predictions = {key: value for rank in gathered for key, value in rank.items()}
        photos = [(record, predictions.get(record["image_id"], [])) for record in self._records]
        scores = OrderedDict(Comparison(photos, self._protocol, self._lexicon_of).scores())
        # Detectron2 prints only two levels.
        scores.update({f"poses/{p}": row for p, row in scores.pop("poses").items() if row["words"]})
        if self._ap:
            scores["average_precision"] = average_precision(photos)
        return scores
