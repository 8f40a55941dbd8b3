"""Scores a model's predictions against what was observed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.models.prediction import observed, predict
from modeldsl.syntax.expression_nodes import Word


def metrics_for(model: Model, asked: Sequence[Word] = ()) -> list[str]:
    fitting = [name for name, metric in METRICS.items() if model.family.name in metric.families]
    for word in asked:
        if word.text.lower() not in fitting:
            raise ScriptError(
                f"`{word.text}` does not apply to a {model.family.kind} model.",
                f"The metrics for it are {phrasing.listing(fitting)}.",
                word.span,
            )
    chosen = dict.fromkeys(word.text.lower() for word in asked)
    return list(chosen) or [name for name in fitting if METRICS[name].is_default]


def measured(scored: Scored, metrics: Sequence[str], notes: Notes | None = None) -> dict[str, Any]:
    row = {name: float(METRICS[name].measure(scored)) for name in metrics}
    for name in metrics:
        if notes is not None and np.isnan(row[name]) and METRICS[name].undefined:
            notes.say(f"{METRICS[name].label} has no value here: {METRICS[name].undefined}.")
    return {"n": len(scored.y), **row}


def on_original_scale(model: Model, scored: Scored) -> Scored:
    undo = model.response.original
    return replace(scored, y=undo(scored.y), predictor=undo(scored.predictor))


def before_recoding(
    model: Model, data: Dataset, relatives: Iterable[Dataset], notes: Notes
) -> Dataset:
    """The data without the recodings that the model's own rows have had since it was fitted.

    After `fit y ~ x; let x = log(x)`, scoring the model means scoring it on the x that it knows.
    """
    since = {
        s.identity
        for d in relatives
        if d.shared_rows(model.frame.rows).any()
        for s in d.steps
        if s.recodes
    }
    since -= {step.identity for step in model.data.steps}
    later = [step for step in data.steps if step.identity in since]
    if undone := [f"`{step}`" for step in later if step.target in model.formula.columns]:
        notes.say(
            f"{model.name} is scored without {phrasing.listing(undone, 3)}, which came later."
        )
    return replace(data, steps=tuple(step for step in data.steps if step not in later))


def against(model: Model, data: Dataset, notes: Notes) -> tuple[Floats, Floats]:
    """Each row's observed value and linear predictor; NaN where either is lacking."""
    prediction = predict(model, data, notes)
    y = observed(model, data, prediction.known, notes)
    if np.isnan(y).all():
        raise ScriptError(
            f"No row of {data.name} has both a prediction and a value of `{model.response.name}`.",
            "To predict without scoring, use `predict`.",
        )
    if seen := int((data.shared_rows(model.frame.rows) & ~np.isnan(y)).sum()):
        notes.warn(
            f"{model.name} was trained on {seen:,} of these {int((~np.isnan(y)).sum()):,} rows, so "
            "its score flatters it. To test on new rows, `split` before fitting."
        )
    return y, prediction.predictor


def note_scales(model: Model, notes: Notes) -> None:
    if model.frame.weights is not None:
        notes.say("The model is weighted, but these metrics count every row equally.")
    if model.response.transform:
        notes.say(
            f"The metrics are on the scale of {model.response.name}. Transformed back, a "
            f"prediction is a median of {model.response.original_name}, not a mean."
        )
