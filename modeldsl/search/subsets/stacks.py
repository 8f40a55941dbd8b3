"""Linear algebra on stacks of small matrices, one for each node of a batch."""

from __future__ import annotations

from typing import cast

import numpy as np

from modeldsl.core.columns import Floats, Mask


def single(values: Floats) -> Floats:
    """A copy in single precision, which halves the memory to be read."""
    return cast(Floats, values.astype(np.float32))


def invert_each(matrices: Floats) -> Floats:
    return cast(Floats, np.linalg.inv(matrices))


def solve_each(matrices: Floats, vectors: Floats) -> Floats:
    return cast(Floats, np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0])


def schur_complements(matrices: Floats, count: int) -> tuple[Floats, Floats]:
    """Those of the last `count` rows and columns, and the inverses of those corners."""
    corner, edge = matrices[:, -count:, -count:], matrices[:, -count:, :-count]
    if count == 1:  # the common case, and slow as a matrix product
        inverse = 1 / corner
        explained = np.einsum("mi,mj->mij", edge[:, 0], (inverse * edge)[:, 0])
    else:
        inverse = invert_each(corner)
        explained = edge.transpose(0, 2, 1) @ (inverse @ edge)
    return np.subtract(matrices[:, :-count, :-count], explained, out=explained), inverse


def masked(matrices: Floats, used: Mask) -> Floats:
    """Each matrix on its used rows and columns, and the identity on the others."""
    return np.where(used[:, :, None] & used[:, None], matrices, np.eye(used.shape[1]))


def solve_masked(matrices: Floats, vectors: Floats, used: Mask) -> Floats:
    """The solution of each system on its used rows and columns, and 0 on the others."""
    counts = used.sum(axis=1)
    places = np.argsort(~used, axis=1)[:, : counts.max(initial=0)]
    nodes, is_real = np.arange(len(used))[:, None], np.arange(places.shape[1]) < counts[:, None]
    matrices = np.broadcast_to(matrices, (*used.shape, used.shape[1]))
    small = masked(matrices[nodes[:, None], places[:, :, None], places[:, None]], is_real)
    right = np.where(is_real, vectors[nodes, places], 0)
    solutions = np.zeros(used.shape)
    solutions[nodes, places] = solve_each(small, right)
    return solutions
