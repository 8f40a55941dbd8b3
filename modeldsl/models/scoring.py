"""Scores a model's predictions against what was observed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.data.replay import digest_of
from modeldsl.estimators.fit import Estimates
from modeldsl.families.binomial import Binomial
from modeldsl.families.family import Family
from modeldsl.models.building import null_model
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.prediction import observed, predict, weights_in
from modeldsl.models.predictor import Predictor
from modeldsl.models.response import Response
from modeldsl.models.stored_model import StoredModel
from modeldsl.syntax.expression_nodes import Word

_SAMPLED_ROWS = 100


class Scoring(NamedTuple):
    """How predictions are to be scored."""

    weighted: bool = False
    threshold: float = 0.5
    commonest: bool = False  # an unseen level is read as training's commonest

    def counts_weights(self, family: Family) -> bool:
        return self.weighted or family.weights_are_trials

    def of_own_rows(self, frame: ModelFrame, predictor: Floats, y: Floats | None = None) -> Scored:
        weights = frame.weights if self.counts_weights(frame.family) else None
        y = frame.y if y is None else y
        return Scored(y, predictor, frame.family, weights, threshold=self.threshold)


def metrics_for(family: Family, asked: Sequence[Word] = ()) -> list[str]:
    fitting = [name for name in METRICS if name in family.metrics + family.other_metrics]
    for word in asked:
        if word.text.lower() not in fitting:
            is_of_outcomes = family.is_default and word.text.lower() in Binomial.metrics
            raise ScriptError(
                f"`{word.text}` does not apply to {family.a_model}.",
                f"The metrics for it are {phrasing.listing(fitting)}."
                + " A response of 0 and 1 needs `family binomial`." * is_of_outcomes,
                word.span,
            )
    return list(dict.fromkeys(word.text.lower() for word in asked) or family.metrics)


def measured(scored: Scored, metrics: Sequence[str], notes: Notes | None = None) -> dict[str, Any]:
    row: dict[str, Any] = {"n": len(scored)}
    if scored.weights is not None:
        row |= (
            {"trials": scored.weights.sum()}
            if scored.family.weights_are_trials
            else {"weighted": True}
        )
    row |= {name: float(METRICS[name].measure(scored)) for name in metrics}
    for name in metrics if notes is not None else ():
        assert notes is not None
        if np.isnan(row[name]) and METRICS[name].undefined:
            notes.say(f"{METRICS[name].label} has no value here: {METRICS[name].undefined}.")
    if notes is not None and row.get("r2", 0) < 0:
        notes.say(
            "R² is below 0 because the predictions miss by more than the mean of the scored rows "
            "would, as they can when a model overfits, or the rows are unlike its own."
        )
    return row


def on_original_scale(response: Response, scored: Scored) -> Scored:
    undo = response.original
    return replace(scored, y=undo(scored.y), predictor=undo(scored.predictor))


def before_recoding(
    model: FittedModel, data: Dataset, relatives: Iterable[Dataset], notes: Notes
) -> Dataset:
    """The data without the recodings that the model's own rows have had since it was fitted.

    After `fit y ~ x; let x = log(x)`, scoring the model means scoring it on the x that it knows.
    """
    if not isinstance(model, Model):  # nothing has been done to its rows in this session
        return data
    since = {
        s.identity
        for d in relatives
        if d.shared_rows(model.data).any()
        for s in d.steps
        if s.recodes
    }
    since -= {step.identity for step in model.data.every_step}
    later = [step for step in data.steps if step.identity in since]
    if undone := [f"`{step}`" for step in later if step.target in model.formula.columns]:
        notes.say(
            f"{model.name} is scored without {phrasing.listing(undone, 3)}, which came later."
        )
    return replace(data, steps=tuple(step for step in data.steps if step not in later))


def against(model: Predictor, data: Dataset, how: Scoring, notes: Notes) -> tuple[Scored, Mask]:
    """The rows that have both a prediction and an observed value, and which those are."""
    prediction = predict(model, data, notes, commonest=how.commonest)
    y, rows = observed(model, data, prediction.known, notes)
    scored = Scored(y, prediction.predictor[rows], model.response.family, threshold=how.threshold)
    if model.weights and how.counts_weights(model.family):
        weights = _weights(model, data, y, how, notes)[rows]
        if (gaps := np.isnan(weights)).any():
            notes.warn(f"Not scored: {phrasing.rows(data.rows[rows][gaps])}, which have no weight.")
        scored, rows[rows] = replace(scored, weights=weights).take(weights > 0), weights > 0
    if not rows.any():
        raise ScriptError(
            f"No row of {data.name} has both a prediction and a value of `{model.response.name}`.",
            "To predict without scoring, use `predict`.",
        )
    return scored, rows


def _weights(model: Predictor, data: Dataset, y: Floats, how: Scoring, notes: Notes) -> Floats:
    try:
        return weights_in(model, data, notes, "These metrics need")
    except ScriptError:
        is_absent = not find_column(model.weights_column or "", data.columns)
        if how.weighted or not is_absent or not np.isin(y, (0, 1)).all():
            raise
        notes.say(f"{data.name} has no `{model.weights_column}`, so each row is one trial.")
        return np.ones(len(data))


def baseline_of(model: FittedModel) -> Estimates:
    """Those of the intercept-only model of its rows."""
    if isinstance(model, StoredModel):
        return model.baseline
    assert isinstance(model, Model)
    return null_model(model).estimates


def baseline_predictor(model: FittedModel, data: Dataset) -> Floats:
    """What the intercept-only model gives these rows, with the model's offset."""
    predictor, offset = model.predictor, None
    if model.formula.offsets:
        offset = predictor.design.offset(predictor.inputs.apply(data, Notes()))
    return baseline_of(model).predict(np.ones((len(data), 1)), offset)


def row_samples(model: Model) -> dict[str, Positions]:
    """For each table that it learnt from, the numbers of a few of those rows, evenly spread."""
    seen: dict[str, Positions] = {}
    for recipe in model.recipe.lineage():
        for origin, rows in recipe.scope.data.provenance():
            rows = rows[recipe.scope.used & (rows > 0)]
            seen[digest_of(origin)] = np.union1d(seen.get(digest_of(origin), rows), rows)
    return {origin: rows[:: len(rows) // _SAMPLED_ROWS + 1] for origin, rows in seen.items()}


def warn_if_seen(model: FittedModel, data: Dataset, rows: Mask, notes: Notes) -> None:
    if isinstance(model, StoredModel):
        samples = ((model.row_samples.get(digest_of(o), ()), n) for o, n in data.provenance())
        if any(np.isin(sample, numbers[rows]).any() for sample, numbers in samples):
            notes.warn(
                f"{model.name} was trained on rows that are scored here, so its score flatters "
                "it. Test it on new rows."
            )
        return
    assert isinstance(model, Model)
    if not (seen := int((model.recipe.has_seen(data) & rows).sum())):
        return
    if model.recipe.validation and not (data.shared_rows(model.data) & rows).any():
        notes.warn(
            f"{seen:,} of these {int(rows.sum()):,} rows helped to choose {model.name}, so its "
            "score flatters it. To test it, keep other rows aside, or use `crossvalidate`."
        )
        return
    act = "searching" if model.recipe.parents else "fitting"
    who = f"{model.name}, or the search behind it," if model.recipe.parents else model.name
    how = "trained or chosen" if any(r.validation for r in model.recipe.lineage()) else "trained"
    notes.warn(
        f"{who} was {how} on {seen:,} of these {int(rows.sum()):,} rows, so its score flatters "
        f"it. To test on new rows, `split` before {act}."
    )


def note_weights(model: Predictor, how: Scoring, notes: Notes) -> None:
    if (weights := model.weights_column) and model.family.weights_are_trials:
        notes.say(f"Each row counts as its `{weights}` trials.")
    elif weights and how.weighted:
        notes.say(f"The metrics are weighted by `{weights}`.")
    elif weights:
        notes.say(
            "The model is weighted, but these metrics count every row equally, unless you "
            "add `weighted`."
        )


def note_scales(model: Predictor, how: Scoring, notes: Notes) -> None:
    note_weights(model, how, notes)
    if model.response.transform:
        notes.say(
            f"The metrics are on the scale of {model.response.name}. Transformed back, a "
            f"prediction is a median of {model.response.original_name}, not a mean."
        )
