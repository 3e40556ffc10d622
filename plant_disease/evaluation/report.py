"""One HTML file that holds a whole evaluation, pictures included."""

import io
import json
import os
import warnings
from collections.abc import Iterator
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import ImageOps

from plant_disease.diagnosis.result import percent
from plant_disease.evaluation.plots import confusion_plot, curves_plot, errors_plot
from plant_disease.evaluation.result import Answers, Evaluation
from plant_disease.files import Replaceable
from plant_disease.imaging.decode import read
from plant_disease.imaging.inline import data_url, jpeg_url
from plant_disease.labels.label import display

MISTAKES = 24
STYLE = """body { font: 16px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } table { border-collapse: collapse; border: 0; font-size: 14px }
td, th { border: 0; border-bottom: 1px solid #ddd; padding: 2px 10px; text-align: right }
tbody th { text-align: left }
figure { display: inline-block; vertical-align: top; width: 200px; margin: 4px; font-size: 13px }
figcaption { overflow-wrap: anywhere }"""


def picture(figure: Figure, title: str) -> str:
    with warnings.catch_warnings(action="ignore"):  # A class name in a script that the fonts lack; the table has it.
        figure.savefig(out := io.BytesIO(), format="png", dpi=90)
    return f'<h2>{title}</h2><img alt="{title}" src="{data_url(out.getvalue(), "png")}">'


def mistakes(result: Answers) -> Iterator[str]:
    answered, confidence = result.probabilities.argmax(1), result.probabilities.max(1)
    wrong = np.flatnonzero(answered != result.labels)
    for row in wrong[np.argsort(-confidence[wrong])][:MISTAKES]:
        path = result.photos.path[row]
        lines = (
            f"Answered {display(result.classes[answered[row]])}, {percent(confidence[row])}",
            f"Labelled {display(result.classes[result.labels[row]])}",
            os.path.basename(path),
        )
        source = jpeg_url(ImageOps.contain(read(path), (200, 200)))
        yield f'<figure><img alt="" src="{source}"><figcaption>{"<br>".join(map(escape, lines))}</figcaption></figure>'


def report_files(out: Path) -> list[Replaceable]:
    return [Replaceable(out / name, "an evaluation", "--out") for name in ("report.html", "scores.json")]


def write_report(result: Evaluation, out: Path) -> Path:
    page, scores = report_files(out)
    table = pd.DataFrame(result.classes.values(), list(map(display, result.classes))).astype({"auc": float})
    table = table.rename(columns={name: name.upper() for name in ("tp", "fp", "fn", "tn", "f1", "auc")})
    title = escape(f"Evaluation of {result.answers.model}")
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{title}</title><style>{STYLE}</style><h1>{title}</h1>",
        result._repr_html_(),
        "<h2>Per class</h2>",
        table.to_html(float_format="{:.3f}".format, na_rep=""),
        picture(confusion_plot(result.answers), "Confusion matrix"),
        picture(errors_plot(result.answers), "Errors per class"),
        picture(curves_plot(result.answers, result.macro_auc), "Precision, recall and calibration"),
        "<h2>The most confident mistakes</h2>",
        *(list(mistakes(result.answers)) or ["<p>None.</p>"]),
        "</html>",
    ]
    page.write_text("\n".join(parts))  # The larger first, so that a full disk leaves the earlier pair.
    scores.write_text(json.dumps(result.to_dict(), indent=1))
    return page.path
