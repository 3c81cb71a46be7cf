from collections.abc import Iterable

import torch
from detectron2.structures import Instances

from ..files import StrPath
from ..pipeline.export_file import is_named_as_export
from ..pipeline.predictor import Predictor
from ..pipeline.words import Words
from ..stored_config import check_device, default_device
from ..structures import Transcripts
from .words import to_instances


class Spotter(Predictor[Instances]):
    """
    ``OCR`` for Detectron2: the same calls give ``Instances`` on the CPU. They have the fields of
    ``IATS.forward``, each word's numbers in ``lines`` and ``blocks``, and whether it is ``sure``.

    Args:
        weights: a model file, or an ONNX file from ``iats export``. The shipped model by default.
        device: such as "cpu" or "cuda:1". The GPU by default, if there is one.
        allow: the only characters that can occur.
        lexicon: the only words that can occur, or a file of them. With this or ``allow``, results
            also have ``raw_transcripts``, and an empty transcript where nothing matches.
        threads: how many cores to use. By default, all that the process may.

    Example::

        words = Spotter()("sign.jpg")
        print(words.pred_transcripts.tolist())
    """

    def __init__(
        self,
        weights: StrPath | None = None,
        device: str | torch.device | None = None,
        allow: str | None = None,
        lexicon: StrPath | Iterable[str] | None = None,
        threads: int | None = None,
    ) -> None:
        exported = weights is not None and is_named_as_export(weights)
        check_device(device := str(device or ("cpu" if exported else default_device())))
        self.device = torch.device(device)
        super().__init__(weights, threads, allow, lexicon, device)

    def _result(self, name: str, size: tuple[int, int], words: Words) -> Instances:
        instances = to_instances(words, size, self.settings.reads)
        instances.lines = torch.from_numpy(words.lines)
        instances.blocks = torch.from_numpy(words.blocks)
        if self.settings.reads:
            instances.sure = torch.from_numpy(words.sure)
        if self.settings.tells_vertical:
            instances.pred_vertical = torch.from_numpy(words.vertical_kinds())
        if words.raw_texts is not None:
            instances.raw_transcripts = Transcripts.from_texts(words.raw_texts.tolist())
        return instances
