"""The only decoder: a photo as people have it in, upright 8-bit sRGB out."""

import io
import os
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from plant_disease.errors import PhotoError, UserError

Photo = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
DRAFT_SIDE = 352  # A large JPEG is decoded at the smallest scale that leaves this many pixels a side.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "AVIF", "TIFF")  # Pillow's JPEG reader covers MPO.
FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or MPO"
HEAD = 32  # Bytes that tell the format.
TURN = Image.Transpose
UPRIGHT = dict(
    enumerate(
        (
            TURN.FLIP_LEFT_RIGHT,
            TURN.ROTATE_180,
            TURN.FLIP_TOP_BOTTOM,
            TURN.TRANSPOSE,
            TURN.ROTATE_270,
            TURN.TRANSVERSE,
            TURN.ROTATE_90,
        ),
        2,
    )
)

if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)  # Pillow has no limit per call.


def read(photo: Photo, name: str | None = None) -> Image.Image:
    """Decode a path, bytes, an open file, a PIL image or an array. `name` is what an error calls it."""
    if not isinstance(photo, str | os.PathLike | bytes | bytearray | Image.Image | np.ndarray | io.IOBase):
        raise UserError(
            f"a photo is a path, bytes, an open file, a PIL image or an array; received {type(photo).__name__}"
        )
    name = name or name_of(photo) or "the photo"
    try:
        if isinstance(photo, np.ndarray):
            return to_rgb(within_limit(from_array(photo, name), name), name)
        if isinstance(photo, Image.Image):
            return to_rgb(upright(within_limit(photo, name)), name)
        if isinstance(photo, str | os.PathLike):
            with open(photo, "rb") as file:
                return decode(file if file.seekable() else io.BytesIO(file.read()), name)
        return decode(io.BytesIO(photo if isinstance(photo, bytes | bytearray) else photo.read()), name)
    except PhotoError:
        raise
    except MemoryError as error:
        raise PhotoError(f"{name} is too large for this machine's memory") from error
    except Image.DecompressionBombError as error:
        raise PhotoError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # Each of Pillow's readers has its own errors for a broken file.
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"{name} cannot be read: {error.strerror.lower()}") from error
        raise PhotoError(f"{name} is cut off or damaged: {' '.join(str(error).split())}") from error


def name_of(photo: Photo) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else getattr(photo, "filename", None) or None


def squash(image: Image.Image, size: int) -> np.ndarray:
    """The whole photo as a uint8 square, anti-aliased and never cropped."""
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))


def is_heif(head: bytes) -> bool:
    return head[4:10] in (b"ftyphe", b"ftypmi", b"ftypms") and b"avif" not in head


def is_image(head: bytes) -> bool:
    """Whether a file's first bytes open a format that `read` takes."""
    Image.init()
    text = b"\0" not in head and head.isascii()  # "BM" is all that marks a BMP.
    return not text and (
        is_heif(head) or any(accept and accept(head) for _, accept in map(Image.OPEN.__getitem__, FORMATS))
    )


def decode(file: IO[bytes], name: str) -> Image.Image:
    head = file.read(HEAD)
    if not head:
        raise PhotoError(f"{name} is empty")
    if head.startswith(b"\xff\xd8") and ends_in_zeros(file):
        raise PhotoError(f"{name} is cut off: its end is filled with zeros")
    file.seek(0)
    try:
        image = open_heif(file) if is_heif(head) else Image.open(file, formats=FORMATS)
    except UnidentifiedImageError as error:
        cause = (
            "cut off or damaged, or a rare variant of its format"
            if is_image(head)
            else f"not an image ({FORMAT_NAMES})"
        )
        raise PhotoError(f"{name} is {cause}") from error
    tags, tag = getattr(image, "tag_v2", {}), ExifTags.Base
    planes = tags.get(tag.PlanarConfiguration) == 2 and len(image.mode) > 1 and image.mode[0] != "I"
    if max(tags.get(tag.BitsPerSample, [8])) > 8 and (planes or tags.get(tag.PhotometricInterpretation) == 0):
        raise PhotoError(f"{name} is a deep TIFF in a layout that would be misread; save it with 8 bits a channel")
    within_limit(image, name).draft(None, (DRAFT_SIDE, DRAFT_SIDE))
    return to_rgb(upright(image), name)


def open_heif(file: IO[bytes]) -> Image.Image:
    from pillow_heif import HeifImageFile  # On first use: the import is slow, and training hosts may lack it.

    return HeifImageFile(file)


def ends_in_zeros(file: IO[bytes]) -> bool:
    """An interrupted copy leaves a JPEG whose last scan runs into zeros, which a decoder takes for pixels."""
    file.seek(max(file.seek(0, os.SEEK_END) - 512, 0))
    if any(file.read()):
        return False
    file.seek(0)
    content = file.read()
    return content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda")


def upright(image: Image.Image) -> Image.Image:
    """Not `ImageOps.exif_transpose`, which also rewrites the EXIF, and fails on tags that cameras get wrong."""
    image.load()
    turn = None
    with suppress(Exception):  # Unreadable EXIF holds no orientation; the pixels are still good.
        turn = UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def within_limit(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise PhotoError(
            f"{name} is {image.width} x {image.height}, over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    if not image.width * image.height:
        raise PhotoError(f"{name} is empty")
    return image


def from_array(array: np.ndarray, name: str) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)):
        raise PhotoError(f"{name} must be an array of height x width x 3; received shape {array.shape}")
    return Image.fromarray(to_eight_bits(array, name))


def to_eight_bits(array: np.ndarray, name: str) -> np.ndarray:
    """Scale uint16 from 65,535 and floats from 1; other integers must already lie in 0 to 255."""
    if array.dtype == np.uint8:
        return array
    top = 1 if array.dtype.kind in "fb" else 65535 if array.dtype.str[1:] == "u2" else 255
    if not (array.min() >= 0 and array.max() <= top):
        raise PhotoError(f"{name} holds {array.dtype} values, which must lie in 0 to {top}; convert it to uint8")
    return (array * np.float32(255 / top) + 0.5).astype(np.uint8)


def to_rgb(image: Image.Image, name: str) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":  # Deep grey, which Pillow's own conversion clips.
        values = np.asarray(image)
        if image.mode == "I" and values.min() >= 0 and 255 < values.max() <= 65535:
            values = values.astype(np.uint16)
        grey = np.where(values == image.info.get("transparency", -1), 255, to_eight_bits(values, name))
        image = Image.fromarray(grey.astype(np.uint8))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


@lru_cache(16)
def to_srgb(profile: bytes, mode: str) -> Any:
    """The conversion out of an embedded profile (Display P3, Adobe RGB, a press's CMYK), or None if there is none."""
    from PIL import ImageCms

    with suppress(OSError, ImageCms.PyCMSError):  # Viewers too ignore a profile that is broken or for another mode.
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            return ImageCms.buildTransform(
                source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
            )
    return None
