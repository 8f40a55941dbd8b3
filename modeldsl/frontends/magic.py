"""The `%%modeldsl` cell magic for Jupyter and IPython."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.frontends.notebook.assistance import completions, inspection
from modeldsl.frontends.notebook.cells import as_cell_errors, run_cell
from modeldsl.render.notebooks import Output
from modeldsl.session import Session

_FIRST_LINE = re.compile(r"\s*%%modeldsl\b.*\n")


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.completer import context_matcher

    cells = _Cells(shell)
    shell.register_magic_function(cells.modeldsl, "cell", "modeldsl")
    matcher = context_matcher(priority=100, identifier="modeldsl")
    shell.Completer.custom_matchers.append(matcher(lambda context: cells.matches(context)))
    if kernel := getattr(shell, "kernel", None):  # IPython has no hook for Shift-Tab
        kernel.do_inspect = cells.inspector(kernel.do_inspect)


class _Cells:
    def __init__(self, shell: Any) -> None:
        self._namespace = shell.user_ns
        self._session = self._namespace["modeldsl_session"] = Session()
        self._fingerprints: dict[str, object] = {}

    def modeldsl(self, line: str, cell: str) -> None:
        """Run modeldsl statements. `%%modeldsl frame` makes a DataFrame the current data.

        Any DataFrame of the notebook can be named after `use` or `on`. The cell's results are
        left in `modeldsl_results`, and the session is `modeldsl_session`.
        """
        results = self._namespace["modeldsl_results"] = []
        with as_cell_errors():
            self._share_frames(line, cell)
            for result in run_cell(self._session, cell, _display):
                results.append(result)

    def matches(self, context: Any) -> dict[str, Any]:
        """Completions, as IPython's matchers give them."""
        from IPython.core.completer import SimpleCompletion

        lines = context.full_text.split("\n")[: context.cursor_line]
        typed = "\n".join([*lines, context.text_until_cursor])
        if not (first := _FIRST_LINE.match(typed)):
            return {"completions": []}
        cell = typed[first.end() :]
        start, abouts = completions(cell, len(cell), self._session.workspace)
        return {
            "completions": [
                SimpleCompletion(text, type=line[:60]) for text, line in abouts.items()
            ],
            "matched_fragment": cell[start:],
            "suppress": True,
        }

    def inspector(self, of_python: Any) -> Any:
        def inspect(code: str, cursor: int, *more: Any, **options: Any) -> Any:
            if not (first := _FIRST_LINE.match(code, 0, cursor)):
                return of_python(code, cursor, *more, **options)
            return inspection(code[first.end() :], cursor - first.end(), self._session.workspace)

        return inspect

    def _share_frames(self, line: str, cell: str) -> None:
        """Pass on the frames that the cell names, unless they are as the session last saw them."""
        current = line.replace(",", " ").split()
        for name in [*re.findall(r"(?i)\b(?:use|on)\s+`?(\w+)", cell), *current]:
            frame = self._namespace.get(name)
            if not isinstance(frame, pd.DataFrame):
                if name in current:
                    raise ScriptError(
                        f"The notebook has no DataFrame called `{name}`.", "Define it first."
                    )
                continue
            fingerprint = _fingerprint(frame)
            is_new = name not in self._session.workspace.named
            is_changed = self._fingerprints.get(name, fingerprint) != fingerprint
            if is_new or is_changed or name in current:
                self._session.add(name, frame, current=name in current)
                self._fingerprints[name] = fingerprint


def _fingerprint(frame: pd.DataFrame) -> object:
    """The values, and all else that decides how they are read: names, types, levels' order."""
    values = [
        pd.util.hash_pandas_object(column.astype(str) if column.dtype == object else column)
        for _, column in frame.items()
    ]
    types = [
        (list(kind.categories), kind.ordered)
        if isinstance(kind, pd.CategoricalDtype)
        else str(kind)
        for kind in frame.dtypes
    ]
    hashes = [hash(each.to_numpy().tobytes()) for each in values]
    return list(frame.columns), list(frame.index.names), types, hashes


def _display(output: Output, display_id: str | None, update: bool) -> None:
    from IPython.display import display

    display(output.data, raw=True, metadata=output.metadata, display_id=display_id, update=update)
