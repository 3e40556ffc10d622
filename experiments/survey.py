"""Does a survey's interval hold the truth, and how wide is it? Plots of 60 photos, with 0 to 100% of the leaves sick.

    make survey [A=more-field-photos] [B=another-model]

Cost: about a minute on two cores; it trains nothing, so all budgets are the same.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.common.results import Row, method
from experiments.common.setting import Setting, run
from experiments.common.walks import Walk, held_out, walks
from plant_disease import Model, load
from plant_disease.datasets.photos import Photos
from plant_disease.evaluation.metrics import interval
from plant_disease.labels.label import Label
from plant_disease.survey.plot import Tally

PHOTOS, PLOTS = 60, 10  # Plots at each share.
LEAST = 8  # Photos of sick leaves, and of healthy ones, that a crop needs for a row.
SHARES = np.linspace(0, 1, 11).round(1)


def trials(model: Model, walk: Walk, crop: str | None, seed: int) -> pd.DataFrame:
    """A row per plot. Each of its leaves is sick with the plot's share as the chance."""
    leaves, rng, found = walk.leaves(model, crop), np.random.default_rng(seed), []
    sick = np.array([Label.of(label).sick for label in walk.labels])
    diseases = pd.Series(walk.labels[sick]).value_counts(normalize=True)
    for truth in np.repeat(SHARES if not sick.all() else [1], PLOTS):
        chances = np.where(sick, truth / sick.sum(), (1 - truth) / max((~sick).sum(), 1))
        rows = rng.choice(len(leaves), PHOTOS, p=chances)
        tally = Tally(model.card, [leaves[i] for i in rows if leaves[i].verdict != "not_a_leaf"])
        share, disease = tally.sick(), rng.choice(diseases.index)
        part = tally.condition(disease, share)
        named = [leaf.state == "sick" for leaf in tally.leaves if leaf.verdict == "diagnosed"] or [False, True]
        low, high = interval(np.array(named))
        found.append(
            {
                "truth": truth,
                "holds the truth": share.low <= truth <= share.high,
                "holds the photos' own share": share.low <= round(sick[rows].mean(), 3) <= share.high,
                "width": share.high - share.low,
                "bias": (share.share or 0) - sick[rows].mean(),
                "one disease: holds": part.low <= truth * diseases[disease] <= part.high,
                "one disease: width": part.high - part.low,
                "diagnosed only: holds": low - 1e-9 <= truth <= high + 1e-9,
                "diagnosed only: bias": np.mean(named) - sick[rows].mean(),
            }
        )
    return pd.DataFrame(found).astype(float)


def summary(plots: pd.DataFrame) -> pd.Series:
    by_share = plots.groupby("truth").mean()
    found = by_share.mean().where(~by_share.columns.str.endswith("bias"), by_share.abs().mean())
    return 100 * pd.concat([found[:3], pd.Series({"width at its widest share": by_share.width.max()}), found[3:]])


def survey(setting: Setting, *tables: Photos) -> Iterator[Row]:
    model, found = load(setting.b or "field"), {}
    for whole in walks(model, Photos.join(tables)):
        crops = sorted(set(whole.crops))
        if len(crops) > 1:
            found[whole.kind, "not named", f"{whole.source}, all crops"] = trials(model, whole, None, setting.seed)
        for crop in crops:
            walk = whole.of_crop(crop)
            if np.bincount([Label.of(label).sick for label in walk.labels], minlength=2).min() >= LEAST:
                for how, named in {"named": crop, "not named": None}.items():
                    found[walk.kind, how, walk.source] = trials(model, walk, named, setting.seed)
    for kind, how in sorted({key[:2] for key in found}):
        table = f"Plots from {kind}, crop {how}"
        rows = pd.DataFrame({key[2]: summary(plots) for key, plots in found.items() if key[:2] == (kind, how)})
        for name, cells in pd.concat([rows.mean(axis=1).rename("mean"), rows], axis=1).items():
            yield from (Row(table, name, column, value) for column, value in cells.items())
        yield method(
            table,
            f"A row is {PLOTS} plots at each of {len(SHARES)} shares, of {PHOTOS} photos drawn with replacement; they "
            "share photos, so there are no intervals. Widths are in points. Bias is the size of the mean error at a "
            "share, averaged over the shares. One disease is a random one of the row's. Diagnosed only is the "
            "control: Wilson's interval without the unsure photos.",
        )


def main() -> None:
    run("survey", survey, held_out)


if __name__ == "__main__":
    main()
