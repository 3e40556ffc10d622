"""The only decoder: a photo as people have it in, upright 8-bit sRGB out."""

import io
import os
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from plant_disease.errors import PhotoError

Photo = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
DRAFT_SIDE = 352  # A large JPEG is decoded at the smallest scale that leaves this many pixels a side.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "AVIF", "TIFF", "LAZY_HEIF")  # Pillow's JPEG reader covers MPO.
FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or MPO"


def open_heif(file: IO[bytes], name: Any) -> Any:
    from pillow_heif import HeifImageFile  # On first use: the import is slow, and training hosts may lack it.

    return HeifImageFile(file, name)


Image.register_open("LAZY_HEIF", open_heif, lambda head: head[4:8] == b"ftyp")
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", module=r"PIL\.")  # Odd metadata is harmless, and size is checked here.


def read(photo: Photo, name: str | None = None) -> Image.Image:
    """Decode a path, bytes, a PIL image or an array. `name` is what an error calls it."""
    name = name or name_of(photo) or "the photo"
    try:
        if isinstance(photo, np.ndarray):
            return to_rgb(within_limit(from_array(photo, name), name))
        if isinstance(photo, Image.Image):
            return to_rgb(ImageOps.exif_transpose(within_limit(photo, name)))
        with io.BytesIO(photo) if isinstance(photo, bytes) else open(photo, "rb") as file:
            return decode(file, name)
    except (PhotoError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # Each of Pillow's readers has its own errors for a broken file.
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"{name} cannot be read: {error.strerror.lower()}") from error
        raise PhotoError(f"{name} is cut off or damaged: {' '.join(str(error).split())}") from error


def name_of(photo: Photo) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def squash(image: Image.Image, size: int) -> np.ndarray:
    """The whole photo as a uint8 square, anti-aliased and never cropped."""
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))


def is_image(head: bytes) -> bool:
    """Whether a file's first 16 bytes open a format that `read` takes."""
    Image.init()
    video = head[4:8] == b"ftyp" and head[8:10] not in (b"he", b"av", b"mi", b"ms")
    return not video and any(accept and accept(head) for _, accept in map(Image.OPEN.__getitem__, FORMATS))


def decode(file: IO[bytes], name: str) -> Image.Image:
    head = file.read(16)
    if not head:
        raise PhotoError(f"{name} is empty")
    try:
        image: Image.Image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError as error:
        cause = "cut off or damaged: its header cannot be read" if is_image(head) else f"not an image ({FORMAT_NAMES})"
        raise PhotoError(f"{name} is {cause}") from error
    within_limit(image, name).draft(None, (DRAFT_SIDE, DRAFT_SIDE))
    image.load()
    with suppress(SyntaxError, ValueError):  # Unreadable EXIF holds no orientation; the pixels are still good.
        ImageOps.exif_transpose(image, in_place=True)
    return to_rgb(image)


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


def to_eight_bits(array: np.ndarray, name: str = "the photo") -> np.ndarray:
    """Scale uint16 from 65,535 and floats from 1; other integers must already lie in 0 to 255."""
    if array.dtype == np.uint8:
        return array
    top = 1 if array.dtype.kind in "fb" else 65535 if array.dtype.str[1:] == "u2" else 255
    if not (array.min() >= 0 and array.max() <= top):
        raise PhotoError(f"{name} holds {array.dtype} values, which must lie in 0 to {top}; convert it to uint8")
    return (array * np.float32(255 / top) + 0.5).astype(np.uint8)


def to_rgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":  # Deep grey, which Pillow's own conversion clips.
        values = np.asarray(image, np.float32 if image.mode == "F" else np.uint16)
        image = Image.fromarray(to_eight_bits(np.where(values == image.info.get("transparency", -1), 65535, values)))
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
