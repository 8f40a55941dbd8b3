"""A column or expression that is to be drawn."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Axis
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.formula.coding import numbers_of
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

MAX_NAMES = 60  # on one axis
MAX_COLORS = 12
MAX_PANELS = 48


@dataclass(frozen=True)
class Variable:
    expression: ex.Node
    column: Column
    caption: str = ""  # for a category of two levels that is drawn as 0 and 1

    @classmethod
    def of(cls, node: ex.Node, data: Dataset, notes: Notes) -> Variable:
        expression = data.resolved(node)
        column = data.evaluator(notes).evaluate(expression)
        if column.doubt and column.doubt.about in ("words", "comma", "percent", "date"):
            raise column.doubt.error(node.span)
        return cls(expression, column)

    @property
    def label(self) -> str:
        return self.caption or getattr(self.expression, "text", None) or written(self.expression)

    @property
    def levels(self) -> tuple[str, ...]:
        return self.column.levels or ()

    @property
    def positions(self) -> Floats:
        return numbers_of(self.column).astype(float, copy=False)

    @property
    def axis(self) -> Axis:
        is_whole = self.column.kind == "number" and not (self.column.values % 1).any()
        is_whole &= not self.caption  # a chance is drawn between its 0 and 1
        return Axis(self.label, self.levels, dates=self.column.kind == "date", whole=is_whole)

    def on(self, rows: Mask) -> Variable:
        column = self.column.take(rows)
        return replace(
            self, column=column.with_levels(column.used_levels()) if self.levels else column
        )

    def limited(self, most: int, role: str) -> Variable:
        if len(self.levels) > most:
            raise ScriptError(
                f"`{self.label}` has {len(self.levels):,} levels; the limit for {role} is {most}.",
                "Group them with `let`, or `filter` down to some.",
                self.expression.span,
            )
        return self

    def as_groups(self, most: int, role: str) -> Variable:
        """As a category: a number with many values is cut at its quartiles."""
        column = self.column
        if column.kind == "number" and len(np.unique(column.values)) > 8:
            edges = np.unique(np.quantile(column.values, np.linspace(0, 1, 5), method="lower"))
            codes = np.searchsorted(edges[1:-1], column.values)
            names = [
                f"{phrasing.number(a, 3)} to {phrasing.number(b, 3)}"
                for a, b in itertools.pairwise(edges)
            ]
            column = Column(codes, tuple(names))
        is_ordered = column.ordered or self.column.kind != "category"
        return replace(self, column=replace(column.as_category(), ordered=is_ordered)).limited(
            most, role
        )


def quantile_bins(values: Floats, count: int) -> Positions:
    """Each value's bin, of up to so many of about one size. None is empty."""
    edges = np.quantile(values, np.linspace(0, 1, count + 1)[1:-1])
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def drawable_rows(variables: Sequence[Variable], notes: Notes) -> Mask:
    present = [~v.column.missing if v.levels else np.isfinite(v.positions) for v in variables]
    rows = np.logical_and.reduce(present)
    gappy = phrasing.listing(v.label for v, has in zip(variables, present) if not has.all())
    if not rows.any():
        raise ScriptError(
            f"There is nothing to draw: every row has a gap in {gappy}.", "See `describe`."
        )
    if not rows.all():
        notes.say(
            f"Not drawn: {phrasing.count((~rows).sum(), 'row')} with no finite value of {gappy}."
        )
    return rows
