"""splits.csv: the side that each photo of a run lay on, known by content so that the data may move."""

import hashlib
import io
import os
from pathlib import Path

import pandas as pd

from plant_disease.datasets.public import CREDITS
from plant_disease.files import as_text
from plant_disease.labels.names import canonical, key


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


def name_digests(labels: pd.Series, files: pd.Series) -> list[str]:
    """A public set's photo keeps its class and its name when it is resized or saved in another format."""
    classes = {label: key(canonical(label)) for label in set(labels)}
    names = (f"{classes[label]}/{key(Path(file).stem)}" for label, file in zip(labels, files, strict=True))
    return [hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16] for name in names]


def compact_record(full: pd.DataFrame) -> str:
    """A shipped model's splits.csv: each photo's side by the digest of its content, and by that of its name."""
    named = pd.DataFrame({"split": full.split, "digest": name_digests(full.label, full.file)})
    rows = pd.concat([full[["split", "digest"]], named.drop_duplicates().drop_duplicates("digest", keep=False)])
    return str(rows.drop_duplicates("digest").sort_values(["split", "digest"]).to_csv(index=False, lineterminator="\n"))


def sides(record: Path) -> pd.Series:
    return pd.read_csv(record, dtype=str).drop_duplicates("digest").set_index("digest").split


def recorded_splits(photos: pd.DataFrame, record: Path) -> pd.Series:
    """Each photo's side in that run, or "" if the run did not use that very file."""
    return photos.path.map(digest).map(sides(record)).fillna("")


def seen_splits(photos: pd.DataFrame, record: Path) -> pd.Series:
    """As `recorded_splits`, but public photos are known by name too, and a group that was trained on counts whole."""
    if not record.is_file():
        return pd.Series("", photos.index)
    by_name = pd.Series(name_digests(photos.label, photos.path), photos.index).map(sides(record))
    seen = recorded_splits(photos, record)
    seen = seen.where(seen != "", by_name.where(photos.dataset.isin(CREDITS))).fillna("")
    trained = (seen == "train").groupby(photos.group).transform("any") & (photos.group != "")
    return seen.mask(trained & (seen == ""), "train")
