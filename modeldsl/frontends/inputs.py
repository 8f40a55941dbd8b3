"""The files that a script would read, known before it runs."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

from modeldsl.binding.names import Names
from modeldsl.binding.parameters import substituted
from modeldsl.binding.request import text
from modeldsl.core.errors import ScriptError
from modeldsl.io.loading import files_of
from modeldsl.io.writing import real
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.nodes import Clause
from modeldsl.syntax.parser import parse


def named_paths(script: str, params: Mapping[str, str]) -> list[str]:
    """Each path to read, with its parameters filled in. Raises if the script does not parse."""
    paths: list[str] = []
    names = Names()
    for statement in parse(script):
        with contextlib.suppress(ScriptError):  # the statement itself will say what is wrong
            clauses = [substituted(clause, names) for clause in statement.clauses]
            paths += [text(clause) for clause in clauses if _is_read(clause)]
            if statement.rule == "param":
                name, default = map(text, clauses)
                names.parameters[name] = Word(params.get(name, default))
    return paths


def _is_read(clause: Clause) -> bool:
    """A plain name after `on` is taken for a data set's."""
    return clause.rule == "path" or (clause.rule == "on" and not text(clause).isidentifier())


def files_now(paths: list[str], folder: Path) -> set[Path]:
    """The files that are there now for these paths."""
    files: set[Path] = set()
    for path in paths:
        with contextlib.suppress(OSError, ScriptError):
            files.update(map(real, files_of(path, folder)))
    return files
