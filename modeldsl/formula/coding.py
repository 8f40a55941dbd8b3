"""How one factor becomes columns of numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.formula.bases import BASES, Curve, OrthogonalPolynomial
from modeldsl.formula.terms import Factor

MAX_LEVELS = 1000


@dataclass(frozen=True)
class Coding:
    """A plain number. `full` asks a category for an indicator of every level."""

    factor: Factor

    def names(self, full: bool) -> list[str]:
        return [str(self.factor)]

    def columns(self, values: Column, full: bool) -> Floats:
        return numbers_of(values)[:, None]

    def entries(self, values: Column, full: bool) -> tuple[Positions, Floats]:
        """The columns that may not be 0 in each row, and the values there."""
        columns = self.columns(values, full)
        return np.arange(columns.shape[1])[None], columns

    def entry_count(self, full: bool) -> int:
        return len(self.names(full))


@dataclass(frozen=True)
class CurveCoding(Coding):
    size: int
    curve: Curve

    def names(self, full: bool) -> list[str]:
        return [f"{self.factor}[{k}]" for k in range(1, self.size + 1)]

    def columns(self, values: Column, full: bool) -> Floats:
        return self.curve(numbers_of(values))


@dataclass(frozen=True)
class CategoryCoding(Coding):
    levels: tuple[str, ...]
    ordered: bool

    def _is_full(self, full: bool) -> bool:
        # A single level has no contrast. Its indicator is then found to be redundant, and said so.
        return full or len(self.levels) == 1

    def names(self, full: bool) -> list[str]:
        if self.ordered and not self._is_full(full):
            trends = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(self.levels)))]
            return [f"{self.factor}{trend}" for trend in trends[: len(self.levels) - 1]]
        return [f"{self.factor}[{level}]" for level in self.levels[not self._is_full(full) :]]

    @cached_property
    def _trends(self) -> Floats:
        steps = np.arange(len(self.levels), dtype=float)
        return OrthogonalPolynomial.learn(steps, len(steps) - 1)(steps)

    def codes(self, values: Column) -> Column:
        """The values over the training levels; one that training never saw becomes a gap."""
        return values if values.levels == self.levels else values.with_levels(self.levels)

    def columns(self, values: Column, full: bool) -> Floats:
        codes, size = self.codes(values).values, len(self.levels)
        if self.ordered and not self._is_full(full):
            return self._trends[codes]
        return (np.arange(not self._is_full(full), size)[:, None] == codes).T

    def entries(self, values: Column, full: bool) -> tuple[Positions, Floats]:
        if self.ordered and not self._is_full(full):
            return super().entries(values, full)
        places = self.codes(values).values[:, None] - (not self._is_full(full))
        return np.maximum(places, 0), places >= 0

    def entry_count(self, full: bool) -> int:
        return super().entry_count(full) if self.ordered and not self._is_full(full) else 1


def numbers_of(values: Column) -> Floats:
    return values.as_days() if values.values.dtype.kind == "M" else values.values


def learn_coding(factor: Factor, values: Column, used: Mask, learning: Mask | Positions) -> Coding:
    """Levels come from the `used` rows, and curves from the `learning` rows."""
    if factor.basis:
        function, size = factor.basis
        if values.kind == "category":
            raise ScriptError(
                f"`{function}` needs numbers, and was given a category.",
                "Put the category in the formula by itself.",
                factor.expression.span,
            )
        training = numbers_of(values)[learning]
        return CurveCoding(
            factor, size, BASES[function](training[np.isfinite(training)], *factor.settings)
        )
    if values.levels is None:
        return Coding(factor)
    levels = values.take(used).used_levels()
    if len(levels) > MAX_LEVELS:
        raise ScriptError(
            f"`{factor}` has {phrasing.count(len(levels), 'level')}; the limit in a model is "
            f"{MAX_LEVELS:,}.",
            "If it identifies rows, leave it out. Otherwise group its levels with `let`.",
            factor.expression.span,
        )
    return CategoryCoding(factor, levels, values.ordered)
