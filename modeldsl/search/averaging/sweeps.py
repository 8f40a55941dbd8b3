"""Fits and averages every linear model of a lattice, in a few array operations for each term.

On the way out, each model so far carries the R factor of what it leaves of the undecided columns
and the response. Where the next column joins, the factor loses its first row. Where it stays out,
that row is rotated into the rest. The last factors are the square roots of the RSS.

The lost row also gives the column's coefficient from those of the later columns:

    pivot * b = row[-1] - row[:-1] @ later + noise

That is linear, so on the way back it turns the mean and covariance of the later coefficients, over
all the models that grew from one, into those with this column too. No model's own coefficients are
ever formed. Half the models are made by the last term, a quarter by the one before, and so on, so
the work is a small multiple of their number. In every stack the models are the last axis.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats, Positions
from modeldsl.core.memory import require_memory
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.r_factor import triangle_of
from modeldsl.search.averaging.lattice import Lattice, Turn
from modeldsl.search.criteria import Fits

_MOST_VALUES = 4e8  # in all the factors together: some seconds of work
_COPIES = 4  # of the largest stack, held at once


class _Moments(NamedTuple):
    """Of the later coefficients, over the models that grew from each."""

    weight: Floats  # (models,)
    dispersion: Floats  # (models,): the weighted sum
    mean: Floats  # (columns, models)
    scatter: Floats  # (columns, columns, models): the covariance times the weight


def _stack_sizes(problem: Problem, lattice: Lattice) -> list[int]:
    widths = problem.scope.widths[[turn.term for turn in lattice.turns]].tolist()
    later = np.cumsum(widths[::-1])[::-1].tolist()
    return [turn.made.stop * (left + 1) ** 2 for turn, left in zip(lattice.turns, later)]


def can_sweep(problem: Problem, lattice: Lattice) -> bool:
    """Many wide terms, or very many under a `max`, make the factors too large."""
    return sum(_stack_sizes(problem, lattice)) <= _MOST_VALUES


class Sweep:
    """The columns must be independent, and leave some residual."""

    def __init__(self, problem: Problem, lattice: Lattice) -> None:
        require_memory(
            8 * _COPIES * max(_stack_sizes(problem, lattice), default=0),
            f"Averaging {len(lattice):,} models",
            "Add `delta 10` to average only the likely ones, or use fewer terms.",
        )
        scope, self._lattice = problem.scope, lattice
        base = scope.columns(lattice.kept)
        self._order = base + [c for turn in lattice.turns for c in scope.blocks[turn.term]]
        self._norms = problem.norms[[*self._order, -1]]
        triangle = triangle_of(problem.r_factor[:, [*self._order, -1]] / self._norms)
        self._base_rows, factors = _joined(triangle[:, :, None], len(base))
        self._rows: list[list[Floats]] = []  # for each turn, those that its columns took away
        ranks = np.array([len(base)])
        for number, turn in enumerate(lattice.turns, 1):
            progress.report(f"term {number} of {len(lattice.turns)}")
            width = int(scope.widths[turn.term])
            rows, with_it = _joined(factors[..., _taken(turn)], width)
            self._rows.append(rows)
            before, factors = factors, np.concatenate([factors[width:, width:], with_it], axis=-1)
            for row in before[:width, width:]:
                _rotate_in(row, factors[..., : turn.first])
            ranks = np.append(ranks, ranks[turn.joined] + width)
        self.fits = Fits((factors[0, 0] * self._norms[-1]) ** 2, ranks)

    def averaged(self, weights: Floats, dispersions: Floats) -> tuple[Floats, Floats]:
        """The mean of the coefficients, and their covariance within and between the models."""
        count, scale = len(weights), self._norms[-1] / self._norms[:-1]
        sums = weights * dispersions / self._norms[-1] ** 2
        moments = _Moments(weights, sums, np.zeros((0, count)), np.zeros((0, 0, count)))
        for turn, rows in zip(reversed(self._lattice.turns), reversed(self._rows)):
            with_it = _solved(_Moments(*(part[..., turn.made] for part in moments)), rows)
            moments = _widened(_Moments(*(part[..., : turn.first] for part in moments)), len(rows))
            _merge(moments, _taken(turn), with_it)
        _, _, mean, scatter = _solved(moments, self._base_rows)
        back = np.argsort(self._order)
        covariance = scatter[..., 0] * scale * scale[:, None]
        return (mean[:, 0] * scale)[back], covariance[back][:, back]


def _taken(turn: Turn) -> slice | Positions:
    """The models that it joins, without a copy where that is all of them."""
    return slice(None) if len(turn.joined) == turn.first else turn.joined


def _joined(factors: Floats, width: int) -> tuple[list[Floats], Floats]:
    """The rows that the first columns take away, and what is left."""
    return [factors[c, c:].copy() for c in range(width)], factors[width:, width:]


def _rotate_in(row: Floats, factors: Floats) -> None:
    """Givens rotations, in place. The row is used up."""
    for place in range(len(row)):
        upper, lower = factors[place, place:], row[place:]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        if len(upper) > 1:
            cosine, sine = upper[0] / length, lower[0] / length
            upper[1:], lower[1:] = (
                cosine * upper[1:] + sine * lower[1:],
                cosine * lower[1:] - sine * upper[1:],
            )
        upper[0] = length


def _widened(moments: _Moments, width: int) -> _Moments:
    """With some columns in front whose coefficients are 0."""
    weight, dispersion, mean, scatter = moments
    mean = np.pad(mean, [(width, 0), (0, 0)])
    scatter = np.pad(scatter, [(width, 0), (width, 0), (0, 0)])
    return _Moments(weight.copy(), dispersion.copy(), mean, scatter)


def _solved(moments: _Moments, rows: list[Floats]) -> _Moments:
    """With the columns in front that took these rows away."""
    _, dispersion, mean, scatter = moments = _widened(moments, len(rows))
    for column, row in reversed(list(enumerate(rows))):
        slopes, later = row[1:-1] / row[0], slice(column + 1, None)
        mean[column] = row[-1] / row[0] - np.einsum("im,im->m", slopes, mean[later])
        shared = -np.einsum("ijm,jm->im", scatter[later, later], slopes)
        scatter[column, later] = scatter[later, column] = shared
        scatter[column, column] = dispersion / row[0] ** 2 - np.einsum("im,im->m", slopes, shared)
    return moments


def _merge(moments: _Moments, places: slice | Positions, others: _Moments) -> None:
    """Pool the others into those at the places."""
    weight = moments.weight[places]
    share = others.weight / np.maximum(weight + others.weight, 1e-300)
    gap = others.mean - moments.mean[:, places]
    moments.scatter[..., places] += others.scatter + (gap * (weight * share))[:, None] * gap
    moments.mean[:, places] += share * gap
    moments.dispersion[places] += others.dispersion
    moments.weight[places] += others.weight
