"""Whether a command is the one that started a checkpoint."""

import json
import os

from plant_disease.datasets.photos import Photos
from plant_disease.datasets.record import as_recorded, splits_csv
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import CARD, SPLITS
from plant_disease.errors import UserError
from plant_disease.progress import log
from plant_disease.training.checkpoint import Checkpoint
from plant_disease.training.recipes import from_dict


def choices(card: Card, fields: set[str]) -> object:
    """What the command chose. Other models count by name, since an upgrade may replace a shipped one."""
    run = card.training
    assert isinstance(run.recipe, dict)
    others = [one and one.name for one in (run.parent, run.teacher)]
    spelled_out = from_dict(run.recipe).to_dict()  # A stage's fields too may be newer than the checkpoint.
    recipe = {name: spelled_out.get(name) for name in fields}
    return json.loads(json.dumps([card.architecture, card.options, card.iace, others, run.seed, recipe]))


def as_started(checkpoint: Checkpoint, card: Card, photos: Photos, dealt: Photos) -> Photos:
    """The run's photos on the sides that they had. `dealt` is the split that a new run would give `photos`."""
    started, record = checkpoint.card(), checkpoint.path / SPLITS
    fields = set(started.training.recipe or ())
    refusal = f"{checkpoint.path} was started with other photos or options; repeat its command, or remove it"
    if choices(card, fields) != choices(started, fields):
        raise UserError(f"{refusal}. --recipe {os.fspath(checkpoint.path / CARD)} names the recipe that it had")
    if splits_csv(dealt) == record.read_bytes():
        return dealt
    kept = as_recorded(photos, record)
    if splits_csv(kept) != record.read_bytes():
        raise UserError(refusal)
    if len(dealt) > len(kept):
        log.warning(f"Left out {len(dealt) - len(kept):,} photos that the run did not start with.")
    return kept
