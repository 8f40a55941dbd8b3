"""A fault while showing a result is an ordinary error, which points at the statement."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from modeldsl.core.errors import ScriptError, Span
from modeldsl.core.quiet import quietly
from modeldsl.core.results import Result


@contextmanager
def showing(result: Result) -> Iterator[None]:
    """Around the work of laying a result out or drawing it."""
    place = Span(result.source, 0, len(result.source), result.line) if result.line else None
    try:
        with quietly():
            yield
    except ScriptError as error:
        error.span = error.span or place
        raise
    except Exception as problem:
        raise ScriptError(
            f"The statement ran, but its result could not be shown ({type(problem).__name__}: "
            f"{problem}).",
            "Your data and models are kept. Very large or very small numbers can cause this; "
            "if there are none, please report it with the script.",
            place,
        ) from problem
