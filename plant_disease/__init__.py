"""Photo of a leaf in; diagnosis, confidence and a picture of why out. Start with `load`."""

import os
from typing import TYPE_CHECKING

from plant_disease.errors import PhotoError, UserError

if TYPE_CHECKING:
    from plant_disease.api import Model

__version__ = "0.1.0"
__all__ = ["PhotoError", "UserError", "load"]


def load(model: str | os.PathLike[str] = "field") -> "Model":
    """Open a shipped model by name, or a model folder."""
    from plant_disease.api import Model

    return Model(model)
