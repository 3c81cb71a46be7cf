import io

import numpy as np
import pytest
from helpers import png_header, sign, words_in
from PIL import Image

from iats_d2 import InputError
from iats_d2.pipeline.photos import probe_photo, read_photo

PLAIN = Image.fromarray(sign("OPEN\nDAILY", (420, 300), (140, 100)))
# What a camera stores for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def variants():
    for orientation, transpose in STORED.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        for suffix in ("jpg", "tif", "webp", "heic") if orientation == 6 else ("jpg",):
            yield (
                f"exif{orientation}.{suffix}",
                PLAIN.transpose(transpose),
                {"exif": exif.tobytes()},
            )
    for name, mode in {
        "palette.png": "P",
        "grey.jpg": "L",
        "alpha.png": "RGBA",
        "cmyk.jpg": "CMYK",
    }.items():
        yield name, PLAIN.convert(mode, palette=Image.Palette.ADAPTIVE), {}
    yield "deep.png", Image.fromarray(np.uint16(PLAIN.convert("L")) * 257), {}
    for suffix in ("webp", "TIFF", "HEIC", "bmp", "gif"):
        yield f"plain.{suffix}", PLAIN, {}


@pytest.mark.parametrize(
    ("name", "image", "options"), [pytest.param(*v, id=v[0]) for v in variants()]
)
def test_each_file_variant_gives_the_same_words_at_the_same_places(
    spotter, tmp_path, name, image, options
):
    image.save(tmp_path / name, **options)
    wanted, words = words_in(spotter, PLAIN), words_in(spotter, tmp_path / name)
    assert [word["text"] for word in words] == ["OPEN", "DAILY"]
    np.testing.assert_allclose(
        [w["polygon"] for w in words], [w["polygon"] for w in wanted], atol=5
    )
    assert probe_photo(tmp_path / name).size == (300, 420)


def test_paths_bytes_images_and_arrays_are_one_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PLAIN.transpose(STORED[6]).save(path := tmp_path / "a.png", exif=exif)
    from_opencv = np.array(PLAIN)[..., ::-1].copy()
    for photo in (str(path), path.read_bytes(), Image.open(path), from_opencv[..., ::-1]):
        np.testing.assert_array_equal(read_photo(photo), PLAIN)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_huge_photo_is_refused_from_its_header(side):
    with pytest.raises(InputError, match="has over 250 megapixels"):
        read_photo(png_header(side, side))


def test_formats_that_are_no_photos_are_refused():
    with pytest.raises(InputError, match="not a photo"):
        read_photo(b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")


def test_photos_load_as_a_viewer_shows_them(tmp_path):
    grey = np.random.randint(256, size=(6, 9), dtype=np.uint8)
    grey[0, 0] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey).convert("CMYK").save(tmp_path / "print.tif")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_photo(path), np.dstack([grey] * 3), err_msg=path.name)


@pytest.mark.parametrize("ink", [0, 255])
def test_text_on_transparency_does_not_vanish(tmp_path, ink):
    Image.fromarray(np.array([[[ink] * 3 + [255], [ink] * 3 + [0]]], np.uint8)).save(
        tmp_path / "a.png"
    )
    letter, ground = read_photo(tmp_path / "a.png")[0, :, 0].astype(int)
    assert abs(letter - ground) > 100


def test_a_mistyped_tag_does_not_stop_a_photo_being_turned():
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({0x0112: 6, 0x0131: "abc"})
    Image.new("RGB", (30, 20)).save(file, "JPEG", exif=exif)
    # Software becomes ResolutionUnit, which should be a number.
    content = file.getvalue().replace(b"\x01\x31\x00\x02", b"\x01\x28\x00\x02", 1)
    assert content != file.getvalue() and read_photo(content).shape == (30, 20, 3)
