"""A network from outside the package."""

from collections.abc import Callable
from typing import Any

import keras

from plant_disease.errors import UserError
from plant_disease.models.blocks import classifier, photo_input
from plant_disease.models.networks import NETWORKS, Network, presets
from plant_disease.models.store import variables


def add_network(name: str, body: Callable[[Any], Any], size: int) -> None:
    def build(classes: int, size: int) -> keras.Model:
        photo = photo_input(size)
        return classifier(photo, [body(photo)], classes, "network")

    earlier = NETWORKS.get(name)
    if isinstance(earlier.build, str) if earlier else name in presets():
        raise UserError(f"{name} is the name of one of the package's own networks; give another")
    if unnamed := set(variables(build(2, size))) - set(variables(build(2, size))):
        layer = min(unnamed).split("/")[0]
        raise UserError(f"each layer with weights needs a name=, by which they are stored; {layer} has none")
    NETWORKS[name] = Network(build, {name: {"size": size}})
