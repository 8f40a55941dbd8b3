"""Every model that hierarchy, `keep` and `max` allow, listed without a mask for each.

The list starts with the kept terms. Each free term in turn then joins every model so far that can
take it, and those new models go on the end:

    (),  a,  b, a + b,  a + b + a:b
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.scope import Scope


class Turn(NamedTuple):
    term: int
    joined: Positions  # the models that it joins
    first: int  # the place of the first model that this makes

    @property
    def made(self) -> slice:
        return slice(self.first, self.first + len(self.joined))


@dataclass(frozen=True, eq=False)
class Lattice:
    kept: Mask
    turns: list[Turn]

    @classmethod
    def of(cls, scope: Scope, kept: Mask, most: int | None, limit: int) -> Lattice | None:
        """None if there are more than `limit` models."""
        most = len(scope) if most is None else most
        sizes, turns = np.array([kept.sum()], np.int32), []
        has: dict[int, Mask] = {}  # for each term that others need, the models with it
        # Margins must come first. Wide terms come early, while the models are few.
        for term in np.lexsort((-scope.widths, scope.needs.sum(axis=1))).tolist():
            if kept[term]:
                continue
            margins = [has[m] for m in scope.lower[scope.upper == term].tolist() if not kept[m]]
            joined = np.flatnonzero(np.logical_and.reduce([sizes < most, *margins]))
            if len(sizes) + len(joined) > limit:
                return None
            turns.append(Turn(term, joined, len(sizes)))
            has = {margin: np.append(flags, flags[joined]) for margin, flags in has.items()}
            if term in scope.lower:
                has[term] = np.arange(len(sizes) + len(joined)) >= len(sizes)
            sizes = np.append(sizes, sizes[joined] + 1)
        return cls(kept, turns)

    def __len__(self) -> int:
        return self.turns[-1].made.stop if self.turns else 1

    def masks(self, places: Positions) -> Mask:
        """(places, terms)."""
        masks, places = np.tile(self.kept, (len(places), 1)), places.copy()
        for term, joined, first in reversed(self.turns):
            masks[:, term] = is_new = places >= first
            places[is_new] = joined[places[is_new] - first]
        return masks

    def totals(self, values: Floats) -> Floats:
        """For each term, the sum of a value over the models that have it."""
        values, totals = values.copy(), self.kept * values.sum()
        for turn in reversed(self.turns):
            totals[turn.term] = values[turn.made].sum()
            values[turn.joined] += values[turn.made]
        return totals
