"""Histograms, bars, scatter-plot matrices and correlation maps."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Figure, Panel, Points, Ranges, Tiles
from modeldsl.core.results import Notes
from modeldsl.plots.variables import MAX_NAMES, Variable, drawable_rows

MAX_BINS = 2000
MAX_MATRIX = 8
_MOST_BARS = 25
_WIDEST_BIN = 1000  # times the size of the values; a wider one shows nothing more


def distribution(variables: Sequence[Variable], binwidth: float | None, notes: Notes) -> Figure:
    if len(variables) > MAX_MATRIX:
        raise ScriptError(
            f"A scatter-plot matrix takes up to {MAX_MATRIX} columns, which is the limit.",
            "For more, use `correlate` and then `plot`.",
        )
    rows = drawable_rows(variables, notes)
    variables = [variable.on(rows).limited(MAX_NAMES, "an axis") for variable in variables]
    if len(variables) == 1:
        title, panel = f"Distribution of {variables[0].label}", _counts(variables[0], binwidth)
        return Figure(title, [panel], is_sideways=bool(panel.y.names))
    panels = []
    for y, x in itertools.product(variables, repeat=2):
        panel = Panel([Points(x.positions, y.positions)], x.axis, y.axis)
        if x is y:
            panel = _counts(x, binwidth, horizontal=False)
        panels.append(replace(panel, x=_cramped(panel.x), y=_cramped(panel.y)))
    return Figure("Scatter-plot matrix", panels, columns=len(variables), is_matrix=True)


def _cramped(axis: Axis) -> Axis:
    return replace(axis, every=1 + len(axis.names) // 7)


def _counts(variable: Variable, binwidth: float | None, horizontal: bool = True) -> Panel:
    rows = Axis("Rows", whole=True)
    if variable.levels:
        counts = variable.column.level_counts()
        bars = Ranges(np.arange(len(counts)), 0 * counts, counts, horizontal, thick=0.8)
        return (
            Panel([bars], rows, variable.axis) if horizontal else Panel([bars], variable.axis, rows)
        )
    values = variable.positions
    width = binwidth or _default_width(values, variable.axis.whole)
    if width > _WIDEST_BIN * max(np.abs(values).max(), 1):
        message = f"That width is far larger than every value of {variable.label}."
        raise ScriptError(message, f"Try `binwidth {_default_width(values, False):g}`.")
    # Bins start on multiples of the width. The nudge keeps 0.15 out of the bin from 0.10.
    bins = np.floor(values / width + 1e-9)
    if not np.ptp(bins) < MAX_BINS:  # also if the division overflowed
        message = f"That width makes more than {MAX_BINS:,} bins, which is the limit."
        raise ScriptError(message, f"Try `binwidth {_default_width(values, False):g}`.")
    counts = np.bincount((bins - bins.min()).astype(int))
    centres = (
        bins.min() + np.arange(len(counts)) + 0.5 * (width != 1 or not variable.axis.whole)
    ) * width
    return Panel([Ranges(centres, 0 * counts, counts, thick=width)], variable.axis, rows)


def _default_width(values: Floats, is_whole: bool) -> float:
    """A round width that gives about as many bins as Rice's rule."""
    rough = np.ptp(values) / min(2 * len(values) ** (1 / 3), 50) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    width = min((power * step for step in (1, 2, 5, 10)), key=lambda w: abs(math.log(w / rough)))
    return max(width, 1.0) if is_whole else width


def correlation_map(names: Sequence[str], values: Floats) -> Figure:
    if len(names) > MAX_NAMES:
        raise ScriptError(
            f"A correlation map takes up to {MAX_NAMES} columns, which is the limit.",
            "Name the columns after `correlate`.",
        )
    return Figure("Correlations", [Panel([Tiles(values)], Axis(names=names), Axis(names=names))])


def correlation_bars(title: str, names: Sequence[str], values: Floats) -> Figure:
    """The first of them, since the strongest come first."""
    values = np.nan_to_num(values[:_MOST_BARS])
    ends = np.minimum(values, 0), np.maximum(values, 0)
    bars = Ranges(np.arange(len(values)), *ends, True, thick=0.8)
    return Figure(title, [Panel([bars], Axis("Correlation"), Axis(names=names[:_MOST_BARS]))])
