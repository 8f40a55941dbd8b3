"""Puts a change in a model's columns into words, on the scale that people think in."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.inference.significance import critical_value, wald_test
from modeldsl.models.model import Model
from modeldsl.syntax import expression_nodes as ex

_LEVEL = 0.95


class Effect(NamedTuple):
    """A change in η, with its interval if the model has one."""

    size: float
    low: float
    high: float

    def bounds(self, show: Callable[[float], str]) -> str:
        return f"{phrasing.percent(_LEVEL)} interval {show(self.low)} to {show(self.high)}"

    def directed_bounds(self, show: Callable[[float], str]) -> str:
        """Sizes in the direction that the sentence has given, or each with its own."""
        if self.low > 0 or self.high < 0:
            return Effect(self.size, *sorted(self[1:], key=abs)).bounds(show)
        return self.bounds(lambda change: f"{show(change)} {_direction(change)}")

    @property
    def has_interval(self) -> bool:
        return self.low < self.high


def figure(value: float) -> str:
    return phrasing.number(value, 3)


def obstacle(model: Model, change: Floats) -> str | None:
    """Why the fit says nothing of this change in the design's columns, if it does not."""
    aliasing, separation = model.estimates.aliasing, model.estimates.separation
    if aliasing and (broken := aliasing.broken(change[None])[0]).any():
        names = phrasing.listing(itertools.compress(model.frame.design.names, broken), 3)
        return f"a difference that the data cannot tell apart from that of {names}"
    if separation and separation.leaves_unknown(change[None])[0]:
        return "a difference that separation leaves unknown"
    return None


def p_value(model: Model, changes: Floats) -> float:
    """For the hypothesis that none of these changes in the columns makes a difference."""
    return np.nan if model.is_shrunk else float(np.exp(wald_test(model.estimates, changes)[2]))


def difference(model: Model, change: Floats) -> str:
    """What a change in the design's columns goes with."""
    estimates = model.estimates
    sizes = change @ estimates.by_column(estimates.parameters)
    if not sizes.any():
        return "no difference"
    reaches = critical_value(estimates.df, _LEVEL) * estimates.standard_errors(change[None])[0]
    effects = list(map(Effect, sizes, sizes - reaches, sizes + reaches))
    if ratio := model.family.ratio(model.response.name, bool(model.formula.offsets)):
        return phrasing.listing(
            _multiplied(effect, ratio.label, what) for effect, what in zip(effects, ratio.of)
        )
    if model.response.transform and model.response.transform.base:
        return _as_share(model, effects[0], model.response.transform.base)
    return _added(model, effects[0])


def _direction(change: float) -> str:
    return "higher" if change > 0 else "lower"


def _multiplied(effect: Effect, label: str, what: str) -> str:
    ratio = np.exp(effect.size)
    size = f"{phrasing.percent(abs(ratio - 1))} {_direction(effect.size)}"
    size = size if what.startswith("odds") else phrasing.with_article(size)
    size = f"{phrasing.ratio(ratio, 3)} times the" if ratio >= 2 else size
    bounds = effect.bounds(lambda end: phrasing.ratio(np.exp(end)))
    interval = f"; {bounds}" if effect.has_interval else ""
    return f"{size} {what} ({phrasing.with_article(label)} of {phrasing.ratio(ratio)}{interval})"


def _as_share(model: Model, effect: Effect, base: float) -> str:
    def show(change: float) -> str:
        return phrasing.percent(abs(base**change - 1))

    response = model.response
    name = "1 + " * (getattr(response.call, "function", "") == "log1p") + response.original_name
    interval = f" ({effect.directed_bounds(show)})" if effect.has_interval else ""
    return f"a typical {name} {show(effect.size)} {_direction(effect.size)}{interval}"


def _added(model: Model, effect: Effect) -> str:
    def show(change: float) -> str:
        return figure(abs(change))

    what = model.family.scale(model.response.name)
    points = f" ({show(100 * effect.size)} percentage points)" if _is_share(model, what) else ""
    interval = f" ({effect.directed_bounds(show)})" if effect.has_interval else ""
    average = " on average" if what == model.response.name else ""
    what = phrasing.with_article(what)
    return f"{what} {_direction(effect.size)} by {show(effect.size)}{points}{average}" + interval


def _is_share(model: Model, what: str) -> bool:
    y, response = model.frame.y, model.response
    is_plain = what == response.name and not response.call
    is_plain &= not any(isinstance(n, ex.Number) for n in ex.walk(response.expression))  # as 1/x
    return bool(is_plain and y.min() >= 0 and y.max() <= 1)


def level_at(model: Model, row: Floats) -> str:
    """The prediction for one row of the design, before any offset."""
    response, family = model.response, model.family
    mean = family.mean(model.estimates.predict(row[None], None))[0]
    if np.ndim(mean):
        chances = (f"{phrasing.percent(p)} for {level}" for level, p in zip(family.labels, mean))
        return f"chances of {phrasing.listing(chances)}"
    if response.call and not model.formula.offsets:
        return f"a typical {response.original_name} of {figure(float(response.original(mean)))}"
    before = ", before the offset" if model.formula.offsets else ""
    return family.level(response.name, float(mean)) + before
