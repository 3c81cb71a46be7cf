from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, GeneralizedRCNN, detector_postprocess
from detectron2.structures import ImageList, Instances
from torch import Tensor

from ..errors import InputError
from ..pipeline.detection import size_ratios
from ..structures import TextBoundaries
from .reading import Reader
from .words import Inputs, output_sizes


class TextImageList(ImageList):
    """A batch's images with the ``inputs`` that they came from, which hold the photos' pixels."""

    def __init__(self, images: ImageList, inputs: Inputs) -> None:
        super().__init__(images.tensor, images.image_sizes)
        self.inputs = inputs


@META_ARCH_REGISTRY.register()
class TextRCNN(GeneralizedRCNN):
    """
    ``GeneralizedRCNN`` with what ROI heads cannot do alone: it hands them the photos' pixels, and
    rescales their boundaries. Like ``IATS``, it reads an input's own ``boundaries`` if it has any.
    """

    @configurable
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(getattr(self.roi_heads, "reader", None), Reader):
            raise InputError(
                f"{type(self.roi_heads).__name__} cannot read: for TextRCNN, set "
                "MODEL.ROI_HEADS.NAME to TextROIHeads or VTIROIHeads"
            )

    def preprocess_image(self, batched_inputs: Inputs) -> TextImageList:
        # Stock mappers give no photo, only an image in the backbone's channel order.
        flips = [0] if self.input_format == "BGR" else []
        inputs = [
            x if "photo" in x else x | {"photo": x["image"].flip(flips)} for x in batched_inputs
        ]
        return TextImageList(super().preprocess_image(batched_inputs), inputs)

    def features(self, batched_inputs: Inputs) -> dict[str, Tensor]:
        return self.backbone(self.preprocess_image(batched_inputs).tensor)

    def inference(
        self,
        batched_inputs: Inputs,
        detected_instances: list[Instances] | None = None,
        do_postprocess: bool = True,
    ) -> list[Any]:
        if "boundaries" in batched_inputs[0]:
            images, reader = self.preprocess_image(batched_inputs), self.roi_heads.reader
            features = {} if reader.reads_pixels else self.backbone(images.tensor)
            return [{"instances": each} for each in reader.read_given(images.inputs, features)]
        results = super().inference(batched_inputs, detected_instances, do_postprocess=False)
        if not do_postprocess:
            return results
        outputs = []
        for found, size in zip(results, output_sizes(batched_inputs), strict=True):
            ratios = found.scores.new_tensor(size_ratios([found.image_size], [size])[0])
            for name, field in found.get_fields().items():
                if isinstance(field, TextBoundaries):
                    found.set(name, field.scaled(ratios))
            outputs.append({"instances": detector_postprocess(found, *size)})
        return outputs


def require_text_rcnn(cfg: CfgNode) -> None:
    if not issubclass(META_ARCH_REGISTRY.get(cfg.MODEL.META_ARCHITECTURE), TextRCNN):
        raise InputError(f"{cfg.MODEL.ROI_HEADS.NAME} needs MODEL.META_ARCHITECTURE: TextRCNN")
