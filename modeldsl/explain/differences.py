"""Puts a difference in a model's linear predictor into words, on the scale that people think in."""

from __future__ import annotations

import itertools

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.families.family import BINOMIAL
from modeldsl.models.model import Model
from modeldsl.syntax import expression_nodes as ex


def figure(value: float) -> str:
    return phrasing.number(value, 3)


def is_share(model: Model) -> bool:
    y = model.frame.y
    is_plain = model.family.is_linear and not model.response.call
    is_plain &= not any(isinstance(n, ex.Number) for n in ex.walk(model.formula.response))  # as 1/x
    return bool(is_plain and y.min() >= 0 and y.max() <= 1)


def obstacle(model: Model, change: Floats) -> str | None:
    """Why the fit says nothing of this change in the design's columns, if it does not."""
    fit = model.fit
    if fit.aliasing and (broken := fit.aliasing.broken(change[None])[0]).any():
        names = phrasing.listing(itertools.compress(model.frame.design.names, broken), 3)
        return f"a difference that the data cannot tell apart from that of {names}"
    if fit.separation and fit.separation.leaves_unknown(change[None])[0]:
        return "a difference that separation leaves unknown"
    return None


def difference(model: Model, change: float) -> str:
    """What a change in the linear predictor goes with."""
    response, direction = model.response, "higher" if change > 0 else "lower"
    if not model.family.is_linear:
        ratio = np.exp(change)
        size = (
            f"{figure(ratio)} times the"
            if ratio >= 2
            else f"{phrasing.percent(abs(ratio - 1))} {direction}"
        )
        if model.family is BINOMIAL:
            return f"{size} odds that {response.event} (an odds ratio of {phrasing.number(ratio)})"
        size, what = (
            size if ratio >= 2 else f"a {size}",
            "rate" if model.formula.offsets else "count",
        )
        return (
            f"{size} expected {what} of {response.name} (a rate ratio of {phrasing.number(ratio)})"
        )
    if response.transform and response.transform.base:
        name = (
            "1 + " if getattr(response.call, "function", "") == "log1p" else ""
        ) + response.original_name
        share = abs(response.transform.base**change - 1)
        return f"a typical {name} {phrasing.percent(share)} {direction}"
    points = f" ({figure(100 * abs(change))} percentage points)" if is_share(model) else ""
    return (
        f"{_article(response.name)} {response.name} {direction} by {figure(abs(change))}{points} "
        "on average"
    )


def _article(name: str) -> str:
    return "an" if name[:1].lower() in "aeio" else "a"


def level_of(model: Model, predictor: float) -> str:
    """What a value of the linear predictor means."""
    response, mean = model.response, float(model.family.mean(np.array([predictor]))[0])
    if model.family is BINOMIAL:
        return f"a {phrasing.percent(mean)} chance that {response.event}"
    if model.formula.offsets:
        return f"{figure(mean)} for {response.name}, before the offset"
    typical = float(response.original(np.array(mean)))
    return (
        f"{'a typical' if response.call else 'an average'} {response.original_name} of "
        f"{figure(typical)}"
    )
