"""A field walk's answer."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.errors import UserError
from plant_disease.explain.methods import find_class
from plant_disease.labels.label import Label, display
from plant_disease.progress import log
from plant_disease.survey.decisions import Decisions
from plant_disease.survey.leaf import Leaf
from plant_disease.survey.plot import Plot, plot_of
from plant_disease.survey.shot import Shot

PERIODS = 24  # With more days than this, the course goes by months, and then by years.
MINOR = 0.1  # A crop with less than this share of the photos needs no caveats.
PICKING = (
    "A share is of the plot's leaves, with its 95% interval. It assumes that each photo shows another leaf, picked "
    "without regard to how it looked. If you photographed what caught your eye, it describes only those photos."
)


def once(leaves: Iterable[Leaf]) -> list[Leaf]:
    """Of each set of copies, the first good one; and of those, one that has kept its position and date."""
    kept: dict[int, Leaf] = {}

    def faults(leaf: Leaf) -> tuple[bool, ...]:
        return bool(leaf.diagnosis.flaw), not leaf.shot.position, not leaf.shot.date

    for leaf in leaves:
        kept[leaf.copies] = min(kept.get(leaf.copies, leaf), leaf, key=faults)
    return list(kept.values())


def meanings(names: Iterable[str], classes: Sequence[str], crop: str | None) -> dict[str, str]:
    """The class that each name means. A new condition keeps its first spelling."""
    known, found = list(classes), {}
    for name in dict.fromkeys(names):
        found[name] = name
        with suppress(UserError):
            found[name] = known[find_class(name, known, crop)]
        known += {found[name]} - set(known)
    return found


@dataclass(frozen=True, eq=False)
class Survey:
    model: Diagnoser
    crop: str | None
    leaves: Sequence[Leaf]  # Every readable photo, copies included.
    unreadable: Sequence[tuple[Shot, str]]  # Each with the cause.

    @cached_property
    def distinct(self) -> list[Leaf]:
        return once(self.leaves)

    @cached_property
    def plots(self) -> list[Plot]:
        """A photo that lies in two plots counts once in each, as nothing tells which is right."""
        by_plot = defaultdict(list)
        for leaf in self.leaves:
            by_plot[leaf.shot.plot].append(leaf)
        return [plot_of(name, once(own), self.model.card) for name, own in by_plot.items()]

    @cached_property
    def courses(self) -> dict[str, list[Plot]]:
        """For each plot, a part per day, named by its date. Empty unless dates differ."""
        days = {str(leaf.shot.date) for leaf in self.distinct if leaf.shot.date}
        length = next((size for size in (10, 7) if len({day[:size] for day in days}) <= PERIODS), 4)
        found = {}
        for plot in self.plots if len(days) > 1 else ():
            parts = defaultdict(list)
            for leaf in plot.leaves:
                if leaf.shot.date:
                    parts[str(leaf.shot.date)[:length]].append(leaf)
            found[plot.name] = [plot_of(day, parts[day], self.model.card) for day in sorted(parts)]
        return found

    @cached_property
    def caveats(self) -> list[str]:
        """What to know before acting on the shares."""
        crops = [self.crop or Label.of(leaf.diagnosis.label).crop or "" for leaf in self.distinct]
        main = sorted(crop for crop in set(crops) if crops.count(crop) >= MINOR * len(crops))
        unsure = sum(leaf.verdict == "unsure" for leaf in self.distinct)
        doubled = sum(len(plot.leaves) for plot in self.plots) - len(self.distinct)
        wanted = {
            f"The model is unsure of {unsure:,} of {len(crops):,} photos, which widens the intervals. Reviewing "
            "photos narrows them.": 3 * unsure > len(crops),
            "No crop was named. Naming it makes the shares surer.": not self.crop and len(self.model.crops) > 1,
            f"Photos that lie in more than one plot count in each ({doubled:,}); photos.csv names them.": doubled,
            "A plot with photos of several days has one share for them all; the course over time parts them.": any(
                len(course) > 1 for course in self.courses.values()
            ),
        }
        return [text for text, so in wanted.items() if so] + [
            c for crop in main for c in self.model.caveats.get(crop, ())
        ]

    def reviewed(self, folder: str | os.PathLike[str]) -> Survey:
        """With the labels of the folder's labels.csv, if it has one. A photo's label holds for its copies."""
        decisions = Decisions(Path(folder))
        labels = decisions.labels()
        if outdated := sorted(dict(decisions.rows()).keys() - labels):
            log.warning(
                f"{decisions.path}: {len(outdated):,} of its labels were not counted, as another photo now has the "
                f"name, such as {outdated[0]}. Review those again, or delete their rows, before you train on it."
            )
        if not labels:
            return self
        meant = meanings(labels.values(), self.model.classes, self.crop)
        copies = {os.path.realpath(leaf.shot.path): leaf.copies for leaf in self.leaves}
        decided = {copies[path]: meant[name] for path, name in labels.items() if path in copies}
        if stray := len(labels.keys() - copies):
            log.warning(f"{decisions.path}: {stray:,} of its photos are not in this survey, and were not counted.")
        return replace(self, leaves=[replace(leaf, decided=decided.get(leaf.copies)) for leaf in self.leaves])

    def save(self, out: str | os.PathLike[str]) -> Survey:
        """Write the report and the tables, counting any labels.csv that `out` holds. Returns the survey as written."""
        from plant_disease.survey.folder import SurveyFolder

        folder, found = SurveyFolder(Path(out)), self.reviewed(out)
        folder.write(found)
        return found

    def headlines(self) -> Iterator[str]:
        for plot in self.plots:
            yield f"{plot.name} ({plot.summary})"
            yield from (f"  {c.share!s:>24}  {display(c.label)}, {c.diagnosed:,} diagnosed" for c in plot.rows)
            yield ""
        yield from (PICKING, *self.caveats)

    def __repr__(self) -> str:
        return "\n".join(self.headlines())

    def to_dict(self) -> dict[str, Any]:
        """What `survey --json` prints."""

        def course(plot: Plot) -> list[dict[str, Any]]:
            parts = self.courses.get(plot.name, ())
            return [{"date": part.name, "photos": len(part.leaves), "sick": part.sick._asdict()} for part in parts]

        return {
            "photos": len(self.distinct),
            "plots": [plot.to_dict() | {"dates": course(plot)} for plot in self.plots],
            "copies": len(self.leaves) - len(self.distinct),
            "unreadable": [{"path": shot.path, "error": cause} for shot, cause in self.unreadable],
            "caveats": self.caveats,
        }
