"""Binds a whole script without running it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from modeldsl.binding.binder import bind, typed
from modeldsl.binding.names import Names
from modeldsl.binding.request import REQUESTS, Request, text
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.syntax.nodes import Statement
from modeldsl.syntax.parser import parse_leniently


def check_script(
    script: str, params: Mapping[str, str] | None = None, folder: Path | None = None
) -> list[ScriptError]:
    """Every error that shows without data."""
    errors: list[ScriptError] = []
    names, parsed = Names(overrides=dict(params or {}), folder=folder), parse_leniently(script)
    for statement in parsed:
        if isinstance(statement, ScriptError):
            errors.append(statement)
            names.is_partial = True
            continue
        try:
            request = bind(statement, names)
            request.declare(names)
            if statement.rule == "quit":
                break
        except ScriptError as error:
            errors.append(error)
            _declare_anyway(statement, names)
    try:
        check_declared(names.overrides, [item for item in parsed if isinstance(item, Statement)])
    except ScriptError as error:
        errors.append(error)
    return errors


def _declare_anyway(statement: Statement, names: Names) -> None:
    """So that one error does not bring others after it."""
    try:
        typed(statement, names).declare(names)
    except ScriptError:
        names.is_partial |= REQUESTS[statement.rule].declare is not Request.declare


def check_declared(overridden: Collection[str], statements: Iterable[Statement]) -> None:
    declarations = (statement.clauses[0] for statement in statements if statement.rule == "param")
    declared = [text(clause) for clause in declarations if "$" not in clause.span.text]
    for name in overridden:
        if name not in declared:
            hint = phrasing.suggestion(name, declared, "parameters")
            hint = hint if declared else f"Declare it in the script: `param {name} = ...`."
            raise ScriptError(f"The script has no parameter called `{name}`.", hint)
