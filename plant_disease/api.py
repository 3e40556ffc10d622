"""The model object that `plant_disease.load` returns. Heavy parts are imported when first used."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.errors import require
from plant_disease.explain import DEFAULT_METHOD, LIME_SAMPLES
from plant_disease.imaging.decode import Photo

if TYPE_CHECKING:
    from plant_disease.explain.explanation import Explanation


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
    ) -> "Explanation":
        """Maps of the evidence for the best class, or for `label`. `paths` adds a map for each Mob-Res path."""
        from plant_disease.explain.methods import explain

        found = explain(self, photo, method, label, crop, paths, seed, samples, name)
        if faithfulness:
            from plant_disease.evaluation.faithfulness import score_maps

            return replace(found, faithfulness=score_maps(self, found, seed))
        return found

    def export(
        self, kind: str, out: str | os.PathLike[str], quantize: str | None = None, photos: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Write a savedmodel, litert or onnx export, checked on `photos`. Returns its size and agreement with Keras."""
        require("train", "Exporting", "tensorflow", "tf2onnx", "onnxruntime")
        from plant_disease.export.job import export

        return export(self.folder, kind, Path(out), quantize, photos)
