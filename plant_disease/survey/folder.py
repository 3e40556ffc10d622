"""A survey's folder. Its results may be replaced while nobody has edited them; labels.csv is only ever read."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from plant_disease.diagnosis.folder import SHIPPED
from plant_disease.errors import UserError
from plant_disease.files import Replaceable, seal, write_text
from plant_disease.survey.decisions import Decisions, path_from
from plant_disease.survey.order import teaching_order
from plant_disease.survey.queue import QUEUE, Queue
from plant_disease.survey.report import report_html
from plant_disease.survey.result import Survey
from plant_disease.survey.tables import geojson, photos_csv, plots_csv

WRITERS = {"report.html": report_html, "photos.csv": photos_csv, "plots.csv": plots_csv, "photos.geojson": geojson}


class Result(Replaceable):
    """The queue holds its checksum too, so a survey that was copied, or lies on a memory stick, can be run again."""

    def __init__(self, path: Path, written: int | None) -> None:
        self.written = written
        super().__init__(path, "a survey's result", "--out")

    def untouched(self) -> bool:
        return seal(self.path) == self.written or super().untouched()


class SurveyFolder:
    def __init__(self, path: Path) -> None:
        """Make one before the work, to fail early."""
        self.path, seals = path, {}
        with suppress(UserError):
            seals = Queue.of(path).seals
        self.files = [Result(path / name, seals.get(name)) for name in WRITERS]
        Decisions(path).rows()

    def write(self, survey: Survey) -> None:
        texts = [writer(survey) for writer in WRITERS.values()]
        for file, text in zip(self.files, texts, strict=True):
            if text:
                file.write_text(text)
            else:  # An earlier survey's positions must not pass for this one's.
                file.check()
                file.path.unlink(missing_ok=True)
        write_text(self.path / QUEUE, self.queue(survey).to_json())

    def queue(self, survey: Survey) -> Queue:
        paths, way_to = defaultdict(list), cache(lambda folder: path_from(self.path, os.path.join(folder, ".")))
        for leaf in dict.fromkeys([*survey.distinct, *survey.leaves]):
            folder, name = os.path.split(leaf.shot.path)
            paths[leaf.copies].append(f"{way_to(folder)}/{name}")
        model = survey.model.folder.path
        return Queue(
            model.name if model.parent == SHIPPED else path_from(self.path, str(model.resolve())),
            survey.crop,
            [[leaf.shot.plot, *paths[leaf.copies]] for leaf in teaching_order(survey.distinct)],
            {file.path.name: seal(file.path) for file in self.files if file.path.exists()},
        )
