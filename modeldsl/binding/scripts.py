"""Checks a whole script: each statement, and whether what it names exists by then."""

from __future__ import annotations

import itertools
from collections.abc import Collection

from modeldsl.binding.statements import check, split_names
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.models.metrics import METRICS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes
from modeldsl.syntax.parser import parse_leniently


def check_script(text: str) -> list[ScriptError]:
    errors: list[ScriptError] = []
    names: set[str] = set()
    has_data = False
    parsed = parse_leniently(text)
    is_sure = not any(isinstance(item, ScriptError) for item in parsed)
    for statement in parsed:
        try:
            if isinstance(statement, ScriptError):
                raise statement
            check(statement)
            if is_sure:  # a line that did not parse may have loaded or named something
                _check_order(statement, has_data, names)
        except ScriptError as error:
            error.span = error.span or getattr(statement, "span", None)
            errors.append(error)
        has_data |= isinstance(statement, nodes.Load | nodes.LoadExample)
        if isinstance(statement, nodes.MakesModel):
            names.add(model_name(statement, names))
    return errors


def model_name(statement: nodes.MakesModel, taken: Collection[str]) -> str:
    unused = (f"m{number}" for number in itertools.count(1) if f"m{number}" not in taken)
    return statement.alias.text if statement.alias else next(unused)


NO_DATA = "There is no data yet.", "Start with `load FILE`, or try `load example tips`."
NO_MODEL = "There is no model yet.", "Make one first, with `fit y ~ x` or `step`."


def _check_order(statement: nodes.Statement, has_data: bool, models: set[str]) -> None:
    free = nodes.Load | nodes.LoadExample | nodes.Help | nodes.List | nodes.Quit | nodes.Save
    if isinstance(statement, nodes.ReadsModel | nodes.ReadsModels | nodes.ScoresModel):
        if not models:
            raise ScriptError(*NO_MODEL)
        named = [getattr(statement, "model", None), *getattr(statement, "models", ())]
        named += split_names(statement)[:1] if isinstance(statement, nodes.ScoresModel) else ()
        for word in named:
            if word and word.text not in models:
                raise unknown_model(word, sorted(models), isinstance(statement, nodes.ScoresModel))
    elif not has_data and not isinstance(statement, free):
        raise ScriptError(*NO_DATA)


def unknown_model(word: ex.Word, models: list[str], or_metric: bool = False) -> ScriptError:
    choices, kind = ([*models, *METRICS], "model or metric") if or_metric else (models, "model")
    hint = phrasing.suggestion(word.text, choices, "choices" if or_metric else "models")
    return ScriptError(f"There is no {kind} called `{word.text}`.", hint, word.span)
