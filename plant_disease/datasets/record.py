"""splits.csv: the side that each photo of a run lay on, known by content so that the data may move."""

import hashlib
import io
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from plant_disease.datasets.photos import Photos, among, mapped
from plant_disease.datasets.public import PUBLIC
from plant_disease.files import as_text
from plant_disease.labels.names import canonical, key
from plant_disease.progress import log


def splits_csv(photos: Photos) -> bytes:
    files = list(map(os.path.basename, photos.path))
    table = pd.DataFrame({"split": photos.split, "label": photos.label, "file": files}, dtype=object).map(as_text)
    table.assign(digest=photos.hashed().digest).to_csv(
        out := io.BytesIO(), index=False, lineterminator="\n", errors="replace"
    )
    return out.getvalue()


def extended_record(photos: Photos, record: Path) -> bytes:
    """These photos' sides, and then those of an earlier run whose model has learned them too."""
    sources = [io.BytesIO(splits_csv(photos)), *[record] * record.is_file()]
    table = pd.concat([pd.read_csv(source, dtype=str, keep_default_na=False) for source in sources])
    return str(table.drop_duplicates("digest").to_csv(index=False, lineterminator="\n")).encode()


def name_digests(labels: np.ndarray, files: Iterable[str]) -> list[str]:
    """A public set's photo keeps its class and its name when it is resized or saved in another format."""
    classes = mapped(labels, lambda label: key(canonical(label)))
    names = (f"{label}/{key(Path(file).stem)}" for label, file in zip(classes, files, strict=True))
    return [hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16] for name in names]


def compact_record(record: Path) -> str:
    """A shipped model's splits.csv: each photo's side by the digest of its content, and by that of its name."""
    full = pd.read_csv(record, dtype=str, keep_default_na=False)
    named = pd.DataFrame({"split": full.split, "digest": name_digests(full.label.to_numpy(), full.file)})
    rows = pd.concat([full[["split", "digest"]], named.drop_duplicates().drop_duplicates("digest", keep=False)])
    return str(rows.drop_duplicates("digest").sort_values(["split", "digest"]).to_csv(index=False, lineterminator="\n"))


def sides_of(digests: Iterable[str], record: Path) -> np.ndarray:
    known = pd.read_csv(record, dtype=str).drop_duplicates("digest")
    sides = dict(zip(known.digest, known.split, strict=True))
    return np.array([sides.get(one, "") for one in digests], object)


def as_recorded(photos: Photos, record: Path) -> Photos:
    """Those very files that the run used, on the sides that they had."""
    photos = photos.hashed()
    sides = sides_of(photos.digest, record)
    return photos.changed(split=sides)[sides != ""]


def seen_splits(photos: Photos, record: Path) -> np.ndarray:
    """Each photo's side in the run, or "".

    Public photos are known by name too, and a group that was trained on counts whole.
    """
    if not record.is_file():
        return np.full(len(photos), "", object)
    seen = sides_of(photos.hashed().digest, record)
    if (unknown := (seen == "") & among(photos.dataset, PUBLIC)).any():
        seen[unknown] = sides_of(name_digests(photos.label[unknown], photos.path[unknown]), record)
    seen[(seen == "") & among(photos.group, set(photos.group[seen == "train"]) - {""})] = "train"
    return seen


def without_leaks_from(photos: Photos, record: Path) -> Photos:
    """A photo that the record's run was trained on must not be held out; one without a side takes the run's."""
    seen = seen_splits(photos, record)
    if moved := ((seen == "train") & among(photos.split, ("val", "test"))).sum():
        log.warning(f"Moved {moved:,} held-out photos to training, as {record.parent} was trained on them.")
    return photos.changed(split=np.where((seen == "train") | (photos.split == ""), seen, photos.split))
