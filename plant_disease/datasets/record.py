"""splits.csv: the side that each photo of a run lay on, known by content so that the data may move."""

import hashlib
import io
import os
from pathlib import Path

import pandas as pd

from plant_disease.files import as_text


def digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (OSError, ValueError):
        return ""  # Decoding it will say why.


def splits_csv(photos: pd.DataFrame) -> bytes:
    table = photos[["split", "label"]].assign(file=photos.path.map(os.path.basename)).map(as_text)
    out = io.BytesIO()
    table.assign(digest=photos.path.map(digest)).to_csv(out, index=False, lineterminator="\n", errors="replace")
    return out.getvalue()


def recorded_splits(photos: pd.DataFrame, record: Path) -> pd.Series:
    """Each photo's side in that run, or "" if the run did not use it."""
    known = pd.read_csv(record, dtype=str).drop_duplicates("digest").set_index("digest").split
    return photos.path.map(digest).map(known).fillna("")
