"""Text that is far smaller or larger than usual, and photos that need tiles."""

import numpy as np
import pytest
import torch
from helpers import font, sign
from PIL import Image, ImageDraw
from torch import nn
from torch.testing import assert_close

from iats_d2.modeling.scales import in_tiles

WORDS = ["MARKET", "Garden", "STATION", "Bakery", "HARBOUR", "Museum", "TICKETS"]


@pytest.mark.parametrize("size", [(32, 32), (1024, 960), (100, 2900), (1988, 1004)])
def test_joined_tiles_give_the_whole_images_maps(size):
    fine = nn.Conv2d(3, 2, 5, stride=2, padding=8, dilation=4)
    coarse = nn.Conv2d(2, 3, 5, stride=2, padding=2)
    image = torch.rand(3, *size)

    def network(tile):
        return coarse(fine(tile[None])), fine(tile[None])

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


def test_a_word_that_fills_the_frame_is_read_whole(spotter):
    assert spotter(sign("SALE", (900, 600), font_size=300)).pred_transcripts.tolist() == ["SALE"]
