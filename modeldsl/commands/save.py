"""save and quit."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from modeldsl.binding.request import Request
from modeldsl.binding.save_requests import Save
from modeldsl.binding.script_requests import Quit
from modeldsl.commands.model_files import save_model
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Done, Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes, Paragraph, Result
from modeldsl.data.frames import to_frame
from modeldsl.data.names import column_suggestion, find_column
from modeldsl.io.loading import locate
from modeldsl.io.writing import check_free, real, write_atomically
from modeldsl.render.paper_files import PAPER_FORMATS, paper_bytes
from modeldsl.render.table_files import table_bytes
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.printing import written_text


@command(
    Save,
    Help(
        "save",
        "Write a table, a model, the data or the script so far to a file.",
        "save [TABLE] to PATH [columns COLUMN, ...] [replace]\n"
        "save data to PATH [columns COLUMN, ...] [replace]\n"
        "save [MODEL] to PATH.model|.sql|.py|.R [replace]\n"
        "save script to PATH [replace]",
        "TABLE is one of the last result's; without it, the main one. The extension picks the "
        "format: .csv .tsv .xlsx .parquet .json .md .html or .tex. A .model file can be loaded "
        "again, and .sql, .py and .R predict without modeldsl. An existing file is kept "
        "unless you add `replace`, and only `save data` may replace one that was loaded.",
        "fit tip ~ bill\nsave coefficients to coefficients.csv replace",
    ),
)
def save(request: Save, workspace: Workspace) -> Result:
    if request.is_of_model:
        return save_model(request, workspace)
    word = request.table
    path = workspace.path(request.to) if request.is_of_data else workspace.output(request.to)
    if request.is_of_script:
        lines = [
            _rewritten(done, path.parent) for done in workspace.history if _belongs(done.request)
        ]
        table, what = None, phrasing.count(len(lines), "statement")
    else:
        if not word and path.suffix.lower() in PAPER_FORMATS and workspace.last:
            word = Word("paper") if "paper" in workspace.last.tables else None
        name, table = _table(word, workspace)
        is_paper = name == "paper" and path.suffix.lower() in PAPER_FORMATS and not request.only
        encoded = paper_bytes if is_paper else table_bytes
        table = _narrowed(table, name, request.only) if request.only else table
        what = f"{name} ({phrasing.count(len(table), 'row')})"
    with pointing_at(request.to.span):
        check_free(path, request.replace)
        content = (
            "".join(f"{line}\n" for line in lines).encode()
            if table is None
            else encoded(table, path.suffix.lower())
        )
        write_atomically(path, content, request.replace)
    if request.is_of_data:
        workspace.note_saved(path, workspace.data)
    elif table is not None and workspace.last and workspace.last.rows_of is not None:
        workspace.note_saved(path, workspace.last.rows_of)
    if table is not None and path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".json"):
        _note_lost_types(table, workspace.notes)
    return Result(view=lambda: [Paragraph(f"Saved {what} to {request.to.text}.")])


def _note_lost_types(table: pd.DataFrame, notes: Notes) -> None:
    categories = {
        name: list(c.cat.categories) for name, c in table.select_dtypes("category").items()
    }
    if any("NA" in levels for levels in categories.values()):
        notes.say('NA is a level here. To keep it one, `load` the file with `missing ""`.')
    numeric = [
        n for n, levels in categories.items() if not np.isnan([*map(as_float, levels[:50])]).any()
    ]
    if numeric:
        notes.say(
            f"{phrasing.listing(numeric)} will load back as numbers. Only .parquet keeps types."
        )


def _table(word: Word | None, workspace: Workspace) -> tuple[str, pd.DataFrame]:
    if word and word.text.lower() == "data":
        return workspace.data.name, to_frame(workspace.data)
    if not (last := workspace.last):
        raise ScriptError(
            "There is no result to save yet.", "Run a statement that shows a table first."
        )
    names = [name for name in last.tables if name != "data"]
    name = word.text.lower() if word else next(iter(names), "")
    if name not in names:
        hint = f"Its tables are {phrasing.listing(names)}. " if names else ""
        hint += "`save data to ...` writes the current data."
        if word and word.text in workspace.all_models:
            hint = f"To keep the model, write `save {word.text} to {word.text}.model`."
        message = (
            f"The last result, from `{last.statement}`, has no table "
            f"{f'`{name}`' if name else 'to save'}."
        )
        raise ScriptError(message, hint, word.span if word else None)
    return name, last.tables[name]


def _narrowed(table: pd.DataFrame, name: str, words: Sequence[Word]) -> pd.DataFrame:
    names, chosen = list(table.columns), []
    for word in words:
        if (found := find_column(word.text, names, word.span)) is None:
            message = f"There is no column called `{word.text}` in {name}."
            raise ScriptError(message, column_suggestion(word.text, names), word.span)
        chosen.append(found)
    return table[list(dict.fromkeys(chosen))]


def _belongs(request: Request) -> bool:
    saves_script = isinstance(request, Save) and request.is_of_script
    return not saves_script and not isinstance(request, Quit)


def _rewritten(done: Done, folder: Path) -> str:
    """A statement as it was typed, with its paths made relative to where the script now lives."""
    span, text = done.span, done.span.text
    for word in done.paths if real(folder) != real(done.folder) else ():
        if word.span and not re.match(r"https?://|~|/|[A-Za-z]:", word.text):
            moved = _seen_from(folder, locate(word.text, done.folder))
            start, end = word.span.start - span.start, word.span.end - span.start
            text = text[:start] + written_text(moved.as_posix()) + text[end:]
    return text


def _seen_from(folder: Path, path: Path) -> Path:
    try:
        return Path(os.path.relpath(real(path), real(folder)))
    except ValueError:  # on Windows, no relative path leads to another drive
        return real(path)


@command(Quit, Help("quit", "Leave the prompt, or end a script early.", "quit", example="quit"))
def quit_(request: Quit, workspace: Workspace) -> Result:
    return Result()
