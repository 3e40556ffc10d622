"""Photo of a leaf in; diagnosis, confidence and a picture of why out. Start with `load` or `train`."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from plant_disease.errors import PhotoError, UnfinishedError, UserError, require

if TYPE_CHECKING:
    from plant_disease.api import Model
    from plant_disease.training.recipe import Recipe

__version__ = "0.1.0"
__all__ = ["Model", "PhotoError", "Recipe", "UnfinishedError", "UserError", "add_network", "load", "train"]

Place = str | os.PathLike[str]


def __getattr__(name: str) -> Any:
    """The public types, imported when first used."""
    if name not in (homes := {"Model": "api", "Recipe": "training.recipe"}):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{homes[name]}"), name)


def load(model: Place = "field", exact: bool = False) -> Model:
    """Open a shipped model by name, or a model folder. `exact` runs every photo in float, as exports do."""
    from plant_disease.api import Model

    return Model(model, exact)


def train(
    data: Place | Sequence[Place],
    out: Place,
    *,
    subset: str | None = None,
    model: str | None = None,
    from_: Place | None = None,
    teacher: Place | None = None,
    head_only: bool | None = None,
    fine_tune: bool = False,
    recipe: Place | Recipe | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    add: bool = False,
) -> Model:
    """Train a model into the new folder `out`, and open it. The keywords are the options of `plant-disease train`.

    Where Keras runs on JAX, training ends with a checkpoint, and this raises UnfinishedError.
    """
    from pathlib import Path

    from plant_disease.api import listed
    from plant_disease.training import job
    from plant_disease.training.plan import Method, Origin

    if head_only and fine_tune:
        raise UserError("give one of head_only and fine_tune")
    method = Method(False if fine_tune else head_only, recipe, epochs, seed, resume, add)
    job.train(listed(data), subset, Path(out), Origin(model, from_, teacher), method)
    return load(Path(out))


def add_network(name: str, body: Callable[[Any], Any], size: int = 224) -> None:
    """Make `name` a preset for `train`. `body` takes a Keras tensor of photos in [0, 1], and gives a feature map."""
    require("train", "Adding a network", "keras")
    from plant_disease.models import extend

    extend.add_network(name, body, size)
