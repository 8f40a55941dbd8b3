"""A small language for choosing and judging regression models."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeldsl.core.errors import ScriptError
    from modeldsl.core.results import Note, Result
    from modeldsl.frontends.magic import load_ipython_extension
    from modeldsl.frontends.scikit_learn import Classifier, Regressor
    from modeldsl.session import Session, run

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "Note",
    "Regressor",
    "Result",
    "ScriptError",
    "Session",
    "load_ipython_extension",
    "run",
]

_HOMES = {
    "Classifier": "frontends.scikit_learn",
    "Note": "core.results",
    "Regressor": "frontends.scikit_learn",
    "Result": "core.results",
    "ScriptError": "core.errors",
    "Session": "session",
    "load_ipython_extension": "frontends.magic",
    "run": "session",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and the prompt do not wait for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"modeldsl.{_HOMES[name]}"), name)
