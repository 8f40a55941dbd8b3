"""One column against another: which kind of plot that makes, and its panels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Figure
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.plots.curves import LEVEL
from modeldsl.plots.model_lines import held_typical
from modeldsl.plots.pair_kinds import MAX_LABELS, Boxes, Chances, Layers, Pair, Scatter, Shares
from modeldsl.plots.variables import MAX_COLORS, MAX_NAMES, MAX_PANELS, Variable, drawable_rows
from modeldsl.syntax import expression_nodes as ex


def relation(
    data: Dataset,
    y: Variable,
    x: Variable,
    color: Variable | None,
    facets: Sequence[Variable],
    layers: Layers,
    notes: Notes,
) -> Figure:
    rows = drawable_rows([v for v in (y, x, color, *facets) if v], notes)
    y, x = (variable.on(rows).limited(MAX_NAMES, "an axis") for variable in (y, x))
    facets = [facet.on(rows).as_groups(MAX_PANELS, "facets") for facet in facets]
    color = color.on(rows).as_groups(MAX_COLORS, "colours") if color else None
    if math.prod(len(facet.levels) for facet in facets) > MAX_PANELS:
        message = f"That makes more than {MAX_PANELS} panels, which is the limit."
        raise ScriptError(message, "Use one facet.")
    layers = replace(layers, names=layers.names and layers.names.take(rows))
    pair = _of_its_kind(Pair(data.take(rows), y, x, color, facets, layers))
    panels = []
    for codes in itertools.product(*(range(len(facet.levels)) for facet in facets)):
        inside = np.ones(len(pair.data), bool)
        for facet, code in zip(facets, codes):
            inside &= facet.column.values == code
        title = ", ".join(f"{f.label}: {f.levels[code]}" for f, code in zip(facets, codes))
        panels.append(replace(pair.panel(inside), title=title))
    _remark_on(pair, notes)
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    bands = f", with {phrasing.percent(LEVEL)} confidence bands"
    steps = len(pair.color.levels) if pair.color and pair.color.column.ordered else 0
    return Figure(
        f"{y.label} {'by' if x.levels else 'against'} {x.label}{bands * layers.band}",
        panels,
        len(facets[1].levels) if len(facets) > 1 else columns,
        pair.legend(),
        pair.color.label if pair.color else "",
        shares_axes=True,
        graded=steps if steps > 2 else 0,
        is_sideways=bool(x.levels),
    )


def _of_its_kind(pair: Pair) -> Pair:
    y, x, layers = pair.y, pair.x, pair.layers
    has_curves = bool(layers.models) or layers.smooth
    if has_curves and x.levels:
        word = "line" if layers.models else "smooth"
        message = f"`{word}` needs numbers across, and `{x.label}` is a category."
        raise ScriptError(message, "`plot effects` draws a model's prediction at each level.")
    # A model of several levels may have taken numbers as its levels.
    own = (m.family.levels for m in layers.models if m.response.expression == y.expression)
    levels = max(own, key=len, default=()) or y.levels
    if (x.levels and y.levels) or (has_curves and len(levels) > 2):
        if pair.color:
            message = f"The levels of `{y.label}` already use the colours."
            raise ScriptError(message, f"Use `facet {pair.color.label}`.")
        if layers.jitter or layers.names:
            raise ScriptError(
                f"This plot shows shares of `{y.label}`, so it has no point for each row.",
                f"Leave out `{'jitter' if layers.jitter else 'label'}`.",
            )
        y = replace(y, column=y.column.as_category().with_levels(levels))
        kind = Shares if x.levels else Chances
        return kind(pair.data, y, x, y.limited(MAX_COLORS, "colours"), pair.facets, layers)
    if y.levels and has_curves:  # a chance runs between the two outcomes
        event = levels[-1]
        ones = Column(y.column.per_level([float(level == event) for level in y.levels], np.nan))
        y = Variable(y.expression, ones, f"{y.label} (1 is {event})")
    kind_of_points = Boxes if x.levels or y.levels else Scatter
    return kind_of_points(pair.data, y, x, pair.color, pair.facets, layers)


def _remark_on(pair: Pair, notes: Notes) -> None:
    shown = ex.names_in(*(v.expression for v in (pair.x, pair.color, *pair.facets) if v))
    for model in pair.layers.models:
        if held := held_typical(model, shown):
            notes.say(f"The line of {model.name} holds {phrasing.listing(held, 6)}.")
    names = pair.layers.names
    if isinstance(pair, Scatter) and names and (~names.missing).sum() > MAX_LABELS:
        notes.say(f"Only the {MAX_LABELS} most outlying points are labelled, where there is room.")
