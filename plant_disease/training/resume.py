"""Whether a command is the one that started a checkpoint."""

import json
import os
from dataclasses import replace
from typing import Any

import pandas as pd

from plant_disease.datasets.record import recorded_splits, splits_csv
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import CARD, SPLITS
from plant_disease.errors import UserError
from plant_disease.progress import log
from plant_disease.training.checkpoint import Checkpoint


def choices(card: Card, fields: set[str]) -> Any:
    """What the command chose. Other models count by name, since an upgrade may replace a shipped one."""
    run = card.training
    others = [run[role] and run[role]["name"] for role in ("from", "teacher")]
    recipe = {name: run["recipe"].get(name) for name in fields}
    return json.loads(replace(card, classes=[], lab_only=[], training={"": [others, run["seed"], recipe]}).to_json())


def as_started(checkpoint: Checkpoint, card: Card, photos: pd.DataFrame, dealt: pd.DataFrame) -> pd.DataFrame:
    """The run's photos on the sides that they had. `dealt` is the split that a new run would give `photos`."""
    started, record = checkpoint.card(), checkpoint.path / SPLITS
    fields = set(started.training["recipe"]) - {"about"}
    refusal = f"{checkpoint.path} was started with other photos or options; repeat its command, or remove it"
    if choices(card, fields) != choices(started, fields):
        raise UserError(f"{refusal}. --recipe {os.fspath(checkpoint.path / CARD)} names the recipe that it had")
    if splits_csv(dealt) == record.read_bytes():
        return dealt
    kept = photos.assign(split=recorded_splits(photos, record)).query("split != ''")
    if splits_csv(kept) != record.read_bytes():
        raise UserError(refusal)
    if len(dealt) > len(kept):
        log.warning(f"Left out {len(dealt) - len(kept):,} photos that the run did not start with.")
    return kept
