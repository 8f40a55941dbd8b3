"""The terms of a problem: which columns each has, and which others it needs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Mask, Positions


class Scope:
    """A model within the scope is a mask over its terms."""

    def __init__(
        self, blocks: Sequence[range], intercept: bool, hierarchy: Sequence[tuple[int, int]] = ()
    ) -> None:
        self.blocks = blocks
        self.intercept = intercept
        self.first = np.array([block.start for block in blocks], np.intp)
        self.widths = np.array([len(block) for block in blocks], np.intp)
        self.is_simple = bool((self.widths == 1).all())  # every term is one column
        self.lower, self.upper = np.array(hierarchy, np.intp).reshape(-1, 2).T
        self.has_hierarchy = bool(hierarchy)

    def __len__(self) -> int:
        return len(self.blocks)

    @property
    def width(self) -> int:
        return self.intercept + int(self.widths.sum())

    def mask(self, terms: Sequence[int] | Positions = ()) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[list(terms)] = True
        return mask

    def everything(self) -> Mask:
        return np.ones(len(self), bool)

    def narrowed(self, model: Mask) -> Scope:
        """The scope of just these terms, without their hierarchy."""
        edges = np.cumsum([self.intercept, *self.widths[model]], dtype=int).tolist()
        return Scope([range(*pair) for pair in itertools.pairwise(edges)], self.intercept)

    def column_masks(self, models: Mask) -> Mask:
        columns = np.repeat(models, self.widths, axis=-1)
        return np.insert(columns, 0, True, axis=-1) if self.intercept else columns

    def columns(self, model: Mask) -> list[int]:
        chosen = (column for term in model.nonzero()[0].tolist() for column in self.blocks[term])
        return [*range(self.intercept), *chosen]

    @cached_property
    def owners(self) -> Positions:
        """Each column's term; -1 for the intercept."""
        return np.repeat(np.arange(-1, len(self)), [self.intercept, *self.widths])

    @cached_property
    def needs(self) -> Mask:
        """Row t marks t and every term that t needs."""
        needs = np.eye(len(self), dtype=bool)
        needs[self.upper, self.lower] = True
        return needs

    def with_margins(self, model: Mask) -> Mask:
        whole = model.copy()
        whole[self.lower[model[self.upper]]] = True
        return whole

    def movable(self, model: Mask, among: Mask) -> Mask:
        """Those of some terms that hierarchy allows to join or leave."""
        movable = among.copy()
        if self.has_hierarchy:
            movable[self.upper[~model[self.lower]]] = False
            movable[self.lower[model[self.upper]]] = False
        return movable
