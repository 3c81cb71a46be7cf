"""Text that is far smaller or larger than usual, and photos that need tiles."""

import numpy as np
import pytest
import torch
from helpers import font, sign
from PIL import Image, ImageDraw
from torch import nn
from torch.testing import assert_close

from iats_d2.pipeline.scales import in_tiles

WORDS = ["MARKET", "Garden", "STATION", "Bakery", "HARBOUR", "Museum", "TICKETS"]


@pytest.mark.parametrize("size", [(32, 32), (1024, 960), (100, 2900), (1988, 1004)])
def test_joined_tiles_give_the_whole_images_maps(size):
    fine = nn.Conv2d(3, 2, 5, stride=2, padding=8, dilation=4)
    coarse = nn.Conv2d(2, 3, 5, stride=2, padding=2)
    image = np.random.rand(*size, 3).astype(np.float32)

    def network(tile):
        maps = fine(torch.from_numpy(tile).permute(2, 0, 1)[None])
        return coarse(maps), maps

    with torch.no_grad():
        assert_close(in_tiles(network, (4, 2), image), list(network(image)))


def test_small_words_all_over_a_large_photo_come_once_each(spotter):
    """Rows are staggered, so that words lie on every seam."""
    photo, wanted = Image.new("RGB", (3400, 1300), "ivory"), []
    for row in range(20):
        for column in range(12):
            wanted.append(WORDS[(row + column) % len(WORDS)])
            position = 20 + 260 * column + 13 * row, 20 + 64 * row
            ImageDraw.Draw(photo).text(position, wanted[-1], "navy", font(24))
    texts = spotter(photo).pred_transcripts.tolist()
    assert len(texts) == len(wanted)
    assert np.mean([text == word for text, word in zip(texts, wanted, strict=True)]) > 0.95


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_a_ribbon_of_a_picture_reads_as_it_does_padded(spotter, quarter_turns):
    ribbon = Image.new("RGB", (20_000, 20), "ivory")
    for index in range(160):
        position = 10 + 124 * index, 10
        ImageDraw.Draw(ribbon).text(position, WORDS[index % len(WORDS)], "navy", font(18), "lm")
    padded = np.pad(ribbon, ((40, 40), (0, 0), (0, 0)), "edge")
    narrow, wide = (
        sum(text in WORDS for text in spotter(np.rot90(each, quarter_turns)).pred_transcripts)
        for each in (np.array(ribbon), padded)
    )
    assert narrow >= 0.95 * wide > 100


def test_margins_round_a_low_picture_do_not_move_its_words(spotter):
    words = spotter(sign("Station", (200, 36), font_size=28))
    assert words.pred_transcripts.tolist() == ["Station"] and words.image_size == (36, 200)
    assert_close(words.pred_boxes.get_centers()[0], torch.tensor([100.0, 18]), atol=4, rtol=0)


def test_a_word_that_fills_the_frame_is_read_whole(spotter):
    assert spotter(sign("SALE", (900, 600), font_size=300)).pred_transcripts.tolist() == ["SALE"]


def test_no_height_of_text_falls_between_two_scales(spotter):
    photo, sizes = Image.new("RGB", (600, 2000), "ivory"), range(24, 54, 2)
    for row, size in enumerate(sizes):
        ImageDraw.Draw(photo).text((40, 60 + 125 * row), "Total", "navy", font(size))
        ImageDraw.Draw(photo).text((400, 60 + 125 * row), "1", "navy", font(size))
    assert spotter(photo).pred_transcripts.tolist() == ["Total", "1"] * len(sizes)
