"""What could be typed at the cursor. The grammar says what fits, and the workspace which ones."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from modeldsl.commands.help import catalogue
from modeldsl.commands.registry import Help
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.data.names import folded
from modeldsl.families import FAMILIES
from modeldsl.families.links import LINKS
from modeldsl.frontends.prompt.clause_summaries import CLAUSES
from modeldsl.io.loading import locate
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.metrics import METRICS
from modeldsl.syntax.parser import Opening, is_unfinished, opening
from modeldsl.syntax.printing import written_name, written_text

_MOST = 200
_MOST_LINES = 100  # of one statement
_MAKERS = ("fit", "step", "subsets", "lasso", "ridge", "elasticnet")
_FOLLOWERS = {"folds": ["loo"], "from": ["full"]}  # the grammar takes these for columns
_WORD = re.compile(r"(?:`[^`]*|[\w.]*)$")
_BARE = re.compile(r"""[^\s,;#()"'=]*$""")
_OPEN_QUOTE = re.compile(r"""(?:[^"'`#]|"[^"]*"|'[^']*'|`[^`]*`)*+(["'].*)""")

Option = tuple[str, str, str]  # the name to match, the text to insert, and a line about it


class Suggestion(NamedTuple):
    text: str
    about: str
    replaces: int  # characters before the cursor


def suggestions(text: str, workspace: Workspace) -> list[Suggestion]:
    """A fault on an earlier line is no obstacle, even one that leaves a statement open."""
    starts = dict.fromkeys([last_statement(text), text.rpartition("\n")[2]])
    return next(filter(None, (_suggestions(start, workspace) for start in starts)), [])


def last_statement(text: str) -> str:
    """The last line, with the earlier ones that it continues."""
    *earlier, last = text.split("\n")
    unfinished = ""
    for line in earlier[-_MOST_LINES:]:
        starts = dict.fromkeys([unfinished + line, line])
        unfinished = next((f"{start}\n" for start in starts if is_unfinished(start)), "")
    return unfinished + last


def _suggestions(text: str, workspace: Workspace) -> list[Suggestion]:
    line = text.rpartition("\n")[2]
    quote = _OPEN_QUOTE.fullmatch(line)
    if not quote and "#" in re.sub(r"""("[^"]*"|'[^']*'|`[^`]*`?)""", "", line):
        return []
    found: list[Suggestion] = []
    bare = quote[1] if quote else _ending(_BARE, line)
    place = opening(text[: len(text) - len(bare)])
    found += _matching(bare, _values(place, bare, workspace))
    is_inside_a_value = (
        bool(bare) and not _WORD.fullmatch(bare) and place.roles & {"PATH", "DATA", "VALUE"}
    )
    if not quote and not is_inside_a_value:
        word = _ending(_WORD, line if line.count("`") % 2 else line.rpartition("`")[2])
        place = place if word == bare else opening(text[: len(text) - len(word)])
        found += _matching(word, _words(place, workspace))
    return list(dict.fromkeys(found))


def _ending(pattern: re.Pattern[str], line: str) -> str:
    found = pattern.search(line[-500:])
    return found[0] if found else ""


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
    topics = catalogue()
    yield from _names(place, workspace)
    yield from _choices(place, workspace, topics)
    for word in [*place.keywords, *_FOLLOWERS.get(place.words[-1] if place.words else "", [])]:
        if place.words:
            yield word, word, CLAUSES.get(f"{place.words[0]} {word}") or CLAUSES.get(word, "")
        else:
            yield word, word, topics["statements"][word].summary
    if "DOT" in place.roles:
        yield from ((name, f"{name}(", f.summary) for name, f in topics["functions"].items())


def _model_meant(place: Opening, workspace: Workspace) -> FittedModel | None:
    named = (workspace.all_models.get(text) for _, text in place.before[1:])
    return next(filter(None, named), workspace.chosen_model)


def _names(place: Opening, workspace: Workspace) -> Iterator[Option]:
    """The user's own columns, models and data sets."""
    roles, model = place.roles, _model_meant(place, workspace)
    statement = place.words[0] if place.words else ""
    columns = workspace.current_data.columns if workspace.current_data else {}
    if statement == "predict" and model:
        inputs = model.predictor.inputs
        columns = {**inputs.raw, **inputs.patterns}
    about: list[tuple[str, str]] = []
    if "COLUMN" in roles:
        about += [(name, column.kind) for name, column in columns.items()]
    starts_formula = "DOT" in roles and statement in _MAKERS and len(place.before) < 3
    if starts_formula or roles & {"MODEL", "MODEL_OR_METRIC", "DATA_OR_MODEL", "TABLE"}:
        about += [(name, str(each.formula)) for name, each in workspace.all_models.items()]
    if roles & {"DATA", "DATA_OR_MODEL"}:
        about += [(name, phrasing.count(len(d), "row")) for name, d in workspace.datasets.items()]
    return ((name, written_name(name), line) for name, line in about)


def _choices(
    place: Opening, workspace: Workspace, topics: Mapping[str, Mapping[str, Help]]
) -> Iterator[Option]:
    """The language's own metrics, criteria, examples, tables and topics."""
    model, last = _model_meant(place, workspace), workspace.last
    lines = {kind: {n: each.summary for n, each in of.items()} for kind, of in topics.items()}
    fitting = model.family.metrics + model.family.other_metrics if model else METRICS
    family = next((FAMILIES[word] for word in place.words if word in FAMILIES), None)
    tables = dict.fromkeys(last.tables if last else (), "a table of the last result")
    by_role = {
        "MODEL_OR_METRIC": [{name: lines["metrics"][name] for name in fitting}],
        "CRITERION": [
            {n: lines["criteria"][n] for n in family.criteria} if family else lines["criteria"]
        ],
        "FAMILY": [lines["families"]],
        "LINK": [{link.name: "a link" for link in (family.links if family else LINKS.values())}],
        "TABLE": [tables | {"data": "the current data", "script": "the statements so far"}],
        "EXAMPLE": [lines["examples"]],
        "TOPIC": [dict.fromkeys(topics, "a list"), *lines.values()],
    }
    for role, groups in by_role.items():
        if role in place.roles:
            yield from ((name, name, line) for group in groups for name, line in group.items())


def _values(place: Opening, typed: str, workspace: Workspace) -> Iterator[Option]:
    is_quoted = typed[:1] in ("'", '"')
    if place.roles & {"PATH", "DATA"}:
        yield from _paths(typed.lstrip("\"'"), is_quoted, workspace)
        return
    words = place.words
    if words[-1:] == ["with"]:
        yield from ((name, name, "of the column") for name in ("mean", "median"))
    compares = "DOT" in place.roles and (
        words[-1:] in (["=="], ["!="]) or (is_quoted or "in" in words[-8:])
    )
    column = _last_column(place, workspace) if "VALUE" in place.roles or compares else None
    if column is not None:
        for level in column.levels or ():
            is_plain = not compares and not is_quoted and _BARE.match(level)
            yield level, level if is_plain else written_text(level), "level"


def _last_column(place: Opening, workspace: Workspace) -> Column | None:
    names = [folded(text.strip("`")) for role, text in place.before if role == "COLUMN"]
    columns = workspace.current_data.columns if workspace.current_data and names else {}
    if names and place.words[:1] == ["predict"] and (model := _model_meant(place, workspace)):
        columns = {**columns, **model.predictor.inputs.patterns, **model.predictor.inputs.raw}
    return next((column for name, column in columns.items() if folded(name) == names[-1]), None)


def _paths(typed: str, is_quoted: bool, workspace: Workspace) -> Iterator[Option]:
    folder, slash, start = typed.rpartition("/")
    try:
        entries = sorted(
            os.scandir(locate(folder + slash or ".", workspace.folder)), key=lambda e: e.name
        )
    except (OSError, ScriptError):
        return
    for entry in entries:
        if start.startswith(".") or not entry.name.startswith("."):
            is_folder = os.path.isdir(entry)  # noqa: PTH112 (the entry's own raises on a loop)
            path = folder + slash + entry.name + "/" * is_folder
            needs_quotes = is_quoted or re.search(r"[\s;#]|^[('\"]", path)
            text = written_text(path)[: -1 if is_folder else None] if needs_quotes else path
            yield path, text, "folder" if is_folder else "file"
