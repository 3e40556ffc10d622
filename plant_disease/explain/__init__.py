"""Pictures of why. The table of methods names their code as "module:name", so that `--help` imports none of it."""

from typing import NamedTuple


class Method(NamedTuple):
    title: str
    code: str  # Takes a `cams.Question`; gives the whole model's map, then each network path's if it can.
    passes: int = 1  # Of the network, about.
    basis: str | None = None  # A method whose map it alters. That map comes with it, undrawn.

    @property
    def slow(self) -> bool:
        return self.passes > 10


LIME_SAMPLES = 1000
METHODS = {
    "focused": Method("Focused Grad-CAM", "plant_disease.explain.focus:focused_gradcam", basis="gradcam"),
    "gradcam": Method("Grad-CAM", "plant_disease.explain.cams:GRADCAM"),
    "gradcam++": Method("Grad-CAM++", "plant_disease.explain.cams:GRADCAM_PLUS"),
    "layercam": Method("LayerCAM", "plant_disease.explain.cams:LAYERCAM"),
    "gradcam-turned": Method("Two-way Grad-CAM", "plant_disease.explain.cams:gradcam_turned", 2),
    "lime": Method("LIME", "plant_disease.explain.perturb:lime_maps", LIME_SAMPLES),
    "occlusion": Method("Occlusion", "plant_disease.explain.perturb:occlusion_maps", 100),
}
DEFAULT_METHOD = "focused"
ONE_PASS = [name for name, method in METHODS.items() if method.passes == 1]
QUICK = [name for name, method in METHODS.items() if not method.slow]
