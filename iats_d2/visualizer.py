import numpy as np
from detectron2.structures import Instances
from detectron2.utils.visualizer import VisImage, Visualizer

from .pipeline.drawing import MIRRORED, ORDINARY, UNSURE


class TextVisualizer(Visualizer):
    """
    Detectron2's ``Visualizer``, which draws a word as its outline, direction and text. Instances
    that have no text, such as an R-CNN's other classes, are drawn as usual.
    """

    def draw_instance_predictions(self, predictions: Instances) -> VisImage:
        predictions = predictions.to("cpu")
        if not predictions.has("pred_boundaries"):
            return super().draw_instance_predictions(predictions)
        words = predictions
        if predictions.has("pred_transcripts"):
            read = predictions.pred_transcripts.lengths() > 0
            words = predictions[read]
            if not read.all():
                super().draw_instance_predictions(predictions[~read])
        fields, count = words.get_fields(), len(words)
        for outline, mirrored, text, sure in zip(
            words.pred_boundaries.numpy().points,
            words.pred_boundaries.mirrored(),
            fields.get("pred_transcripts", [""] * count),
            fields.get("sure", [True] * count),
            strict=True,
        ):
            self.draw_word(outline, text, MIRRORED if mirrored else ORDINARY, bool(sure))
        return self.output

    def draw_word(
        self, outline: np.ndarray, text: str, color: str = ORDINARY, sure: bool = True
    ) -> VisImage:
        """A thick line runs along the top of ``outline`` (K, 2), from a dot at the first letter."""
        unit = max(self.output.height, self.output.width, 500) / 500
        self.draw_line(*np.vstack([outline, outline[:1]]).T, color, linewidth=unit)
        self.draw_line(*outline[: len(outline) // 2].T, color, linewidth=2 * unit)
        self.draw_circle(outline[0], color, radius=3 * unit)
        if text:
            # Matplotlib would typeset what lies between two dollar signs as a formula.
            label = text.replace("$", r"\$") + ("" if sure else " (?)")
            highest = outline[outline[:, 1].argsort()[: len(outline) // 4]]
            position = highest[:, 0].mean(), max(highest[0, 1] - 16 * unit, 0)
            self.draw_text(label, position, font_size=9 * unit, color=color if sure else UNSURE)
        return self.output
