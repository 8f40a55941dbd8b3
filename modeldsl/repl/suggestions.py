"""What could be typed at the cursor. The grammar says what fits, and the workspace which ones."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from modeldsl import phrasing
from modeldsl.columns import Column
from modeldsl.commands.helping import catalogue
from modeldsl.commands.workspace import Workspace
from modeldsl.data.files.loading import locate
from modeldsl.data.names import folded
from modeldsl.repl.clause_summaries import CLAUSES
from modeldsl.stats.criteria import CRITERIA
from modeldsl.stats.metrics import METRICS
from modeldsl.syntax.parser import Opening, opening
from modeldsl.syntax.printing import written_name, written_text

_MOST = 200
_WORD = re.compile(r"(?:`[^`]*|[\w.]*)$")
_BARE = re.compile(r"""[^\s,;#()"'=]*$""")
_OPEN_QUOTE = re.compile(r"""(?:[^"'`#]|"[^"]*"|'[^']*'|`[^`]*`)*+(["'].*)""")

Option = tuple[str, str, str]  # the name to match, the text to insert, and a line about it


class Suggestion(NamedTuple):
    text: str
    about: str
    replaces: int  # characters before the cursor


def suggestions(text: str, workspace: Workspace) -> list[Suggestion]:
    line = text.rpartition("\n")[2]
    quote = _OPEN_QUOTE.fullmatch(line)
    if not quote and "#" in re.sub(r"""("[^"]*"|'[^']*'|`[^`]*`?)""", "", line):
        return []
    found: list[Suggestion] = []
    bare = quote[1] if quote else _BARE.search(line[-500:])[0]  # type: ignore[index]
    place = opening(text[: len(text) - len(bare)])
    found += _matching(bare, _values(place, bare, workspace))
    is_inside_a_value = (
        bool(bare) and not _WORD.fullmatch(bare) and place.roles & {"PATH", "DATA", "VALUE"}
    )
    if not quote and not is_inside_a_value:
        word = _WORD.search(line[-500:] if line.count("`") % 2 else line[-500:].rpartition("`")[2])[
            0
        ]  # type: ignore[index]
        place = place if word == bare else opening(text[: len(text) - len(word)])
        found += _matching(word, _words(place, workspace))
    return list(dict.fromkeys(found))


def _matching(typed: str, options: Iterable[Option]) -> Iterator[Suggestion]:
    start = typed.lstrip("`\"'").lower()
    fitting = (
        Suggestion(text, phrasing.printable(about), len(typed))
        for name, text, about in options
        if name.isprintable()
        and (name.lower().startswith(start) or folded(name).startswith(folded(start)))
    )
    return itertools.islice(fitting, _MOST)


def _words(place: Opening, workspace: Workspace) -> Iterator[Option]:
    roles, topics = place.roles, catalogue()
    statement = place.before[0][1].lower() if place.before else ""
    data, model = workspace.current_data, workspace.current_model
    if statement == "predict" and model:
        model = workspace.models.get(place.before[1][1], model) if place.before[1:] else model
        data = model.data
    if "COLUMN" in roles and data:
        yield from (
            (name, written_name(name), column.kind) for name, column in data.columns.items()
        )
    starts_formula = "DOT" in roles and statement in (
        "fit",
        "step",
        "subsets",
        "lasso",
        "ridge",
        "elasticnet",
    )
    if roles & {"MODEL", "MODEL_OR_METRIC", "DATA_OR_MODEL"} or (
        starts_formula and len(place.before) < 3
    ):
        yield from (
            (name, written_name(name), str(m.formula)) for name, m in workspace.models.items()
        )
    if roles & {"DATA", "DATA_OR_MODEL"}:
        yield from (
            (name, written_name(name), phrasing.count(len(d), "row"))
            for name, d in workspace.datasets.items()
        )
    if "MODEL_OR_METRIC" in roles:
        named = (workspace.models.get(text) for _, text in place.before)
        model = next(filter(None, named), model)
        yield from (
            (n, n, m.summary)
            for n, m in METRICS.items()
            if not model or model.family.name in m.families
        )
    if "CRITERION" in roles:
        yield from ((name, name, criterion.summary) for name, criterion in CRITERIA.items())
    if "TABLE" in roles:
        tables = dict.fromkeys(
            workspace.last.tables if workspace.last else (), "a table of the last result"
        )
        tables |= {"data": "the current data", "script": "the statements so far"}
        yield from ((name, name, about) for name, about in tables.items())
    if "EXAMPLE" in roles:
        yield from ((name, name, entry.summary) for name, entry in topics["examples"].items())
    if "TOPIC" in roles:
        yield from ((kind, kind, "a list") for kind in topics)
        yield from (
            (name, name, e.summary) for entries in topics.values() for name, e in entries.items()
        )
    last = place.before[-1][1].lower() if place.before else ""
    for word in [*place.keywords, *{"folds": ["loo"], "from": ["full"]}.get(last, [])]:
        about = (
            CLAUSES.get(f"{statement} {word}") or CLAUSES.get(word, "")
            if statement
            else topics["statements"][word].summary
        )
        yield word, word, about
    if "DOT" in roles:
        yield from (
            (name, f"{name}(", entry.summary) for name, entry in topics["functions"].items()
        )


def _values(place: Opening, typed: str, workspace: Workspace) -> Iterator[Option]:
    is_quoted = typed[:1] in ("'", '"')
    if place.roles & {"PATH", "DATA"}:
        yield from _paths(typed.lstrip("\"'"), is_quoted, workspace)
        return
    words = [text.lower() for _, text in place.before]
    if words[-1:] == ["with"]:
        yield from ((name, name, "of the column") for name in ("mean", "median"))
    compares = "DOT" in place.roles and (
        words[-1:] in (["=="], ["!="]) or (is_quoted or "in" in words[-8:])
    )
    if ("VALUE" in place.roles or compares) and (column := _last_column(place, workspace)):
        for level in column.levels or ():
            is_plain = not compares and not is_quoted and _BARE.match(level)
            yield level, level if is_plain else written_text(level), "level"


def _last_column(place: Opening, workspace: Workspace) -> Column | None:
    names = [folded(text.strip("`")) for role, text in place.before if role == "COLUMN"]
    columns = workspace.current_data.columns if workspace.current_data and names else {}
    return next((column for name, column in columns.items() if folded(name) == names[-1]), None)


def _paths(typed: str, is_quoted: bool, workspace: Workspace) -> Iterator[Option]:
    folder, slash, start = typed.rpartition("/")
    try:
        entries = sorted(
            os.scandir(locate(folder + slash or ".", workspace.folder)), key=lambda e: e.name
        )
    except OSError:
        return
    for entry in entries:
        if start.startswith(".") or not entry.name.startswith("."):
            path = folder + slash + entry.name + ("/" if entry.is_dir() else "")
            needs_quotes = is_quoted or re.search(r"[\s;#]|^[('\"]", path)
            text = written_text(path)[: -1 if entry.is_dir() else None] if needs_quotes else path
            yield path, text, "folder" if entry.is_dir() else "file"
