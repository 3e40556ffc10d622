"""From what `train` was asked to what it will do."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import DEFAULT, ModelFolder
from plant_disease.diagnosis.records import Source
from plant_disease.errors import UserError
from plant_disease.models.networks import preset_card
from plant_disease.progress import log
from plant_disease.training.recipe import Recipe
from plant_disease.training.recipes import find_recipe

Model = str | os.PathLike[str]  # A shipped model's name, or a folder.


@dataclass(frozen=True)
class Origin:
    """Where the network and its knowledge come from. With neither preset nor parent, that is the default model."""

    preset: str | None = None
    parent: Model | None = None
    teacher: Model | None = None


@dataclass(frozen=True)
class Method:
    head_only: bool | None = None  # By default, unless there is a GPU or anything else asks for the whole network.
    recipe: str | os.PathLike[str] | Recipe | None = None
    epochs: int | None = None
    seed: int = 0
    resume: bool = False
    add: bool = False  # Keep the parent's classes, and fit the head on these photos beside them.


@dataclass(frozen=True)
class Plan:
    card: Card  # Still without classes.
    recipe: Recipe | None  # None to fit the head alone.
    parent: ModelFolder | None
    teacher: ModelFolder | None
    seed: int


@cache
def has_gpu() -> bool:
    """Whether training would run on a GPU. A backend is slow to import, so it is asked only if there is a driver."""
    if not find_spec("keras") or not shutil.which("nvidia-smi"):
        return False
    choose_backend()
    from plant_disease.training.engine import find_engine

    if not (gpu := find_engine().gpu):
        remedy = (
            "On Windows, TensorFlow uses one only under WSL2" if os.name == "nt" else 'Try pip install ".[train,cuda]"'
        )
        log.warning(f"An NVIDIA driver is installed, but Keras sees no GPU. {remedy}.")
    return gpu


def choose_backend() -> None:
    if not find_spec("tensorflow"):
        os.environ.setdefault("KERAS_BACKEND", "jax")


def is_head_only(origin: Origin, method: Method, resuming: bool) -> bool:
    whole_network = method.recipe or method.epochs or origin.teacher or resuming
    if method.add:
        if whole_network or origin.preset or method.head_only is False:
            raise UserError("--add takes no --model, --fine-tune, --recipe, --epochs, --teacher or checkpoint")
        return True
    if method.head_only and (whole_network or (origin.preset and origin.parent)):
        raise UserError(
            "--head-only takes one of --from and --model, and no --recipe, --epochs, --teacher or checkpoint"
        )
    if method.head_only is None and not (origin.preset or whole_network or has_gpu()):
        log.info(
            "No GPU, so only the last layer is trained. --fine-tune trains the whole network: slower, often better."
        )
        return True
    return bool(method.head_only)


def make_plan(origin: Origin, method: Method, resuming: bool) -> Plan:
    parent = ModelFolder(origin.parent or DEFAULT) if origin.parent or not origin.preset else None
    teacher = ModelFolder(origin.teacher) if origin.teacher else None
    if not isinstance(method.recipe, str | os.PathLike | Recipe | None):
        raise UserError(f"a recipe is a name, a JSON file or a Recipe; received {type(method.recipe).__name__}")
    recipe = method.recipe if isinstance(method.recipe, Recipe) else find_recipe(os.fspath(method.recipe or "tuned"))
    recipe = recipe if method.epochs is None else recipe.changed(epochs=method.epochs)
    if origin.preset:
        card = preset_card(origin.preset, [], **recipe.options)
    else:
        assert parent
        old = parent.card
        card = Card(old.architecture, old.options, old.iace, old.network_paths, []).with_options(recipe.options)
    sources = [Source(one.path.name, one.card.training) if one else None for one in (parent, teacher)]
    starts = [parent, *(ModelFolder(stage.parent) for stage in recipe.stages if stage.parent)]
    credits = list(dict.fromkeys(credit for one in starts if one for credit in one.card.training.credits))
    card = card.noting(parent=sources[0], teacher=sources[1], seed=method.seed, credits=credits)
    if is_head_only(origin, method, resuming):
        return Plan(card.noting(recipe="add" if method.add else "head-only"), None, parent, teacher, method.seed)
    return Plan(
        card.noting(recipe=recipe.to_dict(), summary=recipe.about or None), recipe, parent, teacher, method.seed
    )
