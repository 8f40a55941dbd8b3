"""What folds must know of each row, besides its place."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Mask, Positions


class Marks(NamedTuple):
    """Each has a code for every row, in the order in which its column's values sort."""

    given: Positions | None = None  # the fold itself
    strata: Positions | None = None
    groups: Positions | None = None
    times: Positions | None = None

    def take(self, rows: Positions | Mask) -> Marks:
        return Marks(*(None if codes is None else codes[rows] for codes in self))

    def spread(self, rows: Mask) -> Marks:
        """For a longer run of rows, of which these are the `rows`."""
        return self.take(np.cumsum(rows).clip(1) - 1)


UNMARKED = Marks()


def if_repeated(rows: Positions) -> Positions | None:
    """The rows' numbers if any comes twice, as in a bootstrap sample."""
    is_plain = (rows[1:] > rows[:-1]).all() or np.bincount(rows).max() == 1
    return None if is_plain else rows
