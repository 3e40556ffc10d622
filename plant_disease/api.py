"""The model object that `plant_disease.load` returns. Heavy parts are imported when first used."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plant_disease import Place
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.errors import require
from plant_disease.explain import DEFAULT_METHOD, LIME_SAMPLES
from plant_disease.export import Report
from plant_disease.imaging.decode import Photo

if TYPE_CHECKING:
    from plant_disease.evaluation.result import Evaluation
    from plant_disease.explain.explanation import Explanation
    from plant_disease.survey.result import Survey


class Model(Diagnoser):
    def explain(
        self,
        photo: Photo,
        method: str | Sequence[str] = DEFAULT_METHOD,
        label: str | None = None,
        crop: str | None = None,
        paths: bool = False,
        seed: int = 0,
        samples: int = LIME_SAMPLES,
        faithfulness: bool = False,
        name: str | None = None,
    ) -> Explanation:
        """Maps of the evidence for the best class, or for `label`. `paths` adds a map for each Mob-Res path."""
        from plant_disease.explain.methods import explain

        found = explain(self, photo, method, label, crop, paths, seed, samples, name)
        if faithfulness:
            from plant_disease.evaluation.faithfulness import score_maps

            return replace(found, faithfulness=score_maps(self, found, seed))
        return found

    def evaluate(
        self,
        data: Place | Sequence[Place],
        *,
        split: str | None = None,
        subset: str | None = None,
        crop: str | None = None,
        lighting: bool = False,
        faithfulness: bool = False,
    ) -> Evaluation:
        """Scores on labelled photos that it was not trained on. `crop="label"` names each photo's own crop."""
        from plant_disease.datasets.scan import scan
        from plant_disease.evaluation.evaluate import evaluate

        return evaluate(self, scan(listed(data), subset), split, crop, lighting, faithfulness)

    def survey(self, photos: Place | Sequence[Place], crop: str | None = None) -> Survey:
        """How much of what is in which plot. `photos` is photos, folders with a subfolder per plot, or CSV lists."""
        from plant_disease.survey.job import survey

        return survey(self, listed(photos), crop)

    def export(
        self, kind: str, out: Place, quantize: str | None = None, photos: Place | Sequence[Place] = ()
    ) -> Report:
        """Write an export, checked on `photos`. Returns its size and its agreement with Keras."""
        require("train", "Exporting", "tensorflow", "tf2onnx", "onnxruntime")
        from plant_disease.export.job import export

        return export(self.folder, kind, Path(out), quantize, [os.fspath(one) for one in listed(photos)])

    def keras(self) -> Any:
        """One flat functional model: RGB in [0, 1], squashed to `card.size`, to calibrated probabilities."""
        require("train", "A Keras model", "keras")
        from plant_disease.export.flat import flat_model

        return flat_model(self.folder)


def listed(places: Place | Sequence[Place]) -> list[Place]:
    return [places] if isinstance(places, str | os.PathLike) else list(places)
