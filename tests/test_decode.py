import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from plant_disease import PhotoError
from plant_disease.imaging.decode import read, squash
from plant_disease.imaging.find import find_photos
from tests.helpers import encoded, texture

T = Image.Transpose
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def gap(photo, clean):
    return np.abs(squash(read(photo), 64).astype(int) - squash(clean.convert("RGB"), 64)).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "MPO"])
def test_formats_are_read_by_content(leaf, tmp_path, kind):
    path = tmp_path / "feuille é 葉.TXT"
    path.write_bytes(
        encoded(leaf, kind, **({"save_all": True, "append_images": [leaf.rotate(90)]} if kind == "MPO" else {}))
    )
    assert list(find_photos([tmp_path])) == [str(path)]
    assert gap(path, leaf) < 2


def test_heic(leaf, tmp_path):
    pillow_heif.from_pillow(leaf).save(tmp_path / "a.jpg", quality=90)
    assert gap(tmp_path / "a.jpg", leaf) < 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientations(leaf, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(leaf.transpose(STORED[orientation]), kind, exif=exif)
    assert read(content).size == leaf.size
    assert gap(content, leaf) < 2


def test_colour_modes(leaf):
    grey = leaf.convert("L")
    assert gap(encoded(leaf.convert("CMYK"), "JPEG"), leaf) < 2
    assert gap(encoded(leaf.quantize(256)), leaf) < 2
    assert gap(encoded(grey), grey) == 0
    for kind in ("PNG", "TIFF"):
        assert gap(encoded(Image.fromarray(np.asarray(grey).astype("uint16") * 257), kind), grey) == 0


def test_transparency_lies_on_white():
    assert read(encoded(Image.new("RGBA", (4, 4), (0, 0, 0, 0)))).getpixel((0, 0)) == (255, 255, 255)
    assert read(encoded(Image.new("LA", (4, 4), (0, 51)))).getpixel((0, 0)) == (204, 204, 204)
    assert read(encoded(Image.new("RGB", (4, 4), "red").quantize(), transparency=0)).getpixel((0, 0)) == (255, 255, 255)


def test_an_embedded_profile_is_applied_and_a_broken_one_ignored(leaf):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "BGR ".encode("utf-16-be"))
    assert gap(encoded(Image.merge("RGB", leaf.split()[::-1]), icc_profile=swapped), leaf) < 1
    assert gap(encoded(leaf, icc_profile=b"broken"), leaf) == 0


def test_odd_exif_keeps_its_orientation(leaf):
    entries = struct.pack(">HHIHH", 274, 3, 1, 6, 0) + struct.pack(">HHI4s", 282, 2, 3, b"72")  # A resolution as text.
    content = encoded(leaf.transpose(STORED[6]), "JPEG", exif=b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + entries + bytes(4))
    assert gap(content, leaf) == gap(Image.open(io.BytesIO(content)), leaf) < 2


def test_a_jpeg_whose_end_was_never_copied(leaf):
    content = encoded(leaf, "JPEG")
    assert gap(content + bytes(4000), leaf) < 2
    with pytest.raises(PhotoError, match="cut off"):
        read(content[:3000].ljust(len(content), b"\0"))


def test_open_files_and_pillows_own_avif_images(leaf):
    content = encoded(leaf, "AVIF")
    assert gap(io.BytesIO(content), leaf) == gap(Image.open(io.BytesIO(content)), leaf) < 2


def test_arrays(leaf):
    pixels = np.asarray(leaf)
    assert gap(pixels, leaf) == gap(pixels / 255, leaf) == gap(pixels.astype("uint16") * 257, leaf) == 0
    for wrong, cause in ((pixels.astype(float), "0 to 1"), (pixels.transpose(2, 0, 1), "shape")):
        with pytest.raises(PhotoError, match=cause):
            read(wrong)


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(PhotoError, match="250 megapixels"):
        read(png_header(side, side))


def test_a_200_megapixel_photo_is_decoded_small():
    image = read(encoded(Image.new("L", (16320, 12240), 90), "JPEG"))
    assert image.size == (2040, 1530)
    assert image.getpixel((5, 5)) == (90, 90, 90)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"hello, not a photo", "not an image"), (None, "no such file")]
)
def test_errors_name_the_file_and_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "x.jpg").write_bytes(content)
    with pytest.raises(PhotoError, match=f"x.jpg.*{cause}"):
        read(tmp_path / "x.jpg")


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP"]), st.floats(0.05, 0.9))
def test_a_cut_off_file_is_never_diagnosed(kind, share):
    content = encoded(texture(1), kind)
    with pytest.raises(PhotoError, match="cut off"):
        read(content[: int(len(content) * share)])


def test_public_samples(shared):
    paths = list(find_photos([shared / "formats"]))
    assert len(paths) == 47
    assert {read(path).mode for path in paths} == {"RGB"}
    upright = read(shared / "formats/exif_orientation/Portrait_1.jpg")
    assert max(gap(path, upright) for path in paths if "Portrait" in path) < 3
    assert gap(shared / "formats/avif/kimono.rotate90.avif", read(shared / "formats/avif/kimono.avif")) < 3


def test_folders_skip_junk_and_survive_a_link_to_themselves(tmp_path):
    for name in (
        "10.png",
        "2.PNG",
        "._2.png",
        "__MACOSX/2.png",
        "Thumbs.db",
        "notes.txt",
        "2-explained-2.png",
        "in/3.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "in/loop").symlink_to(tmp_path)
    (tmp_path / "knot").symlink_to(tmp_path / "knot")
    assert list(find_photos([tmp_path])) == [str(tmp_path / name) for name in ("2.PNG", "10.png", "in/3.jpg")]
