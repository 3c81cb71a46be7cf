from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.modeling import (
    META_ARCH_REGISTRY,
    ROI_HEADS_REGISTRY,
    GeneralizedRCNN,
    StandardROIHeads,
    detector_postprocess,
)
from detectron2.modeling.roi_heads import Res5ROIHeads, RROIHeads
from detectron2.structures import Instances
from torch import Tensor, nn

from ..errors import InputError
from ..pipeline.detection import size_ratios
from ..structures import TextBoundaries
from .reading import Reader
from .text_head import TextHead, TextImageList
from .words import Inputs, output_sizes

ROTATED_PROPOSALS = ("TextRPN", "RRPN")


@META_ARCH_REGISTRY.register()
class TextRCNN(GeneralizedRCNN):
    """
    ``GeneralizedRCNN`` that reads what its ROI heads find, whichever they are. Their weights keep
    their names, so a trained detector's checkpoint loads as it is. Like ``IATS``, it reads an
    input's own ``boundaries`` if it has any.

    Args:
        text_head: None for ROI heads that have a ``reader`` of their own.
    """

    @configurable
    def __init__(self, *, text_head: TextHead | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if (text_head is None) != hasattr(self.roi_heads, "reader"):
            raise InputError("TextRCNN needs either a text_head or ROI heads that have a reader")
        self.text_head = text_head
        if self._head is not None:
            self._head.check_fit(self.roi_heads)
            # The base class gives the features to the ROI heads and to nothing else.
            self.roi_heads.register_forward_hook(self._add_text)
        if text_head is not None:
            self.register_load_state_dict_pre_hook(_adopt_text_roi_heads)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        _check_kind_of_boxes(cfg.MODEL)
        parts = super().from_config(cfg)
        if not hasattr(parts["roi_heads"], "reader"):
            parts["text_head"] = TextHead(cfg, parts["backbone"].output_shape())
        return parts

    @property
    def _head(self) -> TextHead | None:
        return self.roi_heads if isinstance(self.roi_heads, TextHead) else self.text_head

    @property
    def reader(self) -> Reader:
        return (self.text_head or self.roi_heads).reader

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
            images, reader = self.preprocess_image(batched_inputs), self.reader
            features = {} if reader.reads_pixels else self.backbone(images.tensor)
            return [{"instances": each} for each in reader.read_given(images.inputs, features)]
        if detected_instances is None or self._head is None:
            results = super().inference(batched_inputs, detected_instances, do_postprocess=False)
        else:
            images = self.preprocess_image(batched_inputs)
            features = self.backbone(images.tensor)
            given = [each.to(self.device) for each in detected_instances]
            given = self.roi_heads.forward_with_given_boxes(features, given)
            results = self._head.read(images, features, given)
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

    def _add_text(
        self, roi_heads: nn.Module, arguments: tuple[Any, ...], outputs: tuple[Any, Any]
    ) -> tuple[list[Instances], dict[str, Tensor]]:
        assert self._head is not None
        (images, features, *_, targets), (instances, losses) = arguments, outputs
        if self.training:
            return instances, losses | self._head.text_losses(images, features, targets)
        return self._head.read(images, features, instances), losses


def _adopt_text_roi_heads(model: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Weights that were trained with ``TextROIHeads`` fit the same heads and a ``text_head``."""
    parts = f"{prefix}roi_heads.reader.", f"{prefix}roi_heads.mask_boundaries."
    for name in [name for name in state if name.startswith(parts)]:
        state[name.replace("roi_heads.", "text_head.", 1)] = state.pop(name)


def _check_kind_of_boxes(model: CfgNode) -> None:
    name, rotated = model.ROI_HEADS.NAME, model.PROPOSAL_GENERATOR.NAME in ROTATED_PROPOSALS
    heads = ROI_HEADS_REGISTRY.get(name)
    if not issubclass(heads, RROIHeads):
        if rotated and issubclass(heads, (StandardROIHeads, Res5ROIHeads)):
            raise InputError(
                "for rotated boxes, set MODEL.ROI_HEADS.NAME to VTIROIHeads or RROIHeads"
            )
    elif model.PROPOSAL_GENERATOR.NAME == "RPN":
        raise InputError(f"for {name}, set MODEL.PROPOSAL_GENERATOR.NAME to TextRPN")
    elif model.ROI_BOX_HEAD.POOLER_TYPE != "ROIAlignRotated":
        raise InputError(f"{name} needs MODEL.ROI_BOX_HEAD.POOLER_TYPE: ROIAlignRotated")


def require_text_rcnn(cfg: CfgNode) -> None:
    if not issubclass(META_ARCH_REGISTRY.get(cfg.MODEL.META_ARCHITECTURE), TextRCNN):
        raise InputError(f"{cfg.MODEL.ROI_HEADS.NAME} needs MODEL.META_ARCHITECTURE: TextRCNN")
