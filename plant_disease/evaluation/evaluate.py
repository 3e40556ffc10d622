"""`evaluate`: a model on labelled photos."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from plant_disease.datasets.record import seen_splits
from plant_disease.datasets.scan import SPLITS, split_name
from plant_disease.datasets.survey import readable, survey
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.folder import SPLITS as RECORD
from plant_disease.diagnosis.quality import quality
from plant_disease.errors import PhotoError, UserError
from plant_disease.evaluation.faithfulness import score_maps
from plant_disease.evaluation.metrics import confusion, per_class
from plant_disease.evaluation.scores import scores
from plant_disease.explain.cams import WEIGHTS
from plant_disease.explain.methods import explain
from plant_disease.imaging.lighting import LEVELS, Change
from plant_disease.labels.names import match
from plant_disease.progress import log, track

FAITHFULNESS_PHOTOS = 30
HEADLINES = (
    "{photos:,} photos (split: {split})",
    "Accuracy {accuracy:.1%} (95% interval {accuracy_low:.1%} to {accuracy_high:.1%}), top-3 {top3:.1%}",
    "Macro precision {macro_precision:.1%}, recall {macro_recall:.1%}, F1 {macro_f1:.1%}",
    "Macro precision-recall AUC {macro_auc:.3f}, calibration error {calibration_error:.3f}",
    "Diagnosed {diagnosed:.1%}, unsure {unsure:.1%}, not a leaf {not_a_leaf:.1%}",
)


@dataclass(frozen=True)
class Evaluation:
    name: str
    classes: list[str]
    photos: pd.DataFrame  # Those that were scored, with `index` for the true class.
    probabilities: np.ndarray
    figures: dict[str, Any]

    def headlines(self) -> Iterator[str]:
        found = self.figures
        yield from (line.format(**found) for line in HEADLINES)
        if found["diagnosed"]:
            yield f"Right among the diagnosed: {found['diagnosed_right']:.1%}"
        if len(found["datasets"]) > 1:
            yield "Accuracy by data set: " + ", ".join(
                f"{name} {value:.1%}" for name, value in found["datasets"].items()
            )
        if unknown := found["unknown_classes"]:
            listed = ", ".join(f"{name} ({count:,})" for name, count in unknown.items())
            yield f"Not scored, as the model lacks their class: {sum(unknown.values()):,} photos of {listed}"
        if found["unreadable"]:
            yield f"Not scored, as they could not be read: {len(found['unreadable']):,} photos"
        for level, accuracy in found.get("lighting", {}).items():
            yield f"Light, {level}: {accuracy:.1%}"
        for method, areas in found.get("faithfulness", {}).items():
            yield f"Map {method}: deletion AUC {areas['deletion_auc']:.3f}, insertion AUC {areas['insertion_auc']:.3f}"


def choose_split(model: Diagnoser, photos: pd.DataFrame, asked: str | None) -> tuple[pd.DataFrame, str]:
    """By default the test photos, else the validation photos, else all.

    Photos of the model's own run keep the side that they had then, so none that it trained on is scored by accident.
    """
    name = split_name(asked or "")
    if name not in ("", "all", *SPLITS):
        raise UserError(f"the split must be train, val, test or all; received {asked!r}")
    seen = seen_splits(photos, model.folder.path / RECORD) if name != "all" else pd.Series("", photos.index)
    if (seen != "").any():
        log.info(f"{(seen != '').sum():,} of these photos were in the model's own run, and keep their split from it.")
        photos = photos.assign(split=seen.where(seen != "", photos.split))
    name = name or next((side for side in ("test", "val") if side in set(photos.split)), "all")
    if name == "all" and (seen == "train").any():
        if (seen == "train").all():
            raise UserError("the model was trained on all of these photos; --split all scores them even so")
        log.warning(f"Left out {(seen == 'train').sum():,} photos that the model was trained on.")
        photos = photos[seen != "train"]
    if name != "all" and name not in set(photos.split):
        raise UserError(f"the data has no {name} photos; --split all scores every photo")
    if name != "all" and (unsplit := photos.dataset[photos.split == ""]).size:
        log.warning(
            f"Left out {unsplit.size:,} photos of {', '.join(unsplit.unique())} that are in no split; "
            "give them alone to score them."
        )
    return photos if name == "all" else photos[photos.split == name], name


def matched(photos: pd.DataFrame, classes: list[str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The photos of classes that the model has, with their `index` in it; and counts of the others."""
    names = {label: match(label, classes) for label in set(photos.label)}
    photos = photos.assign(index=pd.Index(classes).get_indexer(photos.label.map(names)))
    unknown = photos.label[photos["index"] < 0].value_counts().to_dict()
    if len(unknown) == len(names):
        raise UserError(
            f"the model has none of these classes: {', '.join(f'{k} ({n:,} photos)' for k, n in unknown.items())}"
        )
    return photos[photos["index"] >= 0], unknown


def answers(model: Diagnoser, photos: pd.DataFrame, changes: Mapping[str, Change]) -> list[Any]:
    """Per photo, the probabilities and verdicts under each change; or its error."""

    def one(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        changed = [change(pixels) for change in changes.values()]
        features = np.array([model.runner.features(one) for one in changed])
        poor = model.judge.poor(np.transpose([quality(one, None, model.card.iace) for one in changed]))
        probabilities = model.head.probabilities(model.head.logits(features))
        return probabilities, model.judge.verdicts(probabilities, model.head.novelty(features), poor)

    return list(survey(list(photos.path), model.card.size, one, "Scoring"))


def evaluate(
    model: Diagnoser, photos: pd.DataFrame, split: str | None = None, lighting: bool = False, faithfulness: bool = False
) -> Evaluation:
    photos, side = choose_split(model, photos, split)
    photos, unknown = matched(photos, model.classes)
    changes: dict[str, Change] = LEVELS if lighting else {"original": np.asarray}
    results = answers(model, photos, changes)
    photos, found = readable(photos, results)
    under_each, verdicts = map(np.array, zip(*found, strict=True))
    plain, labels = list(changes).index("original"), photos["index"].to_numpy()
    probabilities = under_each[:, plain]
    table = per_class(confusion(labels, probabilities.argmax(1), len(model.classes))).query("photos > 0 or fp > 0")
    table["auc"] = pd.Series({i: average_precision_score(labels == i, probabilities[:, i]) for i in set(labels)})
    figures = {
        "split": side,
        **scores(probabilities, verdicts[:, plain], labels),
        "macro_auc": float(table.auc.mean()),
        "classes": table.astype(object).where(table.notna(), None).rename(model.classes.__getitem__).to_dict("index"),
        "datasets": pd.Series(probabilities.argmax(1) == labels).groupby(photos.dataset).mean().to_dict(),
        "unknown_classes": unknown,
        "unreadable": [str(result) for result in results if isinstance(result, PhotoError)],
    }
    if lighting:
        accuracies = (under_each.argmax(2) == labels[:, None]).mean(0).tolist()
        figures["lighting"] = dict(zip(changes, accuracies, strict=True)) | {"overall": float(np.mean(accuracies))}
    if faithfulness:
        paths = photos.path.sample(frac=1, random_state=0).head(FAITHFULNESS_PHOTOS)
        areas = [score_maps(model, explain(model, path, list(WEIGHTS)), 0) for path in track(paths, "Maps", len(paths))]
        figures["faithfulness"] = {
            name: pd.DataFrame([one[name] for one in areas]).mean().to_dict() for name in areas[0]
        }
    return Evaluation(model.folder.path.name, model.classes, photos, probabilities, figures)
