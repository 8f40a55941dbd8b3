"""What a penalty measures: each slope by itself, or the slopes of a group together."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Positions


class Singles:
    """Each column is penalized by itself."""

    def lengths(self, values: Floats) -> Floats:
        """For each column, the length of its group's part of `values`, or of each row of them."""
        return np.abs(values)

    def sums(self, values: Floats, places: Positions | slice) -> Floats:
        """For each of some columns, the sum of its group's `values`."""
        return values

    def directions(self, values: Floats) -> Floats:
        """Each group's part, scaled to a length of one."""
        return np.sign(values)

    def clipped(self, values: Floats, limits: Floats) -> Floats:
        """Each group cut to its limit's length. Soft thresholding leaves what is cut off."""
        return np.maximum(np.minimum(values, limits), -limits)


class Groups(Singles):
    """Neighbouring columns with one number are penalized by the length of their slopes together."""

    def __init__(self, numbers: Positions) -> None:
        _, self._firsts, self.numbers = np.unique(numbers, return_index=True, return_inverse=True)

    def lengths(self, values: Floats) -> Floats:
        return np.sqrt(np.add.reduceat(values**2, self._firsts, axis=-1))[..., self.numbers]

    def sums(self, values: Floats, places: Positions | slice) -> Floats:
        numbers = self.numbers[places]
        return np.asarray(np.bincount(numbers, values)[numbers], float)

    def directions(self, values: Floats) -> Floats:
        return values / np.maximum(self.lengths(values), 1e-300)

    def clipped(self, values: Floats, limits: Floats) -> Floats:
        return values * np.fmin(limits / self.lengths(values), 1)

    def bend(self, places: Positions, directions: Floats, stiffness: Floats) -> Floats:
        """A length is straight along its direction, and curved across it."""
        together = self.numbers[places, None] == self.numbers[places]
        return (np.eye(len(places)) - together * np.outer(directions, directions)) * stiffness


def norm_of(groups: Positions | None, places: Positions | slice = slice(None)) -> Singles:
    return Singles() if groups is None else Groups(groups[places])
