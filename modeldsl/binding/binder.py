"""Binds a statement to its request."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator
from functools import cache
from typing import get_type_hints

from modeldsl import binding
from modeldsl.binding.names import Names
from modeldsl.binding.parameters import substituted
from modeldsl.binding.request import REQUESTS, ClauseReader, Request
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.syntax.nodes import Clause, Contested, Statement
from modeldsl.syntax.parser import with_names

# Importing a module registers its requests.
for _module in pkgutil.iter_modules(binding.__path__):
    if _module.name.endswith("_requests"):
        importlib.import_module(f"{binding.__name__}.{_module.name}")


def bind(statement: Statement, names: Names) -> Request:
    """The first reading of the statement that makes sense."""
    errors = []
    for reading in _readings(statement, names):
        try:
            with pointing_at(statement.span):
                request = typed(reading, names)
                if request.needs_data:
                    names.need("data set")
                request.check(names)
            return request
        except ScriptError as error:
            errors.append(error)
    raise errors[0] if errors else statement.fault  # type: ignore[misc]


def _readings(statement: Statement, names: Names) -> Iterator[Statement]:
    """Defined names come before keywords. Without data, any word may turn out to be a column."""

    def is_defined(contested: Contested) -> bool:
        text = contested.word.text
        return names.is_column(text) if contested.role == "COLUMN" else text in names.kinds

    defined = list(filter(is_defined, statement.contested))
    if defined and (reading := with_names(statement, defined)):
        yield reading
    if not statement.fault or names.is_partial:
        yield statement
    columns = [word for word in statement.contested if word.role == "COLUMN"]
    if names.columns is None and columns and (reading := with_names(statement, defined + columns)):
        yield reading


def typed(statement: Statement, names: Names) -> Request:
    """The request with each clause read by itself."""
    kind = REQUESTS[statement.rule]
    clauses: dict[str, Clause] = {}
    for written in statement.clauses:
        clause = substituted(written, names)
        if before := clauses.get(clause.rule):
            if clause.rule not in ("names", "subjects"):  # a model may stand apart from the rest
                word = clause.span.text.split()[0]
                raise ScriptError(f"`{word}` is given twice.", "Keep one of them.", clause.span)
            clause = clause._replace(values=before.values + clause.values)
        clauses[clause.rule] = clause
    given = {
        rule: (clause.values[-1].span if clause.values else None) or clause.span
        for rule, clause in clauses.items()
    }
    values = {rule: _readers(statement.rule)[rule](clause) for rule, clause in clauses.items()}
    return kind(keyword=statement.keyword, given=given, **values)


@cache
def _readers(rule: str) -> dict[str, ClauseReader]:
    hints = get_type_hints(REQUESTS[rule], include_extras=True).items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}
