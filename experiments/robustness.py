"""HFA-Net's Tables 4, 6, 8 and 9 (five light levels, with and without IACE), and other changes that a field brings.

    make robustness

Cost: about 8 minutes on two cores (quick); days on a GPU (paper, which trains 20 networks).
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from experiments.common import budgets
from experiments.common.learn import at_size
from experiments.common.results import Row, classification, mean, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease import load
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.reading import readable
from plant_disease.evaluation.evaluate import answers, matched
from plant_disease.imaging.lighting import CORRUPTIONS, LEVELS, Change
from plant_disease.labels.names import canonical, plantvillagedoc
from plant_disease.models.networks import preset_card

TABLES = {
    False: ("HFA-Net Table 4, without IACE", "HFA-Net Table 8, without IACE"),
    True: ("HFA-Net Table 6, with IACE", "HFA-Net Table 9, with IACE"),
}


def shipped_hits(name: str, photos: Photos, changes: dict[str, Change]) -> np.ndarray:
    """Photos by changes: whether the shipped model was right."""
    model = load(name)
    photos, _ = matched(photos, model.classes)
    photos, found = readable(photos, answers(model, photos, changes))
    return np.array([one.probabilities.argmax(1) for one in found]) == photos.class_numbers(model.classes)[:, None]


def shipped(setting: Setting, photos: Photos) -> Iterator[Row]:
    test = at_size(photos, 128, setting.seed).side("test")
    few = test.at_most(setting.seed, test=8) if setting.small else test
    levels = test.at_most(setting.seed, test=40) if setting.budget == "quick" else test
    for name, part, changes, table in (
        ("hfanet", levels, LEVELS, "Shipped hfanet under changed light"),
        ("hfanet", few, {"original": LEVELS["original"], **CORRUPTIONS}, "Shipped hfanet under other changes"),
        ("field", few, LEVELS | CORRUPTIONS, "Shipped field under all changes"),
    ):
        hits = np.array(
            setting.once(partial(shipped_hits, name, part, changes), table, load(name).card.checksums), np.float64
        )
        yield method(
            table, "Test photos by data set: " + ", ".join(f"{n:,} {k}" for k, n in Counter(part.dataset).most_common())
        )
        plain = hits[:, list(changes).index("original")]
        for change, right in zip(changes, hits.T, strict=True):
            yield share(table, change, "accuracy", right)
            if change != "original":
                yield mean(table, change, "points lost", 100 * (plain - right))


def trained(setting: Setting, photos: Photos, iace: bool) -> Iterator[Row]:
    own, rivals = TABLES[iace]
    for name, preset in {"HFA-Net": "hfanet", **budgets.HFA_RIVALS}.items():
        if setting.small and preset != "hfanet":
            yield not_run(rivals, name, budgets.TOO_SLOW)
            continue
        sized = budgets.hfa_photos(setting, photos, 0 if preset == "hfanet" else preset_card(preset, []).size)
        switches = budgets.hfa_switches(iace=iace) if preset == "hfanet" else {"iace": iace}
        model = budgets.hfa_run(setting, sized, preset, **switches)
        found = {level: model.answers(sized.side("test"), change, level) for level, change in LEVELS.items()}
        hits = {level: probabilities.argmax(1) == labels for level, (probabilities, labels) in found.items()}
        yield from (share(rivals, name, level, right) for level, right in hits.items())
        yield mean(rivals, name, "overall", 100 * np.mean(list(hits.values()), 0))
        for level in LEVELS if preset == "hfanet" else ():
            yield from classification(own, level, *found[level])
        if preset == "hfanet":
            yield from (method(table, f"From scratch: {model.about}.") for table in TABLES[iace])


def robustness(setting: Setting, photos: Photos) -> Iterator[Row]:
    if set(map(canonical, photos.label)) & set(plantvillagedoc()):
        yield from shipped(setting, photos)
    for iace in TABLES:
        yield from trained(setting, photos, iace)


def main() -> None:
    run("robustness", robustness, lambda setting: [setting.unseen("plantvillagedoc", "field", "hfanet")])


if __name__ == "__main__":
    main()
