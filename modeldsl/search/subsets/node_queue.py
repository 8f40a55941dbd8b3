"""Batches of nodes of an exact search, and the order in which they are expanded."""

from __future__ import annotations

import itertools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.search.subsets.incumbents import Incumbents

BATCH_VALUES = 1 << 18  # in one stack of matrices; larger batches fall out of the cache
SLACK = 1 - 1e-7  # takes from a floor what rounding may have added
_MOST_WAITING = 64  # full batches; past that the search goes depth first, to bound its memory


@dataclass
class Nodes(ABC):
    """A batch of m nodes. Each array has a row for each; any other field is shared by all."""

    inside: Mask  # (m, terms): those in every model under the node
    least_cost: Floats  # (m,): no model under the node that is still of interest costs less

    @classmethod
    def single(cls, **fields: Any) -> Self:
        """A batch of one node."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray | numbers.Number):
                fields[name] = np.array([value])
        return cls(**fields)

    @property
    @abstractmethod
    def width(self) -> int:
        """Nodes of one width can be joined, and their children are narrower."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many such nodes are best expanded together."""

    @abstractmethod
    def expand(self, incumbents: Incumbents) -> Iterator[Self]:
        """Offer some of the nodes' models, and yield children for the rest that could be good."""

    def __len__(self) -> int:
        return len(self.inside)

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, chosen: Positions | Mask | slice) -> Self:
        return replace(self, **{name: value[chosen] for name, value in self._arrays().items()})

    def joined(self, *others: Self) -> Self:
        arrays = {
            name: np.concatenate([value, *(getattr(other, name) for other in others)])
            for name, value in self._arrays().items()
        }
        return replace(self, **arrays)

    def split_by(self, keys: Positions) -> Iterator[Self]:
        return (self.take(keys == key) for key in np.unique(keys))


class NodeQueue:
    """Nodes waiting by width. Batches stay large, and the number that wait stays bounded."""

    def __init__(self, incumbents: Incumbents) -> None:
        self._incumbents = incumbents
        self._waiting: dict[int, list[Nodes]] = {}
        self._fullness: dict[int, float] = {}  # for each width, in full batches
        self._current: list[Nodes] = []
        self.visited = 0

    def least_cost(self) -> float:
        """No model under a node that waits, or is being expanded, costs less."""
        batches = itertools.chain(self._current, *self._waiting.values())
        return min((float(nodes.least_cost.min()) for nodes in batches), default=math.inf)

    def add(self, nodes: Nodes) -> None:
        width = nodes.width
        self._waiting.setdefault(width, []).append(nodes)
        self._fullness[width] = self._fullness.get(width, 0) + len(nodes) / nodes.capacity

    def work(self, to_the_end: bool) -> Iterator[None]:
        """Expand the narrowest full batch, or else, if asked, the widest of any size."""
        while self._waiting:
            is_crowded = sum(self._fullness.values()) > _MOST_WAITING
            ready = [width for width, full in self._fullness.items() if full >= 1 or is_crowded]
            if not ready and not to_the_end:
                return
            nodes = self._pop(min(ready) if ready else max(self._waiting))
            self.visited += len(nodes)
            self._current = [nodes]
            for children in nodes.expand(self._incumbents):
                self.add(children)
            self._current = []
            yield

    def _pop(self, width: int) -> Nodes:
        first, *others = self._waiting.pop(width)
        del self._fullness[width]
        nodes = first.joined(*others) if others else first
        if len(nodes) < 2 * nodes.capacity:
            return nodes
        self.add(nodes.take(slice(nodes.capacity, None)))
        return nodes.take(slice(nodes.capacity))
