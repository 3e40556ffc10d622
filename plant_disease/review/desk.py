"""What the review page shows and records."""

import json
import os
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from plant_disease.api import Model
from plant_disease.diagnosis.result import percent
from plant_disease.errors import UserError
from plant_disease.explain import DEFAULT_METHOD
from plant_disease.explain.figure import overlay
from plant_disease.explain.methods import find_class
from plant_disease.files import as_text, prove_writable, write_text
from plant_disease.imaging.inline import jpeg_url
from plant_disease.labels.adopt import adopted
from plant_disease.labels.crops import find_crop
from plant_disease.labels.label import Label, display
from plant_disease.labels.names import NOT_A_LEAF, OTHER_PLANT, joined, key
from plant_disease.survey.decisions import Decisions, path_from
from plant_disease.survey.queue import Queue

LONGEST_NAME = 100
CHOICES = 9  # One for each digit key.


class Desk:
    """Photos go by their number in the survey's queue, so the page can ask for no other file."""

    def __init__(self, folder: Path, model: str | None = None) -> None:
        self.folder, self.queue, self.decisions = folder, Queue.of(folder), Decisions(folder)
        self.model = Model(model or self.queue.model)
        self.crop = self.model.known_crop(self.queue.crop)
        self.skips, self.writing = folder / ".skipped.json", threading.Lock()
        self.run = secrets.token_hex(4)  # A page left open from another run would mean other photos by its numbers.
        self.decisions.rows()
        prove_writable(folder)

    def paths(self, number: int) -> list[str]:
        """The photo's, and then its copies'."""
        if not 0 <= number < len(self.queue.photos):
            raise UserError(f"this survey has no photo {number}")
        return self.queue.photos[number][1:]

    def skipped(self) -> set[str]:
        with suppress(FileNotFoundError, ValueError):  # Nothing is lost if they are shown again.
            return set(json.loads(self.skips.read_bytes()))
        return set()

    def classes(self) -> list[str]:
        """The model's, then those that a person has named."""
        return list(dict.fromkeys([*self.model.classes, NOT_A_LEAF, OTHER_PLANT, *self.decisions.labels().values()]))

    def overview(self) -> dict[str, Any]:
        """`decided` is oldest first. `waiting` is in teaching order, with those that were skipped last."""
        numbers = {os.path.realpath(path): i for i, (_, *paths) in enumerate(self.queue.photos) for path in paths}
        decided = {numbers[path]: label for path, label in self.decisions.labels().items() if path in numbers}
        skipped = {numbers.get(os.path.realpath(self.folder / path)) for path in self.skipped()}
        return {
            "decided": [{"photo": i, "name": display(label)} for i, label in decided.items()],
            "waiting": sorted((i for i in range(len(self.queue.photos)) if i not in decided), key=skipped.__contains__),
            "names": sorted(map(display, self.classes())),
            "labels": str(self.decisions.path),
            "run": self.run,
        }

    def photo(self, number: int) -> dict[str, Any]:
        """The choices: the model's best classes, the crop's healthy one, those newly named, and the crop's others."""
        found = self.model.explain(self.paths(number)[0], crop=self.crop)
        found.photo.info = {}
        odds = {one.label: percent(one.probability) for one in found.diagnosis.top}
        crop = self.crop or next((crop for label in odds if (crop := Label.of(label).crop)), None)
        own = [name for name in self.model.classes if Label.of(name).known and Label.of(name).crop == crop]
        healthy = [name for name in own if Label.of(name).healthy]
        named = [name for name in self.classes()[::-1] if name not in self.model.classes and Label.of(name).known]
        labels = list(dict.fromkeys([*odds, *healthy, *named, *own]))[:CHOICES]
        return {
            "title": f"{self.queue.photos[number][0]} · {os.path.basename(self.paths(number)[0])}",
            "answer": str(found.diagnosis),
            "photo": jpeg_url(found.photo),
            "map": jpeg_url(overlay(found.photo, found.maps[DEFAULT_METHOD])),
            "crop": crop,
            "choices": [{"label": label, "name": display(label), "percent": odds.get(label, "")} for label in labels],
        }

    def label_for(self, text: str) -> str:
        """A class by any of its spellings, or a new one from "Crop: condition"."""
        classes, text = self.classes(), " ".join(text.split())
        crop, _, condition = (part.strip() for part in text.replace("___", ":").rpartition(":"))
        with suppress(UserError):
            crop = find_crop(crop, self.model.crops)
        label = joined(crop[:1].upper() + crop[1:] or self.crop or "", condition)
        for name in (text, label if Label.of(condition).known else condition):  # The page writes the crop first.
            with suppress(UserError):
                return classes[find_class(name, classes, None)]
        if not key(condition) or len(text) > LONGEST_NAME or as_text(label) != label or "\0" in text:
            raise UserError(f"a name needs a condition, at most {LONGEST_NAME} characters, and no leading =, +, - or @")
        if ":" in crop:
            raise UserError("a name has one colon, between the crop and the condition")
        if self.model.crops and not Label.of(label).crop:
            raise UserError(f'name the crop too, as in "{self.model.crops[0]}: {condition}"')
        return adopted(label, classes)

    def decide(self, number: int, text: str | None, skip: bool) -> dict[str, Any]:
        """Label a photo, or skip it; with neither, take back what was decided."""
        paths = self.paths(number)
        with self.writing:
            label, labelled = None if text is None else self.label_for(text), dict(self.decisions.rows())
            new = bool(label) and label not in self.classes()
            if label:
                self.decisions.set(paths[0], label)
            for path in paths:
                if (real := os.path.realpath(path)) in labelled and not (label and real == os.path.realpath(paths[0])):
                    self.decisions.set(path, None)
            own, skipped = {path_from(self.folder, paths[0])}, self.skipped()
            if (wanted := skipped | own if skip else skipped - own) != skipped:
                write_text(self.skips, json.dumps(sorted(wanted)))
        return {"name": label and display(label), "new": new}
