"""The faults of a script that show without reading any data.

The session checks each statement just before it runs, and `--check` checks them all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from pathlib import PurePath

from modeldsl import phrasing
from modeldsl.data.examples import EXAMPLES
from modeldsl.errors import ScriptError
from modeldsl.expressions.validation import check_expression
from modeldsl.formula.validation import check_terms
from modeldsl.stats.criteria import CRITERIA, DEFAULT_CRITERION
from modeldsl.stats.metrics import METRICS
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax import nodes
from modeldsl.syntax.parser import parse_leniently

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
        _check_search(statement)
    if isinstance(statement, nodes.ScoresModel):
        for word in split_names(statement)[1]:
            _check_known(word, METRICS, "metric", "metrics")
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
            meant = phrasing.exact(value) if 1 < value < 100 else "20"
            raise ScriptError(
                f"`{word}` takes a share between 0 and 1.",
                f"Write it as {meant}% or {phrasing.number(float(meant) / 100)}.",
                number.span,
            )
    elif value == 0 and clause != "strength":
        raise ScriptError(f"`{word}` takes a number above 0.", "Give a larger one.", number.span)


def _check_known(word: ex.Word, names: Collection[str], kind: str, kinds: str) -> None:
    if word.text.lower().replace("-", "_") not in names:
        hint = phrasing.suggestion(word.text, names, kinds)
        raise ScriptError(f"There is no {kind} called `{word.text}`.", hint, word.span)


def split_names(statement: nodes.ScoresModel) -> tuple[ex.Word | None, tuple[ex.Word, ...]]:
    """The model, if one is named, and the metrics."""
    names = statement.names
    has_model = names and names[0].text.lower() not in METRICS
    return (names[0], names[1:]) if has_model else (None, names)


def criterion_of(statement: nodes.Searches) -> str:
    return statement.criterion.text.lower() if statement.criterion else DEFAULT_CRITERION


def _refuse(statement: nodes.Statement, clause: str, message: str, hint: str) -> None:
    """Fail if the clause is present."""
    if value := getattr(statement, clause, None):
        raise ScriptError(message, hint, getattr(value, "span", None) or statement.span)


def _check_model(statement: nodes.MakesModel) -> None:
    check_terms(statement.formula.terms)
    if (name := statement.alias) and name.text.lower() in {*METRICS, *_CLAUSES_AFTER_A_MODEL}:
        kind = "a metric" if name.text.lower() in METRICS else "a clause"
        hint = f"Choose another name, such as `{name.text}_model`."
        raise ScriptError(
            f"`{name.text}` cannot name a model: it would read as {kind}.", hint, name.span
        )


def check_criterion_applies(statement: nodes.Searches, kind: str) -> None:
    if CRITERIA[by := criterion_of(statement)].linear_only:
        fitting = [name for name, criterion in CRITERIA.items() if not criterion.linear_only]
        hint = f"The criteria for it are {phrasing.listing(fitting)}."
        _refuse(statement, "criterion", f"`{by}` does not apply to a {kind} model.", hint)


def _check_search(statement: nodes.Searches) -> None:
    if statement.criterion:
        _check_known(statement.criterion, CRITERIA, "criterion", "criteria")
    by = criterion_of(statement)
    for terms in (statement.keep, getattr(statement, "start_from", None)):
        if terms:
            check_terms(terms)
    if statement.family and statement.family.text != "gaussian":
        check_criterion_applies(statement, statement.family.text)
    for clause, owner in {"folds": "cv", "seed": "cv", "enter": "p", "remove": "p"}.items():
        if by != owner:
            _refuse(statement, clause, f"`{clause}` belongs to `by {owner}`.", f"Add `by {owner}`.")
    if by == "p":
        message = "p-values judge moves, not models, so they cannot pick the best model."
        if isinstance(statement, nodes.Subsets):
            _refuse(statement, "criterion", message, "Use `step` for p, or aic, bic or cv here.")
        _refuse(statement, "each_size", message, "With `each size`, use aic, bic or cv.")
    if statement.each_size:
        _refuse(statement, "top", "`top` and `each size` do not go together.", "Keep one of them.")
    if isinstance(statement, nodes.Step) and statement.direction.text == "both":
        hint = "Use `step forward` or `step backward`, or `subsets ... each size`."
        _refuse(statement, "each_size", "`each size` needs a search in one direction.", hint)
        enter, remove = thresholds_of(statement)
        if enter > remove:
            message = f"`enter` ({enter:g}) is above `remove` ({remove:g}), so a term could go in and out for ever."
            _refuse(statement, "remove", message, "Make `remove` at least as large as `enter`.")


def thresholds_of(statement: nodes.Step) -> tuple[float, float]:
    enter = statement.enter.value if statement.enter else 0.05
    return enter, statement.remove.value if statement.remove else max(0.10, enter)


def _check_particulars(statement: nodes.Statement) -> None:
    match statement:
        case nodes.LoadExample():
            _check_known(statement.example, EXAMPLES, "example", "examples")
        case nodes.Load():
            if statement.decimal and statement.decimal.text not in (".", ","):
                _refuse(
                    statement,
                    "decimal",
                    "The decimal mark is a point or a comma.",
                    'Write `decimal ","`.',
                )
            if (mark := separator_of(statement)) is not None and (len(mark) != 1 or mark in '"\0'):
                hint = 'Write one character in quotes, such as ";", or `tab` or `space`.'
                _refuse(statement, "separator", "That is not a separator.", hint)
        case nodes.Factor() if statement.levels:
            hint = "The first of the listed levels is the baseline."
            _refuse(statement, "baseline", "`levels` and `baseline` do not go together.", hint)
        case nodes.Split() if statement.where:
            for clause in ("seed", "stratify"):
                _refuse(statement, clause, f"`{clause}` is for a random split.", "Leave it out.")
        case nodes.Penalize():
            if statement.penalty.text != "elasticnet":
                _refuse(statement, "mix", "`mix` belongs to `elasticnet`.", "Use `elasticnet`.")
        case nodes.Predict() if bool(statement.on) == bool(statement.at):
            raise ScriptError(
                "`predict` needs either `on` or `at`.",
                "Write `predict on new.csv`, or `predict at x = 5`. For the training rows, use `residuals`.",
                statement.span,
            )
        case nodes.Anova() if len(statement.models) > 1:
            _refuse(statement, "type", "`type` is for the terms of one model.", "Leave it out.")
        case nodes.Plot() if statement.to:
            _check_format(statement.to, FIGURE_FORMATS, "a figure")
        case nodes.Save() if not (statement.table and statement.table.means("script")):
            _check_format(statement.to, TABLE_FORMATS, "a table")


def separator_of(statement: nodes.Load) -> str | None:
    mark = statement.separator and statement.separator.text
    words = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    return mark and words.get(mark.lower(), mark)


def _check_format(path: ex.Word, formats: tuple[str, ...], what: str) -> None:
    suffix = PurePath(path.text).suffix.lower()
    if suffix not in formats:
        hint = f"End the name with {phrasing.listing(formats, last='or')}."
        if suffix in FIGURE_FORMATS:
            hint = f"For a figure, write `plot to {path.text}`."
        raise ScriptError(f"{path.text} does not name a format for {what}.", hint, path.span)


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
