import cv2
import numpy as np
import pytest
import torch
from detectron2.data import transforms as T
from helpers import rectangle
from torch.testing import assert_close

from iats_d2 import TextDatasetMapper
from iats_d2.data.augmentations import AffineTransform, RandomDistortion, RandomPose
from iats_d2.data.coco import make_annotation
from iats_d2.modeling.reading import TPS
from iats_d2.structures import FeatureMap

# The grey of each quarter of the word, as its strip must show them.
QUARTERS = np.array([[40, 110], [180, 250]], np.uint8)


def marked_record():
    photo = np.zeros((240, 300, 3), np.uint8)
    photo[100:140, 110:190] = cv2.resize(QUARTERS, (80, 40), interpolation=cv2.INTER_NEAREST)[
        ..., None
    ]
    word = make_annotation(
        rectangle(110, 100, 190, 140),
        "ab",
        char_boxes=[[110, 100, 150, 100, 150, 140, 110, 140]] * 2,
    )
    return {"pixels": photo, "annotations": [word]}


def quarters_of(sample):
    image, words = sample["image"], sample["instances"]
    source = FeatureMap(image[None], [image.shape[1:]], 1)
    strips = TPS(margin=(0, 0))(source, torch.zeros(1).long(), words.gt_boundaries, (2, 2))
    return strips[0].mean(0).numpy()


@pytest.mark.parametrize(
    "augmentations",
    [
        [RandomPose(256, (20, 60), rotation_share=1, mirror_share=0.5)],
        [RandomPose(128, (10, 16), rotation_share=0, mirror_share=1)],
        [T.RandomFlip(1.0)],
        [T.RandomFlip(1.0, horizontal=False, vertical=True)],
        [T.RandomRotation([-180, 180])],
        [T.RandomCrop("absolute", (200, 240))],
        [T.ResizeShortestEdge((100, 400), 600), T.RandomRotation([-180, 180]), T.RandomFlip(0.5)],
    ],
    ids=lambda augmentations: "+".join(type(each).__name__ for each in augmentations),
)
@pytest.mark.parametrize("detector", ["priors", "rotated", "stock"])
def test_reading_order_survives_every_augmentation(augmentations, detector):
    mapper = TextDatasetMapper(True, augmentations=augmentations, detector=detector)
    samples = [mapper(marked_record()) for _ in range(12)]
    whole = [sample for sample in samples if sample["instances"].gt_whole.any()]
    assert len(whole) >= 8
    for sample in whole:
        np.testing.assert_allclose(quarters_of(sample), QUARTERS, atol=12)
        words = sample["instances"]
        assert_close(words.gt_character_boxes.tensor[0, 0, 0], words.gt_boundaries.tensor[0, 0])


def test_blur_and_colour_change_pixels_but_no_point():
    mapper = TextDatasetMapper(True, augmentations=[RandomDistortion(max_blur=1)])
    plain = TextDatasetMapper(True)(marked_record())
    samples = [mapper(marked_record()) for _ in range(30)]
    assert sum(not torch.equal(sample["image"], plain["image"]) for sample in samples) > 20
    for sample in samples:
        assert_close(
            sample["instances"].gt_boundaries.tensor, plain["instances"].gt_boundaries.tensor
        )
        steps = np.diff(quarters_of(sample).ravel())
        assert (steps >= 0).all() or (steps <= 0).all()


def test_poses_cover_the_circle_and_both_windings():
    mapper = TextDatasetMapper(
        True, augmentations=[RandomPose(256, (20, 30), 1, 0.5)], detector="priors"
    )
    words = [mapper(marked_record())["instances"].gt_boundaries for _ in range(100)]
    assert len({(int(word.angles() // 90), bool(word.mirrored())) for word in words}) == 8


@pytest.mark.parametrize("scale", [0.2, 0.55, 1, 2])
def test_the_warp_moves_pixels_and_points_alike(scale):
    image = np.zeros((201, 303, 3), np.uint8)
    image[80:120, 130:170] = 255
    image = cv2.GaussianBlur(image, (0, 0), 3)
    transform = AffineTransform(cv2.getRotationMatrix2D((140.3, 90), 33, scale), (220, 320))
    moments = cv2.moments(transform.apply_image(image)[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    np.testing.assert_allclose(centre, transform.apply_coords(np.array([[150, 100]]))[0], atol=0.1)


@pytest.mark.parametrize("detector", ["priors", "rotated", "stock"])
def test_a_cut_word_is_still_text_but_never_trains_the_reader(detector):
    crop = T.CropTransform(0, 0, 150, 240)
    sample = TextDatasetMapper(True, augmentations=[crop], detector=detector)(marked_record())
    words = sample["instances"]
    assert words.gt_whole.tolist() == [False]
    if detector == "priors":
        assert sample["priors"][2, 60, 70] > 0.9
    else:
        visible = [130, 120, 40, 40, 0] if detector == "rotated" else [110, 100, 150, 140]
        assert_close(words.gt_boxes.tensor[0], torch.tensor(visible).float())


def test_dont_care_text_is_not_background_for_rotated_anchors():
    record = marked_record()
    record["annotations"] = [make_annotation(rectangle(105, 95, 195, 145), "", iscrowd=True)]
    assert not TextDatasetMapper(True, detector="rotated")(record)["image"].any()
    assert record["pixels"].any()


def test_the_reader_gets_rgb_whatever_the_backbone_takes():
    photo = np.zeros((40, 120, 3), np.uint8)
    photo[..., 0] = 255
    sample = TextDatasetMapper(False, image_format="BGR", test_size=(20, 99))({"pixels": photo})
    assert sample["image"].shape == (3, 20, 60) and sample["photo"].shape == (3, 40, 120)
    assert sample["image"][:, 0, 0].tolist() == [0, 0, 255]
    assert sample["photo"][:, 0, 0].tolist() == [255, 0, 0]
