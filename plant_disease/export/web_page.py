"""What `serve` and an exported site share: the page's files, its description of the model, and its service worker."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from plant_disease.diagnosis.card import Card
from plant_disease.export import FORMATS
from plant_disease.export.metadata import metadata
from plant_disease.imaging.decode import DRAFT_SIDE

STATIC = Path(__file__).parents[1] / "web" / "static"
MAX_PHOTOS = 12


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def page_files() -> dict[str, bytes]:
    """By their addresses."""
    files = {f"static/{path.name}": path.read_bytes() for path in sorted(STATIC.iterdir())}
    del files["static/worker.js"]
    return {"index.html": files.pop("static/index.html"), **files}


def about(card: Card) -> dict[str, Any]:
    """model.json, as the page reads it."""
    return metadata(card, FORMATS["web"]) | {"iace": card.iace, "max_photos": MAX_PHOTOS, "draft_side": DRAFT_SIDE}


def service_worker(files: Mapping[str, bytes], lasting: Sequence[str] = (), network_first: bool = False) -> bytes:
    """It keeps `files`. The names of the `lasting` ones change with their content. Any change gives a new text."""
    code = (STATIC / "worker.js").read_bytes()
    integrity = {  # Against a half-done upload. Not of the page's own text, which some hosts rewrite.
        name: f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"
        for name, content in files.items()
        if name in (*lasting, "model.json")
    }
    site = {"files": list(files), "lasting": lasting, "integrity": integrity, "networkFirst": network_first}
    return f"const SITE = {json.dumps(site | {'version': digest(code, *files.values())})};\n".encode() + code
