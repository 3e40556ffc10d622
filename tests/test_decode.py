import io
import re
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


def heic(image, **options):
    pillow_heif.from_pillow(image).save(out := io.BytesIO(), enc_params={"preset": "ultrafast"}, **options)
    return out.getvalue()


def test_a_heic_is_never_read_from_its_thumbnail(leaf):
    assert read(heic(leaf.resize((800, 800)), thumbnails=[400])).size == (800, 800)


@pytest.mark.parametrize(
    ("primaries", "curve", "stored", "srgb"),
    [
        (1, 13, (60, 160, 40), (60, 160, 40)),
        (2, 2, (60, 160, 40), (60, 160, 40)),  # Unspecified.
        (12, 13, (144, 105, 60), (151, 103, 51)),
        (9, 13, (135, 107, 64), (151, 103, 52)),
        (1, 8, (55, 55, 55), (128, 128, 128)),
        (9, 16, (108, 108, 108), (127, 127, 127)),  # 42 cd/m², of white's 203.
        (9, 18, (200, 200, 200), (255, 255, 255)),
        (9, 18, (128, 128, 128), (137, 137, 137)),
    ],
)
def test_nclx_colours_are_converted(primaries, curve, stored, srgb):
    patch = Image.new("RGB", (64, 64), stored)
    codes = {"color_primaries": primaries, "transfer_characteristics": curve, "matrix_coefficients": 6}
    box = b"colrnclx" + struct.pack(">HH", primaries, curve)
    avif = re.sub(rb"(?s)colrnclx....", lambda _: box, encoded(patch, "AVIF", quality=100))
    for content in (heic(patch, quality=100, full_range_flag=1, **codes), avif):
        assert read(content).getpixel((9, 9)) == pytest.approx(srgb, abs=3)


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


LAYOUTS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"progressive": True, "restart_marker_blocks": 3}]


@given(st.integers(0, 99), st.integers(9, 90), st.sampled_from(["RGB", "L", "CMYK"]), st.sampled_from(LAYOUTS))
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(seed, size, mode, layout):
    content = encoded(texture(seed, (60, 150, 50), size).convert(mode), "JPEG", **layout)
    assert read(content[:-2]).tobytes() == read(content[:-1]).tobytes() == read(content).tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [48, 720])
def test_a_jpeg_cut_anywhere_else_is_refused(leaf, layout, size):
    content = encoded(leaf.resize((size, size)), "JPEG", quality=90, **layout)
    assert read(content[:-2]).tobytes() == read(content).tobytes()
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", content)]
    for end in [*markers[-3:], *(at + 2 for at in markers[-3:]), len(content) - 12, len(content) * 9 // 10]:
        with pytest.raises(PhotoError, match="cut off"):
            read(content[:end])


def test_what_was_read_reads_the_same_again(leaf):
    exif = Image.Exif()
    exif[0x0112] = 6
    for content in (encoded(leaf, exif=exif), heic(leaf, color_primaries=12, transfer_characteristics=13)):
        assert read(once := read(content)).tobytes() == once.tobytes()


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


@pytest.mark.parametrize(("side", "limit"), [(15_500, "110 megapixels for PNG"), (100_000, "250 megapixels")])
def test_too_many_pixels_are_refused_from_the_header(side, limit):
    with pytest.raises(PhotoError, match=limit):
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
