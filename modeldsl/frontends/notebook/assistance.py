"""Tab and Shift-Tab in a notebook's cell."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.frontends.prompt.suggestions import last_statement, suggestions
from modeldsl.render.notebooks import bundle
from modeldsl.session import Session
from modeldsl.syntax.printing import written_name

_WORD = re.compile(r"`[^`\n]+`|[\w.]+")


class Completions(NamedTuple):
    """Jupyter replaces one stretch of the cell, whichever is chosen."""

    start: int
    abouts: dict[str, str]  # a line about each text


def completions(cell: str, cursor: int, workspace: Workspace) -> Completions:
    found = suggestions(cell[:cursor], workspace)
    start = cursor - max((each.replaces for each in found), default=0)
    return Completions(
        start, {cell[start : cursor - each.replaces] + each.text: each.about for each in found}
    )


def inspection(cell: str, cursor: int, workspace: Workspace) -> dict[str, Any]:
    """Jupyter's reply to Shift-Tab: the first thing that can be said of the word at the cursor."""
    data: dict[str, str] = {}
    for question in _questions(cell, cursor, workspace):
        aside = Session()  # so that asking changes neither the last result nor the history
        aside.workspace = workspace.draft()
        aside.workspace.history, aside.workspace.strict = [], False
        with contextlib.suppress(ScriptError):
            data = bundle(aside.run(question)[0])
            break
    return {"status": "ok", "found": bool(data), "data": data, "metadata": {}}


def _questions(cell: str, cursor: int, workspace: Workspace) -> Iterator[str]:
    """Statements that might tell of the word at the cursor, or else of the statement it is in."""
    word = next((w for w in _WORD.finditer(cell) if w.start() <= cursor <= w.end()), None)
    before = last_statement(cell[: word.start() if word else cursor]).rpartition(";")[2]
    keyword = _WORD.search(before)
    if word and keyword and not cell.startswith("(", word.end()):
        name = word[0].strip("`")
        if name in workspace.all_models:
            yield f"summary {written_name(name)}"
        if workspace.current_data and name in workspace.current_data.columns:
            yield f"describe {written_name(name)}"
    yield from (f"help {topic[0]}" for topic in (word, keyword) if topic and topic[0].isalnum())
