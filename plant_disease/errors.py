"""Errors that the user can put right. The command line shows them as one line, without a traceback."""

from importlib.util import find_spec


class UserError(ValueError):
    """A wrong call, or data or a model that cannot be used."""


class PhotoError(UserError):
    """One photo cannot be read; a batch goes on without it."""


class WeightsError(UserError):
    """Pretrained weights could not be downloaded."""


class ExportError(UserError):
    """An exported model disagrees with the Keras model it came from."""


class UnfinishedError(Exception):
    """Training is done, but this Keras backend cannot make a model folder of its checkpoint."""


def require(extra: str, purpose: str, *modules: str) -> None:
    """Name the extra to install when `purpose` needs a module that is absent."""
    if not all(find_spec(module) for module in modules):
        raise UserError(f'{purpose} needs the {extra} extra: in the project\'s folder, run pip install ".[{extra}]"')
