"""A picture of what `predict` gave."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import MUTED, Axis, Figure, Mark, Panel, Points, Ranges
from modeldsl.data.dataset import Dataset
from modeldsl.plots.curves import Curve
from modeldsl.plots.variables import MAX_COLORS, MAX_NAMES, Variable
from modeldsl.syntax.expression_nodes import Name, Word

_FEWEST_FOR_A_CURVE = 3


def predictions_plot(
    data: Dataset, typed: bool, values: Mapping[str, Floats], levels: Sequence[str], title: str
) -> Figure:
    """After `at`, against the column with the most values, and in a colour for each of the rest.

    Where levels take the colours, the rest get panels. After `on`, it is against the row.
    """
    across, groups = _layout(data) if typed else (None, {"": np.ones(len(data), bool)})
    parts = [values[name] for name in ("prediction", "low", "high") if name in values]
    figures = np.array([part.reshape(len(data), -1) for part in parts])  # (parts, rows, levels)
    has_levels = figures.shape[2] > 1
    if max(len(groups), figures.shape[2]) > MAX_COLORS:
        message = f"That makes more than {MAX_COLORS} curves or panels, which is the limit."
        raise ScriptError(message, "Give fewer values after `at`, or pool rare levels.")
    x = across.positions if across else data.rows.astype(float)
    axis = across.axis if across else Axis("Row", whole=True)
    up = Axis("Chance", limits=(0, 1)) if has_levels else Axis("Prediction")

    def panel(series: Sequence[tuple[Mask, int]], heading: str = "") -> Panel:
        marks: list[Mark] = []
        side = replace(axis, slots=len(series) if axis.names else 1)
        for color, (rows, level) in enumerate(series):
            places = x[rows] + side.shift(color) * bool(axis.names)
            marks += _marks(places, figures[:, rows, level], color, axis, typed)
        return Panel(marks, *((up, side) if axis.names else (axis, up)), heading)

    if has_levels:
        panels = [panel([(r, n) for n in range(len(levels))], name) for name, r in groups.items()]
        figure = Figure(title, panels, min(len(panels), 3), list(levels), shares_axes=True)
    else:
        legend = list(groups) if len(groups) > 1 else []
        figure = Figure(title, [panel([(rows, 0) for rows in groups.values()])], legend=legend)
    return replace(figure, is_sideways=bool(axis.names))


def _layout(data: Dataset) -> tuple[Variable, dict[str, Mask]]:
    """The column across, and the rows at each combination of the others that vary."""
    counts = {name: len(np.unique(column.values)) for name, column in data.columns.items()}
    varied = [name for name, count in counts.items() if count > 1]
    if not varied:
        setting = ", ".join(f"{name} = {c.text_at(0)}" for name, c in data.columns.items())
        column = replace(next(iter(data.columns.values())).as_category(), levels=(setting,))
        return Variable(Word("At"), column), {"": np.ones(len(data), bool)}
    name = max(varied, key=lambda name: (data.columns[name].levels is None, counts[name]))
    others = [data.columns[each].as_category() for each in varied if each != name]
    codes = np.reshape([column.values for column in others], (len(others), len(data)))
    _, firsts, combinations = np.unique(codes, axis=1, return_index=True, return_inverse=True)
    groups = {
        ", ".join(f"{n} = {data.columns[n].text_at(row)}" for n in varied if n != name): (
            combinations == combinations[row]
        )
        for row in np.sort(firsts)[: MAX_COLORS + 1]
    }
    return Variable(Name(name), data.columns[name]).limited(MAX_NAMES, "an axis"), groups


def _marks(x: Floats, figures: Floats, color: int, axis: Axis, typed: bool) -> Iterator[Mark]:
    order = np.argsort(x)
    x, (y, *ends) = x[order], figures[:, order]
    if typed and not axis.names and len(x) >= _FEWEST_FOR_A_CURVE:
        yield from Curve(x, y, *ends).marks(color)
    elif ends:
        yield Ranges(x, ends[0], ends[1], bool(axis.names), color=color if typed else MUTED)
    yield Points(y, x, color) if axis.names else Points(x, y, color)
