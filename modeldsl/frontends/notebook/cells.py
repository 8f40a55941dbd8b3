"""Runs a notebook's cell: each result as it comes, a line of progress, and errors with carets."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from modeldsl.core import progress
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Result
from modeldsl.render.activity import PATIENCE, Activity
from modeldsl.render.notebooks import Output, outputs
from modeldsl.render.terminal import as_text
from modeldsl.session import Session

_REFRESH = 0.25  # seconds between lines of progress


class Display(Protocol):
    def __call__(self, output: Output, display_id: str | None, update: bool) -> None: ...


class CellError(Exception):
    """Stops a notebook, and shows what the prompt would in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


@contextmanager
def as_cell_errors() -> Iterator[None]:
    try:
        yield
    except ScriptError as error:
        raise CellError(as_text(error)) from None
    except KeyboardInterrupt:
        raise CellError("Stopped. That statement changed nothing.") from None


def run_cell(session: Session, cell: str, display: Display) -> Iterator[Result]:
    results = session.execute(cell)
    while True:
        with _Place(display) as place, progress.listening(place.show_progress):
            if (result := next(results, None)) is None:
                return
            yield result
            for output in outputs(result):
                place.show(output)


class _Place:
    """Where one statement's output goes. Its first output takes the place of its progress."""

    def __init__(self, display: Display) -> None:
        self._display, self._activity = display, Activity()
        self._progress_id: str | None = None
        self._due = PATIENCE

    def show_progress(self, text: str) -> None:
        self._activity.hear(text)
        if self._activity.seconds >= self._due:
            self._due = self._activity.seconds + _REFRESH
            is_shown, self._progress_id = self._progress_id, self._progress_id or uuid.uuid4().hex
            line = self._activity.line("interrupt to stop")
            self._display(Output({"text/plain": line}, {}), self._progress_id, bool(is_shown))

    def show(self, output: Output) -> None:
        self._display(output, self._progress_id, bool(self._progress_id))
        self._progress_id = None

    def __enter__(self) -> _Place:
        return self

    def __exit__(self, *problem: object) -> None:
        if self._progress_id:
            self.show(Output({"text/plain": ""}, {}))
