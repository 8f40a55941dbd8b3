"""One column against another: scatter plots and box plots, with colours, facets and model lines."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from modeldsl.columns import Column, Floats, Mask
from modeldsl.data.dataset import Dataset
from modeldsl.errors import ScriptError
from modeldsl.figures import Axis, Box, Figure, Mark, Panel, Points, Ranges
from modeldsl.models.model import Model
from modeldsl.plots.model_lines import model_line
from modeldsl.plots.variables import MAX_NAMES, Variable, drawable_rows
from modeldsl.results import Notes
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
    rows = drawable_rows([y, x, *facets, *[color] * bool(color)], notes)  # type: ignore[list-item]
    y, x = (variable.on(rows).limited(MAX_NAMES, "an axis") for variable in (y, x))
    facets = [facet.on(rows).as_groups(MAX_PANELS, "facets") for facet in facets]
    color = color and color.on(rows).as_groups(MAX_COLORS, "colours")
    if math.prod(len(facet.levels) for facet in facets) > MAX_PANELS:
        raise ScriptError(
            f"That makes more than {MAX_PANELS} panels, which is the limit.", "Use one facet."
        )
    if models and x.levels:
        raise ScriptError(
            f"`line` needs numbers across, and `{x.label}` is a category.", "Use `predict at`."
        )
    title = f"{y.label} by {x.label}" if x.levels else f"{y.label} against {x.label}"
    if x.levels and y.levels:
        if color:
            raise ScriptError(
                "Two categories already use the colours.", "Use `facet` for the third."
            )
        color = y.limited(MAX_COLORS, "colours")
    legend = list(color.levels) if color else []
    groups = (
        [color.column.values == code for code in range(len(legend))]
        if color
        else [np.ones(len(x.column), bool)]
    )
    data, panels, line_names = data.take(rows), [], {}
    for codes in itertools.product(*(range(len(facet.levels)) for facet in facets)):
        inside = np.logical_and.reduce(
            [np.ones(len(data), bool), *(f.column.values == c for f, c in zip(facets, codes))]
        )
        panel = _panel(y, x, [group & inside for group in groups], bool(models))
        lines = []
        for number, model in enumerate(models if inside.any() else ()):
            # A model that knows the colouring column gets a line for each colour.
            is_split = color and color.label in model.formula.predictors
            for code, group in enumerate(groups) if is_split else [(len(groups) + number, inside)]:
                if (group & inside).any():
                    held = [v.label for v in (*facets, color if is_split else None) if v]
                    line = model_line(model, data.take(group & inside), y, x, held)
                    is_plain = len(models) == 1 and not is_split
                    lines.append(
                        replace(
                            line, color=None if is_plain else code, dashed=bool(is_split and number)
                        )
                    )
                    line_names |= {} if is_plain or is_split else {code: model.name}
        name = ", ".join(
            f"{facet.label}: {facet.levels[code]}" for facet, code in zip(facets, codes)
        )
        panels.append(replace(panel, marks=[*panel.marks, *lines], title=name))
    if line_names:
        legend = [
            *(legend or ["data"]),
            *(line_names.get(len(groups) + n, "") for n in range(len(models))),
        ]
    columns = (
        len(facets[1].levels)
        if len(facets) > 1
        else len(panels)
        if len(panels) <= 3
        else math.ceil(math.sqrt(len(panels)))
    )
    return Figure(
        title,
        panels,
        columns,
        legend,
        color.label if color else "",
        shares_axes=True,
        graded=len(groups) if color and color.column.ordered else 0,
    )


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
