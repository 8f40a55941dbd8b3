"""Pictures of sampling distributions, and of a search among its shuffles."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Guide, Panel, Ranges
from modeldsl.formula.design import INTERCEPT

_MOST_PANELS = 9
_BINS = 30
_ROUNDING = 1e-9  # values that agree to this share are one value


def histogram(values: Floats, across: str, up: str, mark: float, label: str) -> Panel:
    """With a line at `mark`."""
    values, span = values[np.isfinite(values)], None
    if len(values) and np.ptp(values) < _ROUNDING * np.abs(values).max():
        span = tuple(sorted([0.99 * values[0], 1.01 * values[0]]))
    counts, edges = np.histogram(values, _BINS, span)
    bars = Ranges((edges[1:] + edges[:-1]) / 2, 0 * counts, counts, thick=edges[1] - edges[0])
    if not np.isfinite(mark):
        return Panel([bars], Axis(across), Axis(up, whole=True))
    low, high = min(edges[0], mark), max(edges[-1], mark)
    limits = low - 0.04 * (high - low), high + 0.04 * (high - low)
    marks = [bars, Guide("vertical", mark, label)]
    return Panel(marks, Axis(across, limits=limits), Axis(up, whole=True))  # type: ignore[arg-type]


def distributions_plot(title: str, table: pd.DataFrame, values: Floats, noun: str) -> Figure:
    """`values` has a row for each of the table's. The terms chosen most often are drawn."""
    drawn = table[np.isfinite(values).any(axis=1)]
    drawn = slopes if len(slopes := drawn[drawn.term != INTERCEPT]) else drawn
    if drawn.empty:
        raise ScriptError("There are no coefficients to draw.", "Fit a model with terms.")
    if len(drawn) > _MOST_PANELS:
        title += f" ({_MOST_PANELS} of {len(drawn):,} coefficients)"
        drawn = drawn.nlargest(_MOST_PANELS, "share").sort_index()
    names = drawn.outcome + ": " + drawn.term if "outcome" in drawn else drawn.term
    panels = [
        histogram(values[place], name, f"{noun.capitalize()}s", estimate, "estimate")
        for place, name, estimate in zip(drawn.index, names, drawn.estimate)
    ]
    return Figure(title, panels, math.ceil(math.sqrt(len(panels))))
