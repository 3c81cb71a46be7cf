from detectron2.structures import Instances, RotatedBoxes

from .boundaries import TextBoundaries


def only_words(instances: Instances) -> Instances:
    """Any model's output as words with ``pred_boundaries``, without what it could not read."""
    if instances.has("pred_transcripts"):
        return instances[instances.pred_transcripts.lengths() > 0]
    if instances.has("pred_boundaries"):
        return instances
    rotated = isinstance(instances.pred_boxes, RotatedBoxes)
    convert = TextBoundaries.from_rotated_boxes if rotated else TextBoundaries.from_boxes
    boundaries = convert(instances.pred_boxes.tensor, num_points=4)
    return Instances(instances.image_size, **instances.get_fields(), pred_boundaries=boundaries)
