import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared, sign
from stand_in import word

from iats_d2.app.flaws import cut_sides, find_flaws
from iats_d2.pipeline.photos import read_photo

NO_FLAWS = {"dark": False, "blurred": False, "cut_sides": []}


def dimmed(photo, gain):
    noise = np.random.default_rng(0).normal(0, 3, photo.shape)
    return (photo * gain + noise).clip(0, 255).astype(np.uint8)


def defocused(photo, share):
    return cv2.GaussianBlur(photo, (0, 0), share * max(photo.shape))


def shaken(photo, share):
    return cv2.blur(photo, (round(share * max(photo.shape)), 1))


@needs_shared
@pytest.mark.parametrize(
    ("degrade", "amount", "flaw"),
    [
        (None, None, None),
        (dimmed, 0.25, None),
        (dimmed, 0.1, "dark"),
        (defocused, 0.004, "blurred"),
        (shaken, 0.02, "blurred"),
    ],
)
def test_real_photos_are_flawed_only_once_they_are_hard_to_read(degrade, amount, flaw):
    photos = map(read_photo, sorted((SHARED / "data/total_text/val").iterdir()))
    found = [find_flaws(degrade(photo, amount) if degrade else photo, []) for photo in photos]
    for kind in ("dark", "blurred"):
        count = sum(flaws[kind] for flaws in found)
        print(f"{kind}: {count} of {len(found)}")
        assert count / len(found) == pytest.approx(float(kind == flaw), abs=0.02)


def test_light_and_blur_are_flaws_only_if_the_reading_is_in_doubt():
    for photo, flaw in (
        (dimmed(sign("EXIT"), 0.1), "dark"),
        (shaken(sign("EXIT"), 0.03), "blurred"),
    ):
        assert find_flaws(photo, [word("EXIT", sure=False)]) == NO_FLAWS | {flaw: True}
        assert find_flaws(photo, [word("EXIT")]) == NO_FLAWS


def test_a_blank_wall_a_lit_sign_at_night_and_a_tiny_picture_have_no_flaws():
    night = np.where(sign("EXIT", (1200, 900)) < 100, 255, 0).astype(np.uint8)
    for photo in (sign(""), night, sign("", (1, 1)), sign("", (3000, 2))):
        assert find_flaws(photo, []) == NO_FLAWS


def test_text_is_cut_where_it_runs_into_an_edge_and_not_where_it_runs_along_one():
    assert cut_sides([word("a", left=2)], 480, 480) == ["left"]
    assert cut_sides([word("a", left=2), word("b", left=359)], 480, 480) == ["left", "right"]
    assert cut_sides([word("a")], 480, 65) == ["bottom"]
    assert cut_sides([word("a")], 480, 80) == []
    upwards = {"polygon": [[50, 120], [50, 0], [90, 0], [90, 120]]}
    assert cut_sides([upwards], 480, 480) == ["top"]
