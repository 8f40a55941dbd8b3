"""Schedules the batches of an exact search."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from modeldsl.search.subsets.batches import Batch
from modeldsl.search.subsets.incumbents import Incumbents

_BATCH_VALUES = 1 << 17


class NodeQueue:
    """Nodes waiting by width. Batches stay large, and the number that wait stays bounded."""

    def __init__(self, incumbents: Incumbents) -> None:
        self._incumbents = incumbents
        self._waiting: dict[int, list[Batch]] = {}
        self._current: list[Batch] = []
        self.visited = 0

    def least_cost(self) -> float:
        """No model under a node that waits, or is being expanded, costs less."""
        batches = itertools.chain(self._current, *self._waiting.values())
        return min((float(batch.least_cost.min()) for batch in batches), default=math.inf)

    def add(self, batch: Batch) -> None:
        self._waiting.setdefault(batch.width, []).append(batch)

    def work(self, to_the_end: bool) -> Iterator[None]:
        """Expand the narrowest full batch, or else, if asked, the widest of any size."""
        while self._waiting:
            full = [w for w, parts in self._waiting.items() if sum(map(len, parts)) >= _size(w)]
            if not full and not to_the_end:
                return
            width = min(full) if full else max(self._waiting)
            batch = Batch.joined(self._waiting.pop(width))
            if len(batch) >= 2 * _size(width):
                self.add(batch.take(slice(_size(width), None)))
                batch = batch.take(slice(_size(width)))
            self.visited += len(batch)
            self._current = [batch]
            if children := batch.expand(self._incumbents):
                self.add(children)
            self._current = []
            yield


def _size(width: int) -> int:
    return max(1, _BATCH_VALUES // (width * width + 64))
