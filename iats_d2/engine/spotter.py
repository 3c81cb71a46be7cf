import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.modeling import build_model
from detectron2.structures import Instances
from numpy.typing import ArrayLike

from ..data import TextDatasetMapper
from ..data.photos import photo_from_array, read_photo
from ..errors import InputError
from ..files import StrPath
from ..model_file import SHIPPED_WEIGHTS, ModelFile
from ..structures import TextBoundaries
from ..structures.instances import only_words
from .configs import check_device, config_of, default_config
from .lines import sort_into_lines

Photo = StrPath | np.ndarray


class Spotter:
    """
    Finds and reads the text in photos.

    Args:
        weights: a model file. The shipped one by default.
        device: such as "cpu" or "cuda:1". The GPU by default, if there is one.

    Example::

        words = Spotter()("sign.jpg")
        print(words.pred_transcripts.tolist())
    """

    def __init__(
        self, weights: StrPath | None = None, device: str | torch.device | None = None
    ) -> None:
        path = SHIPPED_WEIGHTS if weights is None else weights
        model_file = ModelFile.read(path)
        device = str(device or default_config().MODEL.DEVICE)
        check_device(device)
        try:
            self.cfg = config_of(model_file)
            self.cfg.MODEL.DEVICE = device
            self.model = build_model(self.cfg).eval()
            self.model.load_state_dict(model_file.tensors)
        except (AssertionError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its config and weights make no model") from error
        self._path = path
        self._mapper = TextDatasetMapper(self.cfg, is_train=False, give_boundaries=False)

    def __call__(self, photo: Photo) -> Instances:
        """
        Args:
            photo: a path, or a uint8 array: RGB (H, W, 3), RGBA (H, W, 4) or grey (H, W).

        Returns:
            The words on the CPU, in reading order and in the photo's coordinates, with the fields
            of ``IATS.forward`` and the number of each word's line in ``lines``.
        """
        if not self.cfg.MODEL.IATS.DETECT:
            raise InputError(f"{self._path}: holds a reader but no detector")
        return sort_into_lines(only_words(self._run(self._inputs(photo))))

    def read_polygons(self, photo: Photo, polygons: Sequence[ArrayLike]) -> Instances:
        """
        Read the words that the caller has found: one result for each polygon, in their order.

        A polygon is (P, 2), and starts at an end of one of the word's long sides. If the model
        checks the order by reading, as the shipped one does, any end and either winding will do.
        """
        arrays = [np.asarray(polygon, float) for polygon in polygons]
        for index, array in enumerate(arrays):
            if array.shape[1:] != (2,) or len(array) < 3 or not np.isfinite(array).all():
                raise InputError(f"polygon {index} must be three or more finite (x, y) points")
        boundaries = TextBoundaries.from_polygons(arrays, self.cfg.MODEL.TEXT.NUM_POINTS)
        return self._read(self._inputs(photo), boundaries)

    def read_crop(self, crop: Photo) -> Instances:
        """Read a picture that one word fills, whichever way up, as one result."""
        inputs = self._inputs(crop)
        frame = torch.tensor([[0, 0, inputs["width"], inputs["height"]]])
        return self._read(inputs, TextBoundaries.from_boxes(frame, self.cfg.MODEL.TEXT.NUM_POINTS))

    def _read(self, inputs: dict[str, Any], boundaries: TextBoundaries) -> Instances:
        if not self.cfg.MODEL.IATS.READ:
            raise InputError(f"{self._path}: holds a detector but no reader")
        words = self._run(inputs | {"boundaries": boundaries})
        words.lines = torch.arange(len(words))
        return words

    def _inputs(self, photo: Photo) -> dict[str, Any]:
        if isinstance(photo, str | os.PathLike):
            return self._mapper({"pixels": read_photo(photo)})
        return self._mapper({"pixels": photo_from_array(photo)})

    @torch.no_grad()
    def _run(self, inputs: dict[str, Any]) -> Instances:
        return self.model([inputs])[0]["instances"].to("cpu")
