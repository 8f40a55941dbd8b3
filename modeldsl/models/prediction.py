"""Applies a model to new rows, and says which of them it cannot speak for."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.replay import MissingColumn
from modeldsl.data.stand_ins import outside_the_order
from modeldsl.data.steps import POOLED
from modeldsl.estimators.fit import Estimates
from modeldsl.expressions.coercion import as_numbers
from modeldsl.formula.coding import CategoryCoding, numbers_of
from modeldsl.formula.design import Values
from modeldsl.formula.rows import check_finite, required_columns
from modeldsl.formula.terms import Term
from modeldsl.inference.significance import critical_value
from modeldsl.models.model import require_errors
from modeldsl.models.predictor import Predictor
from modeldsl.syntax.expression_nodes import Name


@dataclass(frozen=True, eq=False)
class Prediction:
    model: Predictor
    data: Dataset  # the rows, with the model's columns
    known: Mask  # those that get a prediction
    design: Floats  # of the known rows
    offset: Floats | None  # theirs
    unseen: tuple[Term, ...] = ()  # the terms with a level or combination that training lacked

    def of_all(self, values: Floats) -> Floats:
        """Values of the known rows, with NaN for the others."""
        whole = np.full((len(self.known), *values.shape[1:]), np.nan)
        whole[self.known] = values
        return whole

    @property
    def predictor(self) -> Floats:
        return self.of_all(self.model.estimates.predict(self.design, self.offset))

    @property
    def values(self) -> Floats:
        return self.model.family.mean(self.predictor)

    def interval(self, level: float, scatter: Floats | float = 0) -> tuple[Floats, Floats]:
        """`scatter` is the variance of a new row about its mean, for a prediction interval."""
        estimates, family = self.model.estimates, self.model.family
        require_errors(self.model.name, estimates, "An interval")
        critical = critical_value(estimates.df, level)
        if self.predictor.ndim > 1:
            return self._of_chances(critical)
        errors = self.of_all(estimates.standard_errors(self.design - estimates.shift[:-1])[:, 0])
        reach = critical * np.sqrt(errors**2 + scatter)
        low, high = family.mean(self.predictor - reach), family.mean(self.predictor + reach)
        if family.link.slope(np.ones(1))[0] > 0:
            return low, high
        # The inverse link falls, and has no bound where η could be 0.
        return np.where(high > self.values, -np.inf, high), np.where(low < self.values, np.inf, low)

    def _of_chances(self, reach: float) -> tuple[Floats, Floats]:
        """For each level, on the scale of its log odds."""

        def log_odds(estimates: Estimates) -> Floats:
            logs = estimates.family.log_chances(estimates.predict(self.design, self.offset))
            return logs - np.log(-np.expm1(logs))

        centre, errors = log_odds(self.model.estimates), self.model.estimates.delta_method(log_odds)
        low, high = (self.of_all(1 / (1 + np.exp(-centre - s * reach * errors))) for s in (-1, 1))
        return low, high


def predict(
    model: Predictor, new: Dataset, notes: Notes, typed: bool = False, commonest: bool = False
) -> Prediction:
    """With `commonest`, a level that training never saw is read as its commonest."""
    data = model.inputs.apply(new, notes, typed, _unpooled(model))
    reasons = Notes()
    prediction = predict_prepared(model, data, reasons, commonest)
    if not prediction.known.any():
        why = " ".join(reason.text for reason in reasons)
        raise ScriptError(
            why + (" That leaves no row." if len(data) > 1 else ""), _hint(prediction)
        )
    notes += [reason for reason in reasons if reason not in notes]
    _warn_of_broken_aliasing(prediction, notes)
    return prediction


def _unpooled(model: Predictor) -> set[str]:
    """The categories that have no coefficient for pooled levels."""
    return {
        factor.values.text
        for factor, coding in model.design.codings.items()
        if isinstance(coding, CategoryCoding) and POOLED not in coding.levels
        if isinstance(factor.values, Name)
    }


def predict_prepared(
    model: Predictor, data: Dataset, notes: Notes, commonest: bool = False
) -> Prediction:
    """For data that already has the model's columns, with their types."""
    design, formula = model.design, model.formula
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
        if (lost := data.columns[name].out_of_order & ~known).any():
            why = outside_the_order(name, data.columns[name].take(lost))
            notes.warn(f"No prediction for {phrasing.rows(data.rows[lost])}: {why}.")
    if commonest:
        values |= _as_commonest(model, data, values, known, notes)
    known, unseen = _seen_in_training(model, data, values, known, notes)
    if not known.all():
        values = {factor: column.take(known) for factor, column in values.items()}
    matrix = design.matrix(values, int(known.sum())) if known.any() else np.zeros((0, design.width))
    return Prediction(model, data, known, matrix, None if offset is None else offset[known], unseen)


def _as_commonest(
    model: Predictor, data: Dataset, values: Values, known: Mask, notes: Notes
) -> dict[Any, Column]:
    read = {}
    for factor, level in model.commonest.items():
        coding = model.design.codings[factor]
        assert isinstance(coding, CategoryCoding)
        codes = coding.codes(values[factor])
        if (unseen := known & codes.missing).any():
            notes.say(
                f"In {phrasing.rows(data.rows[unseen])}, a level of {factor} that training never "
                f"had is read as its commonest, {phrasing.quoted(level)}."
            )
            places = np.where(unseen, coding.levels.index(level), codes.values)
            read[factor] = replace(codes, values=places)
    return read


def _seen_in_training(
    model: Predictor, data: Dataset, values: Values, known: Mask, notes: Notes
) -> tuple[Mask, tuple[Term, ...]]:
    design, terms = model.design, []
    for term, cells in design.cells(values).items():
        if len(unseen := np.flatnonzero(known & ~np.isin(cells, model.seen_cells[term]))):
            named = dict.fromkeys(design.describe_cell(term, values, row) for row in unseen[:1000])
            notes.warn(
                f"No prediction for {phrasing.rows(data.rows[unseen])}: the model never saw "
                f"{phrasing.listing(named, 5, 'or')}."
            )
            known = known.copy()
            known[unseen] = False
            terms.append(term)
    return known, tuple(terms)


def _hint(prediction: Prediction) -> str:
    for name, column in prediction.data.columns.items():
        if column.out_of_order.any() and not prediction.unseen:
            ranked = (level for level in column.levels or () if level not in column.unranked)
            return f"In training, {name} can be {phrasing.listing(ranked, 12, 'or')}."
    if not prediction.unseen:
        return "Fill the gaps, or use a model without that column."
    coding, *others = prediction.model.design.categories(prediction.unseen[0])
    if others:
        return (
            "No training row had that combination. A model without the interaction can predict it."
        )
    return f"In training, {coding.factor} can be {phrasing.listing(coding.levels, 12, 'or')}."


def _warn_of_broken_aliasing(prediction: Prediction, notes: Notes) -> None:
    """A column that was redundant in training may not be so in the new rows."""
    estimates = prediction.model.estimates
    if not estimates.aliasing:
        return
    broken = estimates.aliasing.broken(prediction.design - estimates.shift[:-1])
    if broken.any():
        names = itertools.compress(prediction.model.design.names, broken.sum(axis=0))
        rows = prediction.data.rows[prediction.known][broken.any(axis=1)]
        notes.warn(
            f"The predictions for {phrasing.rows(rows)} ignore {phrasing.listing(names)}, which "
            "the other columns determined in training but do not here."
        )


def warn_of_extrapolation(prediction: Prediction, notes: Notes) -> None:
    data, family, beyond = prediction.data, prediction.model.family, []
    for name, ends in prediction.model.ranges.items():
        (low, high), new = numbers_of(ends), numbers_of(data.columns[name])
        if (outside := prediction.known & ((new < low) | (new > high))).any():
            span = f"{ends.shown_at(0)} to {ends.shown_at(1)}"
            beyond.append(f"`{name}` is outside {span} in {phrasing.rows(data.rows[outside])}")
    if beyond:
        more = f"; and {len(beyond) - 8:,} more columns" if len(beyond) > 8 else ""
        notes.warn(f"Extrapolation past the training range: {'; '.join(beyond[:8])}{more}.")
    if (impossible := family.impossible(prediction.values)).any():
        notes.warn(
            f"The {family.link.name} link gives {phrasing.rows(data.rows[impossible])} a mean that "
            f"{family.a_model} cannot have. The default link never does."
        )


def scatter(model: Predictor, new: Dataset, notes: Notes, typed: bool) -> Floats | float:
    """The variance of each new row about its mean."""
    if "prediction" not in model.family.intervals:
        raise ScriptError(
            f"A prediction interval does not apply to {model.family.a_model}.",
            "`interval confidence` gives the range for the expected value.",
        )
    require_errors(model.name, model.estimates, "An interval")
    if not model.weights:
        return model.estimates.dispersion
    weights = weights_in(model, new, notes, "A weighted model's prediction interval needs", typed)
    if (weightless := ~(weights > 0)).any():
        notes.warn(f"No interval for {phrasing.rows(new.rows[weightless])}, which have no weight.")
    return model.estimates.dispersion / np.where(weightless, np.nan, weights)


def weights_in(
    model: Predictor, new: Dataset, notes: Notes, need: str, typed: bool = False
) -> Floats:
    """Each new row's weight. `need` says what asks for them."""
    name = model.weights_column
    assert model.weights and name
    try:
        column = model.weights.apply(new, notes, typed).columns[name]
    except MissingColumn as lack:
        raise ScriptError(
            f"{need} each row's weight, but `{lack.name}` is not in {new.name}.",
            f"Add `{lack.name} = ...` after `at`." if typed else lack.hint,
        ) from None
    weights = as_numbers(column, Name(name))
    if (bad := (weights < 0) | np.isinf(weights)).any():
        message = (
            f"The weights in `{name}` are negative or infinite in {phrasing.rows(new.rows[bad])}."
        )
        raise ScriptError(message, "Correct them, or `filter` those rows out.")
    return weights


def observed(model: Predictor, new: Dataset, known: Mask, notes: Notes) -> tuple[Floats, Mask]:
    """The response in new data, and the known rows that have one."""
    try:
        data, response = model.outcomes.apply(new, notes), model.response
    except MissingColumn as lack:
        nearest = phrasing.closest(lack.name, set(new.columns) - model.outcomes.column_names)
        raise ScriptError(
            f"Scoring needs the observed `{lack.name}`, and {new.name} has no such column.",
            "To predict without scoring, use `predict`."
            + (f" If it is `{nearest}` there, `rename` it." if nearest else ""),
        ) from None
    values = [model.design.evaluate(part, data, known) for part in response.parts]
    present = known.copy()
    for part, column in zip(response.parts, values):
        check_finite(part, column, known, data)
        present &= ~column.missing
    if (gaps := known & ~present).any():
        rows = phrasing.rows(data.rows[gaps])
        notes.warn(f"Not scored: {rows}, where `{response.name}` is missing or was filled in.")
    # Any share is a fair thing to score against, whatever its number of trials.
    trials = np.full(int(present.sum()), 2.0**60) if model.weights else None
    y = response.read([column.take(present) for column in values], data.rows[present], trials)
    return y, present
