"""What a column does to a model's predictions, averaged over the rows that it was fitted to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from modeldsl.core import phrasing, progress
from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.families.links import IDENTITY, LOGIT
from modeldsl.formula.coding import CategoryCoding, numbers_of
from modeldsl.formula.terms import Factor
from modeldsl.inference.margins import Margin
from modeldsl.inference.significance import critical_value, two_sided_p
from modeldsl.models.model import Model

_STEP = 1e-4  # of a column's standard deviation, for a slope
_STEP_OF_POSITIVE = 1e-3  # and at most this share of the value, so that a log stays defined
_JUMP = 0.3  # a slope that changes by this share when the step is doubled is a jump
_CURVE_POINTS = 40
_CURVE_ROWS = 2000

Obstacle = Literal["no slope", "redundant"]


class Effect(NamedTuple):
    term: str
    subject: str  # the column, or the category that is made from it
    levels: tuple[str, str] | None  # the level and its baseline; None for a slope
    margin: Margin | None
    obstacle: Obstacle | None = None


@dataclass(frozen=True)
class Curve:
    """The average prediction, had every row each value of a column."""

    values: Column
    centre: Floats  # (values, outcomes), like the next two
    low: Floats
    high: Floats


def subjects(model: Model) -> list[str]:
    """Its columns. Where `let` made one from another, as in `let sq = x^2`, both count as `x`."""
    factors = model.predictor.formula.factors
    traced = model.data.traced(name for factor in factors for name in factor.inputs)
    return list(dict.fromkeys(name for each in traced.values() for name in each))


def checked_subjects(model: Model, asked: Sequence[str]) -> list[str]:
    """The columns that were asked for, or else all of the model's."""
    if not (own := subjects(model)):
        raise ScriptError(f"{model.name} has no predictors.", "Fit a model with terms.")
    for name in asked:
        if not _factors_of(model, name):
            message = f"`{name}` plays no part in {model.name}'s terms."
            raise ScriptError(message, f"Its columns are {phrasing.listing(own, 12)}.")
    return list(dict.fromkeys(asked)) or own


def _factors_of(model: Model, name: str) -> list[Factor]:
    return [factor for factor in model.predictor.formula.factors if model.moves_with(factor, name)]


class _Rows:
    """Some of a model's rows, as they would be with other values of one column."""

    def __init__(self, model: Model, name: str, places: Positions | None = None) -> None:
        places = np.arange(len(model.frame)) if places is None else places
        self.design, self.estimates = model.predictor.design, model.predictor.estimates
        self.name, self.data, self.rows = name, model.data, model.frame.rows.take(places)
        self._frame, self._places = model.frame, places
        self.column, self.values = self._own(name), self.design.values(self.rows)
        trials = model.prior_weights[places] if model.family.weights_are_trials else None
        self.weights = np.ones(len(self.rows)) if trials is None else trials
        self.weights = self.weights / self.weights.sum()
        self.factors = _factors_of(model, name)
        self.categories = [f for f in self.factors if self.values[f].levels is not None]

    def _own(self, name: str) -> Column:
        return self._frame.column(name).take(self._places)

    def with_column(self, column: Column) -> Dataset:
        """The columns that `let` made from it follow."""
        made = {self.name: column.take(np.arange(len(self.rows)) % len(column))}

        def remade(name: str) -> Column:
            if name not in made:
                step = (
                    self.data.definition(name) if self.data.depends_on(name, [self.name]) else None
                )
                inputs = {each: remade(each) for each in step.inputs} if step else {}
                made[name] = step.remake(inputs, self.rows.rows) if step else self._own(name)
            return made[name]

        return replace(self.rows, columns={name: remade(name) for name in self.rows.columns})

    def margin(
        self, rows: Dataset, held: Mapping[Factor, Column], per: Floats | float = 1
    ) -> Margin:
        matrix = self.design.matrix(self.design.values(rows) | dict(held), len(rows))
        return Margin.of(self.estimates, matrix, self.design.offset(rows), self.weights / per)

    def at(self, value: Column) -> Margin:
        return self.margin(self.with_column(value), {})

    @property
    def levels(self) -> Column:
        return replace(self.column, values=np.flatnonzero(self.column.level_counts()))

    def effects(self) -> Iterator[Effect]:
        if self.column.levels is not None:
            each = (self.at(self.levels.take(slice(n, n + 1))) for n in range(len(self.levels)))
            yield from self._contrasts(self.name, self.column.used_levels(), each)
            return
        if len(self.categories) < len(self.factors):
            yield self._slope()
        for factor in self.categories:
            coding = self.design.codings[factor]
            assert isinstance(coding, CategoryCoding)
            codes = (np.full(len(self.rows), n) for n in range(len(coding.levels)))
            each = (self.margin(self.rows, {factor: Column(c, coding.levels)}) for c in codes)
            yield from self._contrasts(str(factor), coding.levels, each)

    def _contrasts(
        self, name: str, levels: Sequence[str], each: Iterator[Margin]
    ) -> Iterator[Effect]:
        baseline = next(each)
        for level, margin in zip(levels[1:], each):
            effect = Effect(f"{name}[{level}]", name, (level, levels[0]), margin - baseline)
            yield self._checked(effect, 1.0)

    def _checked(self, effect: Effect, unit: float) -> Effect:
        assert effect.margin
        is_known = effect.margin.is_estimable(self.estimates, unit)
        return effect if is_known else effect._replace(margin=None, obstacle="redundant")

    def _slope(self) -> Effect:
        """By central differences. Categories that are made from the column stay as they are."""
        numbers, effect = numbers_of(self.column), Effect(self.name, self.name, None, None)
        spread = float(np.nanstd(numbers)) or 1.0
        steps = np.fmax(_STEP * spread, 4 * np.spacing(np.abs(numbers)))
        if not (numbers <= 0).any():
            steps = np.fmin(steps, _STEP_OF_POSITIVE * numbers)
        try:
            up, down, far_up, far_down = (self._moved(times * steps) for times in (1, -1, 2, -2))
            near, far = (self._rises(*ends) for ends in ((up, down), (far_up, far_down)))
        except ScriptError:  # a row is on the edge of a function's domain
            return effect._replace(obstacle="no slope")
        is_smooth = np.abs(near - far / 2).max(axis=1) < _JUMP * np.abs(near).max(axis=1)
        if not is_smooth.all():
            return effect._replace(obstacle="no slope")
        run = np.nan_to_num(numbers_of(up) - numbers_of(down), nan=np.inf)
        held = {factor: self.values[factor] for factor in self.categories}
        above, below = (self.margin(self.with_column(end), held, run) for end in (up, down))
        return self._checked(effect._replace(margin=above - below), spread)

    def _moved(self, steps: Floats) -> Column:
        """A date moves by days, and by no less than a second."""
        if self.column.kind == "date":
            seconds = np.sign(steps) * np.ceil(np.abs(steps) * 86_400)
            return Column(self.column.values + seconds.astype("timedelta64[s]"))
        return Column(self.column.values + steps)

    def _rises(self, up: Column, down: Column) -> Floats:
        """(factors, rows), for those that are numbers."""
        above, below = (self.design.values(self.with_column(end)) for end in (up, down))
        numbers = [factor for factor in self.factors if factor not in self.categories]
        return np.array([numbers_of(above[f]) - numbers_of(below[f]) for f in numbers])


def effects(model: Model, names: Sequence[str]) -> list[Effect]:
    found: dict[str, Effect] = {}
    for name in names:
        progress.report(f"the effect of {name}")
        found |= {effect.term: effect for effect in _Rows(model, name).effects()}
    return list(found.values())


def effects_table(model: Model, found: Sequence[Effect], level: float) -> pd.DataFrame:
    """With several outcomes, a row for each effect on each."""
    estimates, outcomes = model.predictor.estimates, outcomes_of(model)
    values, errors = np.full((2, len(found), max(len(outcomes), 1)), np.nan)
    for place, effect in enumerate(found):
        if effect.margin:
            values[place], errors[place] = (
                effect.margin.value,
                effect.margin.standard_errors(estimates),
            )
    values, errors = values.T.ravel(), errors.T.ravel()
    reach = critical_value(estimates.df, level) * errors
    table = {
        **({"outcome": np.repeat(outcomes, len(found))} if outcomes else {}),
        "term": [effect.term for effect in found] * max(len(outcomes), 1),
        "estimate": values,
        "std_error": errors,
        "p_value": two_sided_p(estimates.df, np.where(errors > 0, values / errors, np.nan)),
        "low": values - reach,
        "high": values + reach,
    }
    return pd.DataFrame(table)


def outcomes_of(model: Model) -> tuple[str, ...]:
    """The levels, where a prediction is a chance for each."""
    return model.family.labels if model.fit.predictor.ndim > 1 else ()


def curve(model: Model, name: str, level: float) -> Curve:
    """Its band is symmetric on the link's scale, so that it stays within the mean's range."""
    grid, count = _grid(_Rows(model, name)), len(model.frame)
    sample = np.sort(np.random.default_rng(0).permutation(count)[:_CURVE_ROWS])
    rows, estimates = _Rows(model, name, sample), model.predictor.estimates
    centre, errors = np.full((2, len(grid), max(len(outcomes_of(model)), 1)), np.nan)
    for place in range(len(grid)):
        if (margin := rows.at(grid.take(slice(place, place + 1)))).is_estimable(estimates):
            centre[place] = margin.prediction(estimates)
            errors[place] = margin.standard_errors(estimates)
    link = LOGIT if outcomes_of(model) else model.family.link
    link = link if link.tail_rate(np.ones(1)) else IDENTITY  # the inverse has a pole
    eta = link(centre)
    reach = critical_value(estimates.df, level) * errors / link.slope(eta)
    return Curve(grid, centre, link.inverse(eta - reach), link.inverse(eta + reach))


def _grid(rows: _Rows) -> Column:
    if rows.column.levels is not None:
        return rows.levels
    seen = np.unique(rows.column.values[~rows.column.missing])
    if rows.categories or rows.column.kind == "date":  # only values that the model has met
        places = np.unique(np.linspace(0, len(seen) - 1, _CURVE_POINTS).round().astype(int))
        return Column(seen[places])
    return Column(seen if len(seen) <= 2 else np.linspace(seen[0], seen[-1], _CURVE_POINTS))
