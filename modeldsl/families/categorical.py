"""What the families for several levels share. The response is each row's place among them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats
from modeldsl.core.errors import ScriptError
from modeldsl.families.family import Family

MAX_OUTCOMES = 50


@dataclass(frozen=True)
class Categorical(Family):
    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "logloss")
    compared_by: ClassVar[tuple[str, ...]] = ("logloss", "accuracy")
    measure = "levels"

    def for_numbers(self, name: str, values: Floats) -> Self:
        return self.for_levels(name, Column(values).as_category().used_levels())

    def for_levels(self, name: str, levels: tuple[str, ...]) -> Self:
        if len(levels) > MAX_OUTCOMES:
            raise ScriptError(
                f"The response `{name}` has {len(levels):,} levels; the limit is {MAX_OUTCOMES}.",
                "Group them with `let`, or pool the rare ones with `factor ... rare`.",
            )
        return replace(self, levels=levels)

    def lacking(self, y: Floats) -> str | None:
        counts = np.bincount(y.astype(int), minlength=len(self.levels))
        absent = [phrasing.quoted(level) for level, n in zip(self.levels, counts) if not n]
        return f"the level {phrasing.listing(absent, 5, 'or')}" if absent else None

    def sample_size(self, y: Floats, weights: Floats | None) -> float:
        return len(y) if weights is None else float(weights.sum())  # as R counts them

    def mean(self, predictor: Floats) -> Floats:
        return np.exp(self.log_chances(predictor))

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        return -2 * self.log_chances(predictor)[..., np.arange(len(y)), y.astype(int)]

    @property
    def certainty(self) -> str:
        return "the absence of some outcome"

    def predicted(self, name: str) -> str:
        return f"chance of each level of {name}"
