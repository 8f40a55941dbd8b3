"""The one run path: scripts, the prompt, notebooks and Python programs all come through here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from modeldsl.binding.binder import bind
from modeldsl.binding.scripts import check_declared
from modeldsl.commands.load import from_frame
from modeldsl.commands.registry import HANDLERS
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import InternalError, ScriptError, Span
from modeldsl.core.process_settings import collecting_rarely
from modeldsl.core.quiet import quietly
from modeldsl.core.results import Notes, Result
from modeldsl.data.frames import to_frame
from modeldsl.linalg.threads import one_thread
from modeldsl.syntax import nodes
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.grammar import too_deep
from modeldsl.syntax.parser import parse

Frames = Mapping[str, pd.DataFrame]
Params = Mapping[str, object]


class Session:
    """Runs scripts, and keeps their data sets and models between calls.

    Paths start from `folder`. With `strict`, a warning is an error. `params` override the
    defaults of the first script's `param` statements.
    """

    def __init__(
        self,
        data: Frames | None = None,
        folder: str | Path = ".",
        strict: bool = False,
        params: Params | None = None,
    ) -> None:
        self.workspace = Workspace(Path(folder), strict=strict)
        self._params = dict(params or {})
        self._pending = Notes()  # from reading frames, for the next result to carry
        for name, frame in (data or {}).items():
            self.add(name, frame)

    def add(self, name: str, frame: pd.DataFrame, current: bool = True, copy: bool = True) -> None:
        """Make a DataFrame a data set. Without `copy`, it must not change while it is in use."""
        if not isinstance(frame, pd.DataFrame):
            kind = type(frame).__name__
            raise ScriptError(
                f"`{name}` is a {kind}, not a DataFrame.", "Pass `pandas.DataFrame(...)`."
            )
        with _guarded(None):
            data = from_frame(name, frame, self._pending, copy)
        self.workspace.keep(data)
        self.workspace.earlier = ()  # going back would lose it
        if current:
            self.workspace.use(data)

    def run(
        self, text: str, data: Frames | None = None, params: Params | None = None
    ) -> list[Result]:
        """A result for each statement. The first one to fail raises `ScriptError`."""
        for name, frame in (data or {}).items():
            self.add(name, frame)
        self._params |= params or {}
        return list(self.execute(text))

    def execute(self, text: str) -> Iterator[Result]:
        """Parse the whole script, then yield each result as it comes."""
        statements = parse(text)
        params, self._params = self._params, {}
        check_declared(params, statements)
        self.workspace.overrides = {name: str(value) for name, value in params.items()}
        for statement in statements:
            yield self._execute(statement)
            if statement.rule == "quit":
                return

    def _execute(self, statement: nodes.Statement) -> Result:
        draft = self.workspace.draft()
        draft.keyword = statement.keyword
        draft.notes += self._pending
        with _guarded(statement.span):
            request = bind(statement, draft.names)
            result = HANDLERS[type(request)](request, draft)
            draft.stop_if_warned()
        result.notes = list(draft.notes)
        result.statement = statement.keyword
        result.line, result.source = statement.span.line, statement.span.text
        draft.last = result if result.tables else draft.last
        draft.record(self.workspace, request, statement.span)
        draft.remember(self.workspace, statement.span.text)
        self.workspace, self._pending = draft, Notes()
        return result

    def model(self, name: str | None = None) -> Any:
        """The statsmodels results of the named model, or the current one."""
        with _guarded(None):
            from modeldsl.export.statsmodels_results import statsmodels_results

            word = Word(name) if name else None
            self.workspace.names.need_training_rows(word, "A statsmodels result")
            model = self.workspace.model(word)
            return statsmodels_results(model, self.workspace.current_data)

    def data(self, name: str | None = None) -> pd.DataFrame:
        """A copy of the named data set, or the current one."""
        if name is not None and name not in self.workspace.datasets:
            raise ScriptError(f"There is no data set called `{name}`.", "`list` shows them.")
        return to_frame(self.workspace.datasets[name] if name else self.workspace.data)


def run(
    text: str,
    data: Frames | None = None,
    folder: str | Path = ".",
    strict: bool = False,
    params: Params | None = None,
) -> list[Result]:
    """Run a script in a session of its own. The last frame in `data` is the current data."""
    session = Session(folder=folder, strict=strict)
    for name, frame in (data or {}).items():
        session.add(name, frame, copy=False)
    return session.run(text, params=params)


@contextmanager
def _guarded(span: Span | None) -> Iterator[None]:
    """Turn every failure into a `ScriptError` that points inside the statement."""
    try:
        with quietly(), one_thread(), collecting_rarely:
            yield
    except ScriptError as error:
        # A replayed step may point at the line that it first ran on.
        if not (span and error.span and span.holds(error.span)):
            error.span = span
        raise
    except MemoryError:
        raise ScriptError(
            "This would not fit in memory.", "Use fewer rows, columns or terms.", span
        ) from None
    except RecursionError:
        raise too_deep(span) from None
    except OSError as problem:
        where = f"{problem.filename}: " if problem.filename else ""
        raise ScriptError(
            f"{where}{problem.strerror or problem}.", "Check the path.", span
        ) from problem
    except Exception as problem:
        raise InternalError(problem, span) from problem
