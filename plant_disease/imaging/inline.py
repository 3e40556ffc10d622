"""Pictures inside pages and JSON."""

import base64
import io

from PIL import Image


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_url(image: Image.Image) -> str:
    image.save(out := io.BytesIO(), "JPEG", quality=85)
    return data_url(out.getvalue(), "jpeg")
