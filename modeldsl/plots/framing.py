"""Gives a figure the labels and limits that were asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Band, Figure, Line, Mark, Points
from modeldsl.expressions.coercion import parse_date
from modeldsl.models.reference_grid import typed_number
from modeldsl.syntax.expression_nodes import Word

Side = Literal["x", "y"]

_LARGEST = 1e150  # the drawing libraries square what they are given


def _drawn_side(figure: Figure, side: Side) -> Side:
    """X and Y are those of `plot Y ~ X`, even where the figure lies on its side."""
    return ("y" if side == "x" else "x") if figure.is_sideways else side


def with_label(figure: Figure, side: Side, label: str) -> Figure:
    side = _drawn_side(figure, side)
    panels = [
        replace(panel, **{side: replace(getattr(panel, side), label=label)})
        for panel in figure.panels
    ]
    return replace(figure, panels=panels)


def with_limits(figure: Figure, side: Side, words: Sequence[Word]) -> Figure:
    """The other axis then fits what is left."""
    drawn, panels = _drawn_side(figure, side), list(figure.panels)
    if all(getattr(panel, drawn).names for panel in panels):
        raise ScriptError(
            f"`{side}lim` needs an axis of numbers, and that one has names.",
            f"If the other axis has numbers, it takes `{'y' if side == 'x' else 'x'}lim`.",
            words[0].span,
        )
    for place, panel in enumerate(panels):
        if not (axis := getattr(panel, drawn)).names:
            limits = _limits(axis, words)
            marks = [_cropped(mark, drawn, *limits) for mark in panel.marks]
            panels[place] = replace(panel, marks=marks, **{drawn: replace(axis, limits=limits)})
    return replace(figure, panels=panels)


def point_count(figure: Figure) -> int:
    marks = (mark for panel in figure.panels for mark in panel.marks)
    return sum(int(np.isfinite(np.add(m.x, m.y)).sum()) for m in marks if isinstance(m, Points))


def _limits(axis: Axis, words: Sequence[Word]) -> tuple[float, float]:
    low, high = (_place(axis, word) for word in words)
    if not high - low > 1e-12 * abs(high) or high - low < 1 / _LARGEST:
        hint = "Put the lower limit first." if high < low else "Move them apart."
        message = f"There is nothing from {words[0].text} up to {words[1].text}."
        raise ScriptError(message, hint, words[1].span)
    return low, high


def _place(axis: Axis, word: Word) -> float:
    if not axis.dates:
        place = typed_number(word.text)
    else:
        date = parse_date(word.text)
        place = math.nan if date is None else float(Column(np.array([date])).as_days()[0])
    if not abs(place) < _LARGEST:
        kind, example = ("date", "2024-03-01") if axis.dates else ("number", "20")
        message = f"{phrasing.quoted(word.text)} is not a {kind} that this axis can reach."
        raise ScriptError(message, f"Write it like {example}.", word.span)
    return place


def _cropped(mark: Mark, side: Side, low: float, high: float) -> Mark:
    if not isinstance(mark, Points) and not (isinstance(mark, Line | Band) and side == "x"):
        return mark
    values = np.asarray(getattr(mark, side))
    kept = (low <= values) & (values <= high)
    if not isinstance(mark, Points):  # a curve keeps both ends of a piece that crosses a limit
        starts, ends = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
        pieces = np.flatnonzero((starts <= high) & (low <= ends))
        kept[pieces] = kept[pieces + 1] = True
    parts = ("x", "low", "high") if isinstance(mark, Band) else ("x", "y")
    cut: dict[str, Any] = {part: np.asarray(getattr(mark, part))[kept] for part in parts}
    return replace(mark, **cut)
