"""One column against another: scatter plots and box plots, with colours, facets and model lines."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis, Box, Figure, Line, Mark, Panel, Points, Ranges
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.models.model import Model
from modeldsl.plots.model_lines import model_line
from modeldsl.plots.variables import MAX_NAMES, Variable, drawable_rows
from modeldsl.syntax import expression_nodes as ex

MAX_COLORS = 12
MAX_PANELS = 48


def relation(
    data: Dataset,
    y: Variable,
    x: Variable,
    color: Variable | None,
    facets: Sequence[Variable],
    models: Sequence[Model],
    notes: Notes,
) -> Figure:
    rows = drawable_rows([v for v in (y, x, color, *facets) if v], notes)
    y, x = (variable.on(rows).limited(MAX_NAMES, "an axis") for variable in (y, x))
    facets = [facet.on(rows).as_groups(MAX_PANELS, "facets") for facet in facets]
    color = color.on(rows).as_groups(MAX_COLORS, "colours") if color else None
    _check(y, x, color, facets, models)
    if x.levels and y.levels:
        color = y.limited(MAX_COLORS, "colours")
    plot = _Plot(data.take(rows), y, x, color, facets, models)
    panels = list(map(plot.panel, itertools.product(*(range(len(f.levels)) for f in facets))))
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    return Figure(
        f"{y.label} {'by' if x.levels else 'against'} {x.label}",
        panels,
        len(facets[1].levels) if len(facets) > 1 else columns,
        plot.legend(),
        color.label if color else "",
        shares_axes=True,
        graded=len(color.levels) if color and color.column.ordered else 0,
    )


def _check(
    y: Variable,
    x: Variable,
    color: Variable | None,
    facets: Sequence[Variable],
    models: Sequence[Model],
) -> None:
    if math.prod(len(facet.levels) for facet in facets) > MAX_PANELS:
        message = f"That makes more than {MAX_PANELS} panels, which is the limit."
        raise ScriptError(message, "Use one facet.")
    if models and x.levels:
        message = f"`line` needs numbers across, and `{x.label}` is a category."
        raise ScriptError(message, "Use `predict at` for its levels.")
    if x.levels and y.levels and color:
        raise ScriptError("Two categories already use the colours.", "Use `facet` for the third.")


@dataclass(frozen=True)
class _Plot:
    data: Dataset
    y: Variable
    x: Variable
    color: Variable | None
    facets: Sequence[Variable]
    models: Sequence[Model]

    @cached_property
    def groups(self) -> list[Mask]:
        if not self.color:
            return [np.ones(len(self.data), bool)]
        return [self.color.column.values == code for code in range(len(self.color.levels))]

    def _knows_the_colour(self, model: Model) -> bool:
        return self.color is not None and self.color.label in model.formula.predictors

    def legend(self) -> list[str]:
        levels = list(self.color.levels) if self.color else []
        if len(self.models) < 2:
            return levels
        names = ("" if self._knows_the_colour(model) else model.name for model in self.models)
        return [*(levels or ["data"]), *names]

    def panel(self, codes: Sequence[int]) -> Panel:
        inside = np.ones(len(self.data), bool)
        for facet, code in zip(self.facets, codes):
            inside &= facet.column.values == code
        panel = _panel(self.y, self.x, [rows & inside for rows in self.groups], bool(self.models))
        title = ", ".join(f"{f.label}: {f.levels[code]}" for f, code in zip(self.facets, codes))
        return replace(panel, marks=[*panel.marks, *self._lines(inside)], title=title)

    def _lines(self, inside: Mask) -> Iterator[Line]:
        """A line for each model, or for each colour if the model uses that column."""
        held = [facet.label for facet in self.facets]
        for number, model in enumerate(self.models if inside.any() else ()):
            if self.color and self._knows_the_colour(model):
                for code, rows in enumerate(self.groups):
                    if (rows & inside).any():
                        line = self._line(model, rows & inside, [*held, self.color.label])
                        yield replace(line, color=code, dashed=number > 0)
            else:
                own = len(self.groups) + number if len(self.models) > 1 else None
                yield replace(self._line(model, inside, held), color=own)

    def _line(self, model: Model, rows: Mask, held: Sequence[str]) -> Line:
        return model_line(model, self.data.take(rows), self.y, self.x, held)


def _panel(y: Variable, x: Variable, groups: Sequence[Mask], has_line: bool) -> Panel:
    if x.levels and y.levels:
        return Panel(list(_stacked_shares(x, groups)), Axis("Share of rows"), x.axis)
    if len(y.levels) == 2 and has_line:  # a fitted probability runs between the two outcomes
        label = ex.Word(f"{y.label} (1 is {y.levels[1]})")
        y = Variable(label, Column(y.positions))
    if not x.levels and not y.levels:
        points = [
            Points(x.positions[rows], y.positions[rows], code) for code, rows in enumerate(groups)
        ]
        return Panel(points, x.axis, y.axis)
    # Boxes lie on their sides, where long level names stay legible.
    category, amount = (x, y) if x.levels else (y, x)
    return Panel(list(_boxes(category, amount.positions, groups)), amount.axis, category.axis)


def _stacked_shares(category: Variable, groups: Sequence[Mask]) -> Iterator[Mark]:
    size = len(category.levels)
    counts = np.array(
        [np.bincount(category.column.values[rows], minlength=size) for rows in groups]
    )
    edges = np.vstack([np.zeros(size), counts.cumsum(axis=0) / np.maximum(counts.sum(axis=0), 1)])
    for code in range(len(groups)):
        yield Ranges(np.arange(size), edges[code], edges[code + 1], True, 0.8, code)


def _boxes(category: Variable, amounts: Floats, groups: Sequence[Mask]) -> Iterator[Mark]:
    thick = 0.7 / len(groups)
    for code, rows in enumerate(groups):
        for level in np.unique(category.column.values[rows]):
            values = amounts[rows & (category.column.values == level)]
            at = level + (code - (len(groups) - 1) / 2) * thick
            low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
            near = np.abs(values - (low + high) / 2) <= 2 * (high - low)  # 1.5 IQR from the box
            yield Box(
                at,
                (values[near].min(initial=low), low, middle, high, values[near].max(initial=high)),
                0.9 * thick,
                code,
            )
            if not near.all():
                yield Points(values[~near], np.full((~near).sum(), at), code)
