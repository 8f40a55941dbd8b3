"""A model's average prediction along each of its columns."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Band, Figure, Line, Mark, Panel, Points, Ranges
from modeldsl.formula.coding import numbers_of
from modeldsl.models import effects
from modeldsl.models.model import Model
from modeldsl.plots.variables import MAX_NAMES

MOST_PANELS = 12


def effects_plot(model: Model, columns: list[str], level: float) -> Figure:
    """With no columns, it draws the model's first few."""
    names = effects.checked_subjects(model, columns)
    title = f"{model.name}: average prediction"
    if not model.is_shrunk:
        title += f", with {phrasing.percent(level)} intervals"
    if len(names) > MOST_PANELS:
        if columns:
            message = f"`plot effects` draws up to {MOST_PANELS} columns, which is the limit."
            raise ScriptError(message, "Name fewer.")
        title += f" (the first {MOST_PANELS} of {len(names):,} columns)"
    outcomes = effects.outcomes_of(model)
    curves = {name: effects.curve(model, name, level) for name in names[:MOST_PANELS]}
    up = Axis("Chance" if outcomes else model.response.predicted, limits=_limits(curves.values()))
    panels = [_panel(name, curve, up) for name, curve in curves.items()]
    across = math.ceil(math.sqrt(len(panels)))
    return Figure(title, panels, across, outcomes, model.response.name if outcomes else "")


def _limits(curves: Iterable[effects.Curve]) -> tuple[float, float] | None:
    """One scale for all the panels, so that the effects can be compared by eye."""
    values = np.concatenate([np.ravel([each.centre, each.low, each.high]) for each in curves])
    values = values[np.isfinite(values)]
    if not len(values) or not (room := 0.04 * np.ptp(values)):
        return None
    return values.min() - room, values.max() + room


def _panel(name: str, curve: effects.Curve, up: Axis) -> Panel:
    values, marks = curve.values, list[Mark]()
    is_discrete = values.levels is not None or len(values) <= 2
    names = [values.text_at(place) for place in range(len(values))] if is_discrete else []
    places = np.arange(len(values)) if is_discrete else numbers_of(values)
    count = curve.centre.shape[1]
    for color, (centre, low, high) in enumerate(zip(curve.centre.T, curve.low.T, curve.high.T)):
        known, banded = np.isfinite(centre), np.isfinite(low) & np.isfinite(high)
        at = places + is_discrete * 0.4 * (color - (count - 1) / 2) / count
        if banded.any():
            interval = Ranges if is_discrete else Band
            marks.append(interval(at[banded], low[banded], high[banded], color=color))
        marks.append((Points if is_discrete else Line)(at[known], centre[known], color))
    if not np.isfinite(curve.centre).any():
        raise ScriptError(
            f"The model cannot tell the effect of `{name}` apart from those of other columns.",
            "Leave out the redundant terms, or name the columns to draw.",
        )
    is_date = values.kind == "date" and not is_discrete
    return Panel(marks, Axis(name, names, 1 + len(names) // (MAX_NAMES // 6), is_date), up)
