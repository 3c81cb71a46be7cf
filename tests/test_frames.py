"""Pages and video frames: which are taken, how they look, and what is refused."""

import os
import struct

import numpy as np
import pypdfium2
import pytest
from documents import number_of, reds, save_pages, save_video
from PIL import Image, TiffImagePlugin, features

from iats_d2 import InputError
from iats_d2.pipeline import frames
from iats_d2.pipeline.frames import Place, frames_of
from iats_d2.pipeline.photos import read_photo


def taken(path, **options):
    """Each frame's page or time, and which picture it shows."""
    return [
        (place.page or place.time, number_of(read_photo(photo)))
        for place, photo in frames_of(path, **options)
    ]


def refusal(path):
    ((_, error),) = frames_of(path)
    assert isinstance(error, InputError) and str(error).startswith(f"{path}: ")
    return str(error)


@pytest.mark.parametrize("name", ["a.pdf", "a.TIF", "a.heic"])
def test_every_page_comes_in_order_from_a_path_or_bytes(tmp_path, name):
    path = save_pages(tmp_path / name, reds(3))
    assert taken(path) == taken(name, content=path.read_bytes()) == [(1, 0), (2, 1), (3, 2)]
    skipped = [photo is None for _, photo in frames_of(path, skip={Place(str(path), page=2)})]
    assert skipped == [False, True, False]


@pytest.mark.parametrize(("name", "page"), [("a.tif", None), ("a.gif", None), ("a.pdf", 1)])
def test_a_lone_picture_has_a_page_only_in_a_pdf(tmp_path, name, page):
    assert taken(save_pages(tmp_path / name, reds(1))) == [(page, 0)]


def test_a_photo_may_come_through_a_pipe(tmp_path):
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb") as pipe:
            pipe.write(save_pages(tmp_path / "a.png", reds(3)[2:]).read_bytes())
        assert taken(f"/dev/fd/{source}") == [(None, 2)]


def test_previews_are_no_pages(tmp_path):
    assert taken(save_pages(tmp_path / "a.jpg", reds(2), format="MPO")) == [(None, 0)]
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", True) as file:
        for picture, is_thumbnail in zip(reds(4), [0, 1, 0, 1], strict=True):
            Image.fromarray(picture).save(file, "TIFF", tiffinfo={254: is_thumbnail})
            file.newFrame()
    assert taken(tmp_path / "a.tif") == [(1, 0), (2, 2)]


def test_each_page_of_a_tiff_has_its_own_mode_and_orientation(tmp_path):
    picture = np.random.default_rng(0).integers(2, size=(6, 9), dtype=np.uint8) * 255
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", True) as file:
        for mode, turns, orientation in [("P", 1, 6), ("1", 0, 1), ("RGB", 2, 3), ("L", 3, 8)]:
            page = Image.fromarray(np.rot90(picture, turns)).convert(mode)
            page.save(file, "TIFF", tiffinfo={274: orientation})
            file.newFrame()
    pages = [photo for _, photo in frames_of(tmp_path / "a.tif")]
    np.testing.assert_array_equal(pages, [np.dstack([picture] * 3)] * 4)


def test_a_pdf_is_drawn_as_a_viewer_turns_it_and_a_vast_page_smaller(tmp_path):
    document = pypdfium2.PdfDocument.new()
    document.new_page(144, 72).set_rotation(90)
    document.new_page(14_400, 14_400)
    document.save(tmp_path / "a.pdf")
    turned, vast = (photo.shape for _, photo in frames_of(tmp_path / "a.pdf"))
    assert turned == (400, 200, 3) and vast == pytest.approx((5000, 5000, 3), abs=1)


def test_what_was_typed_into_a_form_is_drawn():
    form = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[4 0 R]/NeedAppearances true>>>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 99 50]/Annots[4 0 R]>> endobj
4 0 obj <</Subtype/Widget/FT/Tx/T(a)/V(TEXT)/Rect[5 5 95 45]/DA(/Helv 20 Tf 0 g)/F 4>> endobj
trailer <</Root 1 0 R>>"""
    ((_, filled),) = frames_of("a.pdf", content=form)
    ((_, empty),) = frames_of("a.pdf", content=form.replace(b"TEXT", b""))
    assert filled.min() < 50 < empty.min()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "FFV1")]
)
def test_a_video_gives_the_frames_that_show_every_so_often(tmp_path, name, codec):
    path = save_video(tmp_path / name, reds(25), 10, codec)
    assert taken(path) == taken(name, content=path.read_bytes()) == [(0, 0), (1, 10), (2, 20)]
    assert taken(path, every=0.75) == [(0, 0), (0.7, 7), (1.5, 15), (2.2, 22)]
    assert taken(path, every=0) == taken(path, every=0.01) == [(n / 10, n) for n in range(25)]


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_is_a_video_whose_long_frames_come_once(tmp_path, name):
    path = save_pages(tmp_path / name, reds(4), duration=[300, 200, 3000, 600], lossless=True)
    assert taken(path) == [(0, 0), (0.5, 2), (3.5, 3)]


def test_a_phones_video_is_turned_upright_whatever_its_name(tmp_path):
    picture = reds(1)[0]
    picture[:, :32] = 255
    content = bytearray(save_video(tmp_path / "a.mov", [picture], 10).read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = struct.pack(">5i", 0, 2**16, 0, -(2**16), 0)
    (path := tmp_path / os.fsdecode(b"caf\xe9 %d.MOV")).write_bytes(content)
    ((_, shown),) = frames_of(path)
    np.testing.assert_allclose(shown, np.rot90(picture, -1), atol=30)


def test_a_video_that_was_cut_gives_its_frames_and_then_says_so(tmp_path):
    content = save_video(tmp_path / "a.avi", reds(30) * 4, 10, "MJPG").read_bytes()
    *good, (_, error) = frames_of("a.avi", content=content[: len(content) // 2])
    assert len(good) >= 3 and "of the 12 seconds in its header" in str(error)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"", "Failed to load"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "Failed to load"),
        ("a.mp4", b"\0\0\0\x10ftypisom\0\0\0\0", "damaged"),
        ("a.mp4", b"ffconcat version 1.0\nfile other.mp4\n", "not a video"),
        ("a.tif", b"II*\0", "not a photo"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in refusal(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp", "a.pdf"])
def test_a_file_cut_anywhere_is_whole_or_an_error(tmp_path, name):
    noise = np.random.default_rng(0).integers(256, size=(3, 24, 24, 3), dtype=np.uint8)
    content = save_pages(tmp_path / name, noise, duration=1000).read_bytes()
    for length in range(0, len(content), len(content) // 40):
        photos = [photo for _, photo in frames_of(name, content=content[:length])]
        assert len(photos) == 3 or any(isinstance(photo, InputError) for photo in photos), length


@pytest.mark.parametrize("name", ["a.pdf", "a.tif"])
def test_too_many_pages_are_refused_before_any_is_decoded(tmp_path, monkeypatch, name):
    monkeypatch.setattr(frames, "MAX_PAGES", 3)
    assert len(taken(save_pages(tmp_path / name, reds(3)))) == 3
    assert "has over 3 pages" in refusal(save_pages(tmp_path / name, reds(4)))


def test_a_huge_page_is_refused_and_the_next_is_read(tmp_path):
    pictures = reds(3)
    pictures[1] = pictures[1][:47, :63]
    content = save_pages(tmp_path / "a.tif", pictures).read_bytes()
    for tag, extent in ((256, 63), (257, 47)):
        content = content.replace(*(struct.pack("<HHII", tag, 4, 1, n) for n in (extent, 16_000)))
    _, (_, error), (_, last) = frames_of("a.tif", content=content)
    assert str(error) == "a.tif page 2: has over 250 megapixels" and number_of(last) == 2


@pytest.mark.filterwarnings("ignore:.*AVIF")
def test_avif_is_read_upright_or_the_lack_of_its_codec_is_named(tmp_path):
    path = tmp_path / "a.avif"
    if not features.check("avif"):
        path.write_bytes(b"\0\0\0\x18ftypavif\0\0\0\0avifmif1")
        assert "built without AVIF" in refusal(path)
        return
    picture, exif = reds(1)[0], Image.Exif()
    picture[:, :32], exif[0x0112] = 255, 6
    Image.fromarray(np.rot90(picture)).save(path, exif=exif, quality=100, subsampling="4:4:4")
    ((_, photo),) = frames_of(path)
    np.testing.assert_allclose(read_photo(photo), picture, atol=10)
