"""The only decoder: a photo as people have it in, upright 8-bit sRGB out."""

import io
import math
import os
import traceback
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging import jpeg
from plant_disease.imaging.colour import avif_codes, to_srgb
from plant_disease.imaging.limits import COPIES, KEPT_PIXELS, MAX_PIXELS, MEMORY, decoding_cost

Photo = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

DRAFT_SIDE = 352  # A large JPEG is decoded at the smallest scale that leaves this many pixels a side.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "AVIF", "TIFF")  # Pillow's JPEG reader covers MPO.
FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or MPO"
STRIP = 64  # Rows of a reduced photo that are made at a time.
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


def read(photo: Photo, name: str | None = None) -> Image.Image:
    """Decode a path, bytes, an open file, a PIL image or an array. `name` is what an error calls it."""
    if not isinstance(photo, str | os.PathLike | bytes | bytearray | Image.Image | np.ndarray | io.IOBase):
        raise UserError(
            f"a photo is a path, bytes, an open file, a PIL image or an array; received {type(photo).__name__}"
        )
    name = name or name_of(photo) or "the photo"
    try:
        if isinstance(photo, np.ndarray | Image.Image):
            image = from_array(photo, name) if isinstance(photo, np.ndarray) else photo
            return develop(image, decoding_cost(image.size, "an image in memory", name), name)
        if isinstance(photo, str | os.PathLike):
            with open(photo, "rb") as file:
                return decode(file if file.seekable() else io.BytesIO(file.read()), name)
        return decode(io.BytesIO(photo if isinstance(photo, bytes | bytearray) else photo.read()), name)
    except Exception as error:  # Each of Pillow's readers has its own errors for a broken file.
        traceback.clear_frames(error.__traceback__)  # Or the pixels would live as long as the error.
        if isinstance(error, PhotoError):
            raise
        raise PhotoError(f"{name} {complaint(error)}") from error


def complaint(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "is too large for this machine's memory"
    if isinstance(error, Image.DecompressionBombError):
        return f"is over the limit of {MAX_PIXELS // 10**6} megapixels for any format"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror.lower()}"
    return f"is cut off or damaged: {' '.join(str(error).split())}"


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
    image = open_image(file, name)
    kind, pixels, draft = kind_of(image, file), image.width * image.height, (DRAFT_SIDE, DRAFT_SIDE)
    cost = decoding_cost(image.size, kind, name)
    if kind == "AVIF":
        image.info["nclx_profile"] = avif_codes(first_bytes(file, 2**16))
    if not kind.endswith("JPEG"):  # A HEIC's draft is its thumbnail, which may be stale and is always coarse.
        return develop(image, cost, name)
    image.draft(None, draft)
    try:
        return develop(image, cost, name)
    except OSError:
        content, one_scan = first_bytes(file).rstrip(b"\xff"), kind == "JPEG"
        with MEMORY.share(cost + 4 * (image.width * image.height if one_scan else pixels)):
            if not jpeg.is_whole(content, draft if one_scan else None):  # Later scans show only at full scale.
                raise
    return decode(io.BytesIO(content + jpeg.END), name)


def first_bytes(file: IO[bytes], count: int = -1) -> bytes:
    file.seek(0)
    return file.read(count)


def open_image(file: IO[bytes], name: str) -> Image.Image:
    """Only the header is read."""
    head = file.read(HEAD)
    if not head:
        raise PhotoError(f"{name} is empty")
    if head.startswith(jpeg.START) and jpeg.ends_in_zeros(file):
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
    return image


def open_heif(file: IO[bytes]) -> Image.Image:
    from pillow_heif import HeifImageFile  # On first use: the import is slow, and training hosts may lack it.

    return HeifImageFile(file)


def kind_of(image: Image.Image, file: IO[bytes]) -> str:
    """The photo's row in `LIMITS`."""
    if image.format in ("JPEG", "MPO"):
        large = image.width * image.height > KEPT_PIXELS  # Worth a look for the rare baseline file in several scans.
        several = "progressive" in image.info or (large and jpeg.splits_components(image, first_bytes(file)))
        return "progressive JPEG" if several else "JPEG"
    if image.format == "HEIF":
        plain = (image.info["bit_depth"], image.info.get("chroma", 420)) == (8, 420) and "A" not in image.mode
        return "HEIC" if plain else "deep-colour HEIC"
    return "WebP" if image.format == "WEBP" else str(image.format)


def develop(image: Image.Image, cost: float, name: str) -> Image.Image:
    """Load the pixels, once `cost` bytes are free, and make them upright sRGB of at most about `KEPT_PIXELS`."""
    with MEMORY.share(cost + COPIES * min(image.width * image.height, KEPT_PIXELS)):
        image.load()
        result = to_srgb(reduced(image, name), image.info)
        if (turn := turn_of(image)) is not None:
            result = result.transpose(turn)
    if result is not image:
        result.info = {}  # Its orientation and profile are applied, and must not be again.
    return result


def turn_of(image: Image.Image) -> Image.Transpose | None:
    """Not `ImageOps.exif_transpose`, which also rewrites the EXIF, and fails on tags that cameras get wrong."""
    with suppress(Exception):  # Unreadable EXIF holds no orientation; the pixels are still good.
        return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def reduced(image: Image.Image, name: str) -> Image.Image:
    """Flat, and if it is large, reduced strip by strip, so that no second copy of it is made."""
    if image.mode == "I" and (values := np.array(image.getextrema())).min() >= 0 and 255 < values.max() <= 65535:
        image = image.convert("I;16")
    factor = math.ceil(math.sqrt(image.width * image.height / KEPT_PIXELS))
    if factor == 1:
        return flat(image, name)
    width, height = (math.ceil(side / factor) for side in image.size)
    result = Image.new("CMYK" if image.mode == "CMYK" else "RGB", (width, height))
    for top in range(0, height, STRIP):
        strip = image.crop((0, top * factor, image.width, min((top + STRIP) * factor, image.height)))
        result.paste(flat(strip, name).reduce(factor), (0, top))
    return result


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


def flat(image: Image.Image, name: str) -> Image.Image:
    """8-bit RGB or CMYK, on white."""
    if image.mode[0] in "IF":  # Deep grey, which Pillow's own conversion clips.
        values = np.asarray(image)
        grey = np.where(values == image.info.get("transparency", -1), 255, to_eight_bits(values, name))
        image = Image.fromarray(grey.astype(np.uint8))
    if image.has_transparency_data:
        layer, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode in ("RGB", "CMYK") else image.convert("RGB")
