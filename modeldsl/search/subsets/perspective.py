"""A lower bound on what dropping columns costs, far stronger than "it cannot help".

The RSS at coefficients β is rss + (β - b)'G(β - b). Split G into a diagonal Δ and a remainder M
that is still positive semi-definite. M's part lies above its tangent at any point b + e, and what
is left separates by column. With g = Me, dropping any set of columns leaves an RSS of at least

    rss - e·g - Σ g²/Δ  +  the sum over that set of (Δb - g)²/Δ

So the bound for d columns sums the d smallest. Any e is valid, and a poor one costs only time. The
best solves the perspective relaxation (the idea is from Hazimeh, Mazumder and Saab, "Sparse
Regression at Scale"), in which a term may be in by a share z, pays that share of its price, and is
penalized by Δβ²(1/z - 1). Δ ⪯ G holds exactly when 1/Δ ⪰ V, the inverse of G, so Δ is kept as its
inverse, a cover of V. Everything here works on m nodes of w columns each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.linalg.arrays import apply_each, diagonals_of
from modeldsl.search.subsets.stacks import single

_STEPS_PER_ROOT = 4  # gradient steps for each unit of the square root of the condition number
_FEWEST_STEPS, _MOST_STEPS = 4, 48
_FEW_VALUES = 1 << 14  # in so small a batch, a step is mostly overhead
_STEPS_PER_MULTIPLIER = 4
_LEAST_PRICE = 1e-9  # as a share of the RSS; the relaxation needs some price


class Terms:
    """Gathers the nodes' columns by the term that they belong to."""

    def __init__(self, owners: Positions, is_simple: bool) -> None:
        self.is_simple = is_simple
        self.widths = np.ones(owners.shape)  # (m, w): of each column's term
        if not is_simple:
            self._keys = owners + (owners.max() + 1) * np.arange(len(owners))[:, None]
            self.widths = self.sum(self.widths)
        self.count = np.rint((1 / self.widths).sum(axis=1))  # (m,)

    def sum(self, values: Floats) -> Floats:
        """Each term's total, on each of its columns."""
        if self.is_simple:
            return values
        return np.bincount(self._keys.ravel(), values.ravel())[self._keys]

    def mean(self, values: Floats) -> Floats:
        return values if self.is_simple else (self.sum(values) / self.widths).astype(values.dtype)

    def as_units(self, costs: Floats) -> tuple[Floats, Positions, Positions]:
        """Each term's whole cost on one of its columns, and infinity on the others; and after
        dropping k terms, how many are left and the fewest columns that those could have."""
        leads = np.zeros(costs.shape, bool)
        leads.flat[np.unique(self._keys, return_index=True)[1]] = True
        falling = -np.sort(-self.widths.astype(np.intp) * leads, axis=1)
        columns_left = falling[:, ::-1].cumsum(axis=1)[:, ::-1]
        terms_left = np.maximum(leads.sum(axis=1)[:, None] - np.arange(costs.shape[1]), 0)
        return np.where(leads, self.sum(costs), np.inf), terms_left, columns_left


class Budget(NamedTuple):
    """What the relaxation may spend."""

    price: Floats  # (m,): the RSS that a column must save to be worth keeping
    slots: Floats | None  # (m,): the most that the terms' shares may add up to


class Relaxed(NamedTuple):
    """A point near the relaxation's minimum."""

    change: Floats  # (m, w): e
    shares: Floats  # (m, w): z, the same on all of a term's columns
    multiplier: Floats  # (m,): the Lagrange multiplier of the slots: a price for each term


def relax(
    gram: Floats,
    slopes: Floats,
    cover: Floats,
    rss: Floats,
    terms: Terms,
    budget: Budget,
    start: Relaxed,
) -> Relaxed:
    """Take accelerated proximal-gradient steps, and move the multiplier towards the slots."""
    # Any answer is valid, so single precision will do. In its units Δ and the RSS are 1.
    remainder, root = single(gram), single(np.sqrt(cover))
    remainder *= root[:, :, None]
    remainder *= root[:, None, :]
    diagonals_of(remainder)[...] -= 1
    unit = root * np.sqrt(rss)[:, None]
    slopes, change, shares = map(single, (slopes / unit, start.change / unit, start.shares))
    price = np.maximum(budget.price / rss, _LEAST_PRICE)
    multiplier = start.multiplier / rss

    def inverse_root_prices() -> Floats:
        return single((price[:, None] + multiplier[:, None] / terms.widths) ** -0.5)

    # By Gershgorin's theorem, no step of these lengths overshoots.
    lengths = 1 / np.maximum(apply_each(np.abs(remainder), np.ones_like(root)), 1e-3)
    mean_lengths, per_price = 1 / terms.mean(1 / lengths), inverse_root_prices()
    ahead, fixed = change, slopes * (1 + lengths)
    steps = int(np.fmin(_FEWEST_STEPS + _STEPS_PER_ROOT * np.mean(lengths**-0.5), _MOST_STEPS))
    if gram.size < _FEW_VALUES:
        steps = min(steps, 2 * _FEWEST_STEPS)
    for step in range(1, steps + 1):
        target = ahead + fixed
        target -= apply_each(remainder, ahead) * lengths
        if terms.is_simple:
            shares = np.abs(target) * per_price - lengths
        else:  # a step towards the share at which the term just pays its price
            size = np.sqrt(terms.mean(np.square(target / (shares + lengths))))
            shares = size * per_price * (shares + mean_lengths) - mean_lengths
        shares = np.minimum(np.maximum(shares, 0), 1)
        moved = target * shares / (shares + lengths) - slopes
        ahead, change = moved + (step + 3) / (step + 5) * (moved - change), moved
        if budget.slots is not None and step % _STEPS_PER_MULTIPLIER == 0 and step < steps:
            excess = np.clip((shares / terms.widths).sum(axis=1) / budget.slots, 0.5, 2)
            multiplier = np.maximum((multiplier + price) * np.sqrt(excess) - price, 0)
            per_price = inverse_root_prices()
    return Relaxed(change * unit, shares, multiplier * rss)


def drop_costs(
    gram: Floats, slopes: Floats, cover: Floats, change: Floats
) -> tuple[Floats, Floats]:
    """The rise in RSS that applies to every set, and each column's addition to it."""
    tangent = apply_each(gram, change) - change / cover
    base = -np.einsum("mi,mi->m", tangent, change + tangent * cover)
    return base, np.square(slopes - tangent * cover) / cover
