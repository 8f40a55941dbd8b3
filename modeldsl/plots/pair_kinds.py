"""The marks of each kind of `plot Y ~ X`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.figures import ACCENT, Axis, Box, Guide, Mark, Panel, Points, Ranges
from modeldsl.data.dataset import Dataset
from modeldsl.models.model import Model
from modeldsl.plots.curves import Curve, trend
from modeldsl.plots.model_lines import model_curves
from modeldsl.plots.point_labels import labels_at, largest, remoteness
from modeldsl.plots.variables import Variable, quantile_bins

MAX_LABELS = 60
_SHARE_BINS = 10


@dataclass(frozen=True)
class Layers:
    """What is drawn over the points."""

    models: Sequence[Model] = ()
    smooth: bool = False
    band: bool = False
    jitter: bool = False
    names: Column | None = None  # of the points
    zero: bool = False  # a line at 0, for residuals


@dataclass(frozen=True)
class Pair:
    data: Dataset
    y: Variable
    x: Variable
    color: Variable | None
    facets: Sequence[Variable]
    layers: Layers

    @cached_property
    def groups(self) -> list[Mask]:
        if not self.color:
            return [np.ones(len(self.data), bool)]
        return [self.color.column.values == code for code in range(len(self.color.levels))]

    def legend(self) -> list[str]:
        return list(self.color.levels) if self.color else []

    def panel(self, inside: Mask) -> Panel:
        raise NotImplementedError

    def predicted(self, model: Model, rows: Mask, *held: str) -> list[Curve]:
        data, held = self.data.take(rows), (*held, *(facet.label for facet in self.facets))
        return model_curves(model, data, self.y, self.x, held, self.layers.band)


class Scatter(Pair):
    """Two numbers."""

    @cached_property
    def places(self) -> list[Floats]:
        sides, random = [self.x.positions, self.y.positions], np.random.default_rng(1)
        return [_jittered(side, random) for side in sides] if self.layers.jitter else sides

    @cached_property
    def labelled(self) -> np.ndarray:
        assert self.layers.names
        sizes = remoteness(self.x.positions, self.y.positions)
        return largest(np.where(self.layers.names.missing, np.nan, sizes), MAX_LABELS)

    @property
    def _names_its_curves(self) -> bool:
        return len(self.layers.models) + (self.layers.smooth and not self.color) > 1

    def _knows_the_colour(self, model: Model) -> bool:
        return self.color is not None and self.color.label in model.formula.predictors

    def legend(self) -> list[str]:
        if not self._names_its_curves:
            return super().legend()
        names = ["" if self._knows_the_colour(each) else each.name for each in self.layers.models]
        smooth = ["smooth"] * (self.layers.smooth and not self.color)
        return [*(super().legend() or ["data"]), *names, *smooth]

    def panel(self, inside: Mask) -> Panel:
        (x, y), groups = self.places, [rows & inside for rows in self.groups]
        marks: list[Mark] = [Points(x[rows], y[rows], code) for code, rows in enumerate(groups)]
        marks += [Guide("horizontal")] * self.layers.zero
        if inside.any():
            marks += [*self._smooths(groups), *self._lines(inside)]
        if self.layers.names:
            marks.append(labels_at(x, y, self.layers.names, self.labelled[inside[self.labelled]]))
        return Panel(marks, self.x.axis, self.y.axis)

    def _smooths(self, groups: Sequence[Mask]) -> Iterator[Mark]:
        models = self.layers.models
        for code, rows in enumerate(groups if self.layers.smooth else ()):
            curve = trend(self.x.positions[rows], self.y.positions[rows], self.layers.band)
            yield from curve.marks(code if self.color else ACCENT + len(models), bool(models))

    def _lines(self, inside: Mask) -> Iterator[Mark]:
        """A line for each model, or for each colour if the model uses that column."""
        for number, model in enumerate(self.layers.models):
            if self.color and self._knows_the_colour(model):
                for code, rows in enumerate(self.groups):
                    if (rows & inside).any():
                        (curve,) = self.predicted(model, rows & inside, self.color.label)
                        yield from curve.marks(code, dashed=number > 0)
            else:
                (curve,) = self.predicted(model, inside)
                yield from curve.marks(
                    len(self.groups) + number if self._names_its_curves else None
                )


def _jittered(values: Floats, random: np.random.Generator) -> Floats:
    """Moved by too little to be taken for the next value."""
    steps = np.diff(np.unique(values))
    reach = min(0.3 * np.median(steps), 0.05 * steps.sum()) if len(steps) else 0
    return values + random.uniform(-reach, reach, len(values))


class Boxes(Pair):
    """A number and a category. Boxes lie on their sides, where long level names stay legible."""

    def panel(self, inside: Mask) -> Panel:
        category, amount = (self.x, self.y) if self.x.levels else (self.y, self.x)
        codes, amounts = category.column.values, amount.positions
        side, thick = replace(category.axis, slots=len(self.groups)), 1 / (len(self.groups) + 1)
        heights, beyond = np.zeros(len(codes)), np.full(len(codes), np.nan)
        shifts = np.random.default_rng(1).uniform(-0.35, 0.35, len(codes)) * self.layers.jitter
        marks: list[Mark] = []
        for code, group in enumerate(self.groups):
            for level in np.unique(codes[group & inside]):
                rows = np.flatnonzero(group & inside & (codes == level))
                values, at = amounts[rows], level + side.shift(code)
                low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
                near = np.abs(values - (low + high) / 2) <= 2 * (high - low)  # 1.5 IQR from the box
                least, most = values[near].min(initial=low), values[near].max(initial=high)
                marks.append(Box(at, (least, low, middle, high, most), 0.9 * thick, code))
                heights[rows] = at + thick * shifts[rows]
                beyond[rows[~near]] = np.abs(values[~near] - middle)
            shown = group & inside & (self.layers.jitter | np.isfinite(beyond))
            marks += [Points(amounts[shown], heights[shown], code)] * bool(shown.any())
        if names := self.layers.names:
            rows = largest(np.where(names.missing, np.nan, beyond), MAX_LABELS)
            marks.append(labels_at(amounts, heights, names, rows))
        return Panel(marks, amount.axis, side)


class Shares(Pair):
    """Two categories, as stacked bars."""

    def panel(self, inside: Mask) -> Panel:
        codes, size = self.x.column.values, len(self.x.levels)
        counts = np.array([np.bincount(codes[g & inside], minlength=size) for g in self.groups])
        edges = np.vstack([np.zeros(size), counts.cumsum(axis=0) / counts.sum(axis=0).clip(1)])
        bars = [
            Ranges(np.arange(size), edges[code], edges[code + 1], True, 0.8, code)
            for code in range(len(counts))
        ]
        return Panel(bars, Axis("Share of rows"), self.x.axis)


class Chances(Pair):
    """Several levels along a number: each one's share among like rows, and its curves."""

    def panel(self, inside: Mask) -> Panel:
        marks = list(self._marks(inside)) if inside.any() else []
        return Panel(marks, self.x.axis, Axis(f"Share of rows, by {self.y.label}", limits=(0, 1)))

    def _marks(self, inside: Mask) -> Iterator[Mark]:
        x, models = self.x.positions[inside], self.layers.models
        bins = quantile_bins(x, min(_SHARE_BINS, int(np.sqrt(len(x)))))
        counts = np.bincount(bins)
        for code, rows in enumerate(self.groups):
            ones = rows[inside].astype(float)
            yield Points(np.bincount(bins, x) / counts, np.bincount(bins, ones) / counts, code)
            if self.layers.smooth:
                yield from trend(x, ones, self.layers.band).marks(code, bool(models))
        for number, model in enumerate(models):
            for code, curve in enumerate(self.predicted(model, inside)):
                yield from curve.marks(code, dashed=number > 0)
