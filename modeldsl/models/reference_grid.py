"""Made-up rows to predict at: those typed after `at`, and typical ones."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import column_suggestion, find_column
from modeldsl.expressions.coercion import parse_date
from modeldsl.models.model import Model
from modeldsl.models.prediction import Prediction, predict_prepared
from modeldsl.models.predictor import Predictor
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.nodes import Setting

MAX_COMBINATIONS = 1_000_000


def typed_rows(model: Predictor, settings: Sequence[Setting]) -> Dataset:
    """Every combination of the values, the last column changing fastest."""
    preparations = [each for each in (model.weights, model.inputs) if each]
    patterns: dict[str, Column | None] = dict.fromkeys(model.inputs.column_names)
    patterns |= {step.target: None for each in preparations for step in each.steps}
    for each in preparations:
        patterns |= {**each.patterns, **each.raw}
    given: dict[str, Column] = {}
    for setting in settings:
        word = setting.column
        if (name := find_column(word.text, patterns, word.span)) is None:
            hint = column_suggestion(word.text, model.formula.predictors or patterns)
            raise ScriptError(f"The model's data has no column `{word.text}`.", hint, word.span)
        if name in given:
            hint = f"For several values, write `{word.text} = (a, b)`."
            raise ScriptError(f"`{name}` is given twice.", hint, word.span)
        given[name] = _typed_column(name, setting.values, patterns[name])
    sizes = [len(column) for column in given.values()]
    if math.prod(sizes) > MAX_COMBINATIONS:
        raise ScriptError(
            f"These values make more than {MAX_COMBINATIONS:,} combinations, which is the limit.",
            "Give fewer values.",
        )
    places = np.unravel_index(
        np.arange(math.prod(sizes)), [size for size in sizes if size > 1] or [1]
    )
    varying = iter(places)
    columns = {
        name: column.take(next(varying) if len(column) > 1 else np.zeros_like(places[0]))
        for name, column in given.items()
    }
    return Dataset.of("the values after `at`", columns, math.prod(sizes))


def _typed_column(name: str, words: Sequence[Word], pattern: Column | None) -> Column:
    numbers = [typed_number(word.text) for word in words]
    guess = "category" if np.isnan(numbers).any() else "number"
    kind = guess if pattern is None else pattern.kind
    if kind == "category":
        return Column.of_text(np.arange(len(words)), [word.text for word in words])
    values = numbers if kind == "number" else [parse_date(word.text) for word in words]
    for word, value in zip(words, values):
        if value is None or np.isnan(value):
            example = "20" if kind == "number" else "2024-03-01"
            raise ScriptError(
                f"`{name}` is a {kind}, and {phrasing.quoted(word.text)} is not.",
                f"Write it like {example}.",
                word.span,
            )
    return Column(np.array(values))


def typed_number(text: str) -> float:
    return as_float(text[:-1]) / 100 if text.endswith("%") else as_float(text)


def predict_typical(model: Model, varied: Mapping[str, Column]) -> Prediction:
    """Predictions with the other columns at typical values, but for those made from varied ones."""
    length, data = max(map(len, varied.values())), model.data

    @cache
    def column(name: str) -> Column:
        if name not in varied and data.depends_on(name, varied) and (step := data.definition(name)):
            return step.make(
                {each: column(each) for each in step.inputs}, np.arange(length), Notes()
            )
        values = varied[name] if name in varied else model.frame.column(name).typical
        return values.take(np.arange(length) % len(values))

    columns = {name: column(name) for name in model.predictor.formula.predictors}
    return predict_prepared(model.predictor, Dataset.of("typical rows", columns, length), Notes())
