"""Applies a model to new rows, and says which of them it cannot speak for."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.replay import replay
from modeldsl.data.steps import Fill, Step
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.formula.coding import numbers_of
from modeldsl.formula.design import Values
from modeldsl.formula.rows import check_finite, required_columns
from modeldsl.models.model import Model
from modeldsl.models.summaries import critical_value, require_inference


@dataclass(frozen=True, eq=False)
class Prediction:
    model: Model
    data: Dataset  # the rows, with the model's columns
    known: Mask  # those that get a prediction
    design: Floats  # of the known rows
    predictor: Floats  # NaN for the others

    @property
    def values(self) -> Floats:
        return self.model.family.mean(self.predictor)

    def interval(self, kind: str, level: float) -> tuple[Floats, Floats]:
        model = self.model
        require_inference(model, "An interval")
        if kind == "prediction" and not model.family.is_linear:
            raise ScriptError(
                f"A prediction interval does not apply to a {model.family.kind} model.",
                "`interval confidence` gives the range for the expected value.",
            )
        reach = np.full(len(self.known), np.nan)
        variance = (model.fit.spread(self.design) + (kind == "prediction")) * model.fit.dispersion
        reach[self.known] = critical_value(model, level) * np.sqrt(variance)
        return model.family.mean(self.predictor - reach), model.family.mean(self.predictor + reach)


def predict(model: Model, new: Dataset, notes: Notes, typed: bool = False) -> Prediction:
    data = replay(model.data, model.formula.predictors, new, notes, typed)
    reasons = Notes()
    prediction = predict_prepared(model, data, reasons)
    if not prediction.known.any():
        why = " ".join(reason.text for reason in reasons)
        raise ScriptError(
            why + (" That leaves no row." if len(data) > 1 else ""), _levels_hint(model, why)
        )
    notes += [reason for reason in reasons if reason not in notes]
    _warn_of_broken_aliasing(prediction, notes)
    return prediction


def predict_prepared(model: Model, data: Dataset, notes: Notes) -> Prediction:
    """For data that already has the model's columns, with their types."""
    design, formula = model.frame.design, model.formula
    parts = [*(factor.values for factor in formula.factors), *formula.offsets]
    known = data.complete(required_columns(parts))
    values, offset = design.values(data, known), design.offset(data, known)
    evaluated = [
        *values.values(),
        *(design.evaluate(part, data, known) for part in formula.offsets),
    ]
    for part, column in zip(parts, evaluated):
        check_finite(part, column, known, data)
        if not column.is_full:
            known = known & ~column.missing
    for name in formula.predictors if not known.all() else ():
        if (gaps := data.columns[name].missing & ~known).any():
            notes.warn(f"No prediction for {phrasing.rows(data.rows[gaps])}: `{name}` is missing.")
    known = _seen_in_training(model, data, values, known, notes)
    if not known.all():
        values = {factor: column.take(known) for factor, column in values.items()}
    predictor, matrix = np.full(len(data), np.nan), np.zeros((0, design.width))
    if known.any():
        matrix = design.matrix(values, int(known.sum()))
        predictor[known] = model.fit.predict(matrix, None if offset is None else offset[known])
    return Prediction(model, data, known, matrix, predictor)


def _seen_in_training(
    model: Model, data: Dataset, values: Values, known: Mask, notes: Notes
) -> Mask:
    design, seen = model.frame.design, model.frame.seen_cells
    for term, cells in design.cells(values).items():
        if len(unseen := np.flatnonzero(known & ~np.isin(cells, seen[term]))):
            named = dict.fromkeys(design.describe_cell(term, values, row) for row in unseen[:1000])
            notes.warn(
                f"No prediction for {phrasing.rows(data.rows[unseen])}: the model never saw "
                f"{phrasing.listing(named, 5, 'or')}."
            )
            known = known.copy()
            known[unseen] = False
    return known


def _levels_hint(model: Model, reason: str) -> str:
    design = model.frame.design
    categories = {c.factor: c for term in model.formula.terms for c in design.categories(term)}
    known = [
        f"{factor} can be {phrasing.listing(coding.levels, 12, 'or')}"
        for factor, coding in categories.items()
        if f"{factor} = " in reason
    ]
    if len(known) > 1:
        return (
            "No training row had that combination. A model without the interaction can predict it."
        )
    return (
        f"In training, {known[0]}."
        if known
        else "Fill the gaps, or use a model without that column."
    )


def _warn_of_broken_aliasing(prediction: Prediction, notes: Notes) -> None:
    """A column that was redundant in training may not be so in the new rows."""
    model = prediction.model
    if not model.fit.aliasing:
        return
    broken = model.fit.aliasing.broken(prediction.design - model.fit.shift[:-1])
    if broken.any():
        names = itertools.compress(model.frame.design.names, broken.sum(axis=0))
        rows = prediction.data.rows[prediction.known][broken.any(axis=1)]
        notes.warn(
            f"The predictions for {phrasing.rows(rows)} ignore {phrasing.listing(names)}, which "
            "the other columns determined in training but do not here."
        )


def warn_of_extrapolation(prediction: Prediction, notes: Notes) -> None:
    model, data, beyond = prediction.model, prediction.data, []
    factors = (factor.values for factor in model.formula.factors)
    for name in dict.fromkeys(name for part in factors for name in inputs_of(part)):
        trained = model.frame.rows.columns[name]
        if trained.kind == "category" or trained.missing.all():
            continue
        seen, new = numbers_of(trained), numbers_of(data.columns[name])
        low, high = int(np.nanargmin(seen)), int(np.nanargmax(seen))
        if (outside := prediction.known & ((new < seen[low]) | (new > seen[high]))).any():
            span = f"{trained.shown_at(low)} to {trained.shown_at(high)}"
            beyond.append(f"`{name}` is outside {span} in {phrasing.rows(data.rows[outside])}")
    if beyond:
        notes.warn(f"Extrapolation past the training range: {'; '.join(beyond)}.")


def observed(model: Model, new: Dataset, known: Mask, notes: Notes) -> Floats:
    """The response in new data, for the known rows; NaN elsewhere."""
    expression = model.formula.response
    # A mean may stand in for a predictor, but a score against an invented response means nothing.
    real = tuple(step for step in model.data.steps if not _invents(step))
    data = replay(replace(model.data, steps=real), inputs_of(expression), new, notes)
    for step in filter(_invents, new.steps_behind(inputs_of(expression))):
        notes.say(f"In {new.name}, whatever `{step}` put in is scored as if it were observed.")
    values = model.frame.design.evaluate(expression, data, known)
    check_finite(expression, values, known, data)
    y = np.full(len(data), np.nan)
    # Any share is a fair thing to score against, whatever its number of trials.
    trials = None if model.frame.weights is None else np.full(int(known.sum()), 2.0**60)
    y[known] = model.response.read(values.take(known), data.rows[known], trials)
    if (gaps := known & np.isnan(y)).any():
        notes.warn(
            f"Not scored: {phrasing.rows(data.rows[gaps])}, where `{model.response.name}` is "
            "missing."
        )
    return y


def _invents(step: Step) -> bool:
    return isinstance(step, Fill) and step.learnt_from_rows
