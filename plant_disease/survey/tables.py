"""A survey for spreadsheets and for GIS programs."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from plant_disease.files import as_text
from plant_disease.labels.label import Label, display
from plant_disease.survey.leaf import Leaf
from plant_disease.survey.result import Survey
from plant_disease.survey.shot import Shot

PHOTO_COLUMNS = """path plot date latitude longitude verdict label crop condition confidence reason flaw reviewed
    copy_of also_in error"""
PLOT_COLUMNS = "plot label condition diagnosed share low high photos unsure not_a_leaf reviewed"


def csv_text(columns: str, rows: Iterable[dict[str, Any]]) -> str:
    writer = csv.writer(out := io.StringIO())
    writer.writerow(columns.split())
    writer.writerows([as_text(row.get(column)) for column in columns.split()] for row in rows)
    return out.getvalue()


def shot_row(shot: Shot) -> dict[str, Any]:
    place = shot.position._asdict() if shot.position else {}
    return {"path": shot.path, "plot": shot.plot, "date": shot.date and str(shot.date), **place}


def leaf_row(leaf: Leaf) -> dict[str, Any]:
    label, own = Label.of(leaf.label), leaf.diagnosis
    model = {} if leaf.decided else {"confidence": round(own.confidence, 4), "reason": own.reason, "flaw": own.flaw}
    named = {"verdict": leaf.verdict, "label": label.name, "crop": label.crop, "condition": label.condition}
    return shot_row(leaf.shot) | named | model | {"reviewed": "yes" if leaf.decided else "no"}


def photos_csv(survey: Survey) -> str:
    """A row for every file. `copy_of` names the photo that was counted in its place."""
    counted = {(plot.name, leaf.copies): leaf for plot in survey.plots for leaf in plot.leaves}
    first = {leaf.copies: leaf.shot.plot for leaf in survey.distinct}

    def row(leaf: Leaf) -> dict[str, Any]:
        original, plot = counted[leaf.shot.plot, leaf.copies], first[leaf.copies]
        return leaf_row(leaf) | {
            "copy_of": None if original is leaf else original.shot.path,
            "also_in": None if plot == leaf.shot.plot else plot,
        }

    failed = (shot_row(shot) | {"verdict": "error", "error": cause} for shot, cause in survey.unreadable)
    return csv_text(PHOTO_COLUMNS, [*map(row, survey.leaves), *failed])


def plots_csv(survey: Survey) -> str:
    """For each plot, a row for any disease and one for each condition."""
    rows = []
    for plot in survey.plots:
        own = {"plot": plot.name, **plot.counts}
        for one in plot.rows:
            named = {"label": one.label, "condition": display(one.label), "diagnosed": one.diagnosed}
            rows.append(own | named | one.share._asdict())
    return csv_text(PLOT_COLUMNS, rows)


def geojson(survey: Survey) -> str | None:
    """RFC 7946 points, so the longitude comes first. None if no photo has a position."""
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": place[::-1]}, "properties": leaf_row(leaf)}
        for leaf in survey.distinct
        if (place := leaf.shot.position)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}) if features else None
