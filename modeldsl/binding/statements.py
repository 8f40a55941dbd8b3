"""Checks one statement by itself."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import PurePath

from modeldsl.binding.refusals import check_known, refuse
from modeldsl.binding.searches import check_search
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.examples import EXAMPLES
from modeldsl.expressions.validation import check_expression
from modeldsl.formula.validation import check_terms
from modeldsl.models.metrics import METRICS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes

MAX_RESAMPLES = 100_000
FIGURE_FORMATS = (".png", ".svg", ".pdf")
TABLE_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".md", ".html", ".tex")

_WHOLE = {
    "count": (1, math.inf),
    "skip": (0, 1_000_000),
    "seed": (0, 2**32 - 1),
    "max": (0, math.inf),
    "top": (1, 1000),
    "folds": (2, math.inf),
    "resamples": (1, MAX_RESAMPLES),
    "type": (1, 2),
}
_SHARES = ("share", "level", "threshold", "enter", "remove", "mix")
_CLAUSES_AFTER_A_MODEL = {
    *("on", "at", "as", "folds", "seed", "level", "robust", "interval", "threshold", "type"),
    *("resamples", "color", "facet", "title", "to"),
}


def check(statement: nodes.Statement) -> None:
    for clause, value in vars(statement).items():
        if isinstance(value, ex.Number) and clause not in ("value", "where", "keep", "start_from"):
            _check_number(
                statement.keyword if clause in ("count", "share") else clause, clause, value
            )
    if isinstance(statement, nodes.MakesModel):
        _check_model(statement)
    if isinstance(statement, nodes.Searches):
        check_search(statement)
    if isinstance(statement, nodes.ScoresModel):
        for word in split_names(statement)[1]:
            check_known(word, METRICS, "metric", "metrics")
    for expression in _expressions(statement):
        check_expression(expression)
    _check_particulars(statement)


def _expressions(statement: nodes.Statement) -> Iterator[ex.Node]:
    match statement:
        case nodes.Let() | nodes.Filter():
            yield statement.value
        case nodes.Split() if statement.where:
            yield statement.where
        case nodes.Plot():
            yield from (*statement.pair, *statement.variables)
        case nodes.MakesModel() if statement.formula.response:
            yield statement.formula.response


def _check_number(word: str, clause: str, number: ex.Number) -> None:
    value = number.value
    if clause in _WHOLE:
        low, high = _WHOLE[clause]
        if value % 1 or not low <= value <= high:
            reach = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
            hint = f"The limit is {high:,}." if value > high else "Write it without a fraction."
            hint = hint if value >= low else f"The least is {low}."
            raise ScriptError(f"`{word}` takes a whole number {reach}.", hint, number.span)
    elif clause in _SHARES:
        if not (0 <= value <= 1 if clause in ("mix", "threshold") else 0 < value < 1):
            meant = phrasing.exact(value) if 1 < value < 100 and not value % 1 else "20"
            raise ScriptError(
                f"`{word}` takes a share between 0 and 1.",
                f"Write it as {meant}% or {phrasing.number(float(meant) / 100)}.",
                number.span,
            )
    elif value == 0 and clause != "strength":
        raise ScriptError(f"`{word}` takes a number above 0.", "Give a larger one.", number.span)


def split_names(statement: nodes.ScoresModel) -> tuple[ex.Word | None, tuple[ex.Word, ...]]:
    """The model, if one is named, and the metrics."""
    names = statement.names
    has_model = names and names[0].text.lower() not in METRICS
    return (names[0], names[1:]) if has_model else (None, names)


def _check_model(statement: nodes.MakesModel) -> None:
    check_terms(statement.formula.terms)
    if (name := statement.alias) and name.text.lower() in {*METRICS, *_CLAUSES_AFTER_A_MODEL}:
        kind = "a metric" if name.text.lower() in METRICS else "a clause"
        hint = f"Choose another name, such as `{name.text}_model`."
        raise ScriptError(
            f"`{name.text}` cannot name a model: it would read as {kind}.", hint, name.span
        )


def _check_particulars(statement: nodes.Statement) -> None:
    match statement:
        case nodes.LoadExample():
            check_known(statement.example, EXAMPLES, "example", "examples")
        case nodes.Load():
            if statement.decimal and statement.decimal.text not in (".", ","):
                refuse(
                    statement,
                    "decimal",
                    "The decimal mark is a point or a comma.",
                    'Write `decimal ","`.',
                )
            if (mark := separator_of(statement)) is not None and (len(mark) != 1 or mark in '"\0'):
                hint = 'Write one character in quotes, such as ";", or `tab` or `space`.'
                refuse(statement, "separator", "That is not a separator.", hint)
        case nodes.Factor() if statement.levels:
            hint = "The first of the listed levels is the baseline."
            refuse(statement, "baseline", "`levels` and `baseline` do not go together.", hint)
        case nodes.Split() if statement.where:
            for clause in ("seed", "stratify"):
                refuse(statement, clause, f"`{clause}` is for a random split.", "Leave it out.")
        case nodes.Penalize():
            if statement.penalty.text != "elasticnet":
                refuse(statement, "mix", "`mix` belongs to `elasticnet`.", "Use `elasticnet`.")
        case nodes.Predict() if bool(statement.on) == bool(statement.at):
            raise ScriptError(
                "`predict` needs either `on` or `at`.",
                "Write `predict on new.csv`, or `predict at x = 5`. For the training rows, use "
                "`residuals`.",
                statement.span,
            )
        case nodes.Anova() if len(statement.models) > 1:
            refuse(statement, "type", "`type` is for the terms of one model.", "Leave it out.")
        case nodes.Plot() if statement.to:
            _check_format(statement.to, FIGURE_FORMATS, "a figure")
        case nodes.Save() if not (statement.table and statement.table.means("script")):
            _check_format(statement.to, TABLE_FORMATS, "a table")


def separator_of(statement: nodes.Load) -> str | None:
    if statement.separator is None:
        return None
    words = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    return words.get(statement.separator.text.lower(), statement.separator.text)


def _check_format(path: ex.Word, formats: tuple[str, ...], what: str) -> None:
    suffix = PurePath(path.text).suffix.lower()
    if suffix not in formats:
        hint = f"End the name with {phrasing.listing(formats, last='or')}."
        if suffix in FIGURE_FORMATS:
            hint = f"For a figure, write `plot to {path.text}`."
        raise ScriptError(f"{path.text} does not name a format for {what}.", hint, path.span)
