"""Runs one linear stepwise search on many shuffles at once.

Shuffling the searched columns' rows leaves their cross-products as they are, and changes only
their products with the response and the kept columns. Each shuffle's cross-products are swept on
the columns of its current model (Goodnight, 1979). The corner is then the RSS, and moving a term
with the block B changes it by -A[y, B] A[B, B]⁻¹ A[B, y], whether the term is in or out.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.linalg.arrays import lengths_of
from modeldsl.search.criteria import Fits
from modeldsl.search.evidence import unexplained
from modeldsl.search.scorers import LinearScorer
from modeldsl.search.stepwise import Stepwise, StepwiseResult

_WORST_CONDITION = 1e3  # cross-products square it, and must keep the scores to nine digits
_WIDEST = 80  # columns; past this a sweep is no quicker than the search's own step


def suits(path: StepwiseResult, problem: Problem) -> bool:
    search = path.search
    return (
        isinstance(path.scorer, LinearScorer)
        and search.criterion.score is not None
        and not (search.criterion.needs_full_fit or search.each_size)
        and path.stops[0].size <= search.limit
        and problem.weights is None
        and problem.scope.intercept
        and problem.scope.width < min(len(problem) - 2, _WIDEST)
        and np.linalg.cond(_standardized(problem)[0]) < _WORST_CONDITION
    )


def _standardized(problem: Problem) -> tuple[Floats, float]:
    """The columns after the intercept and the response, and the response's sum of squares."""
    centred = problem.matrix[:, 1:] - problem.matrix[:, 1:].mean(axis=0)
    lengths = lengths_of(centred)
    return centred / np.where(lengths > 0, lengths, 1), lengths[-1] ** 2


def final_costs(path: StepwiseResult, problem: Problem, orders: Sequence[Positions]) -> Floats:
    """The cost at which the search ends, with the searched columns' rows in each order."""
    search, scope = path.search, problem.scope
    (matrix, total), kept = _standardized(problem), scope.mask(search.keep)
    moved = np.append(scope.column_masks(~kept)[1:], False)
    if kept.any():  # every model has those terms, so only what they leave matters
        matrix[:, moved] = unexplained(matrix[:, moved], matrix[:, ~moved][:, :-1])
    products = np.tile(matrix.T @ matrix, (len(orders), 1, 1))
    searched, fixed = matrix[:, moved], matrix[:, ~moved]
    across = np.array([searched.T @ fixed[np.argsort(order)] for order in orders])
    rows, columns = np.ix_(np.flatnonzero(moved), np.flatnonzero(~moved))
    products[:, rows, columns] = products[:, columns, rows] = across

    def costs(left: Floats, rank: Positions) -> Floats:
        return search.criterion.costs(Fits(total * left, rank), path.context)

    models, every = np.tile(path.stops[0].model, (len(orders), 1)), np.arange(len(orders))
    for term in np.flatnonzero(path.stops[0].model):
        _sweep(products, scope, np.full(len(orders), term))
    final, going = np.empty(len(orders)), every
    while len(going):
        left, rank = products[:, -1, -1], 1 + models @ scope.widths
        final[going] = here = costs(left, rank)
        ranks = rank[:, None] + np.where(models, -scope.widths, scope.widths)
        trials = costs(left[:, None] - _falls(products, scope), ranks)
        trials[~_open_moves(search, scope, models, kept) | np.isnan(trials)] = np.inf
        terms, improves = trials.argmin(axis=1), trials.min(axis=1) < here - 1e-10 * np.abs(here)
        going, products, models, terms = (a[improves] for a in (going, products, models, terms))
        _sweep(products, scope, terms)
        models[np.arange(len(terms)), terms] ^= True
    return final


def _open_moves(search: Stepwise, scope: Scope, models: Mask, kept: Mask) -> Mask:
    has_room = models.sum(axis=1, keepdims=True) < search.limit
    may_add, may_drop = search.direction != "backward" and has_room, search.direction != "forward"
    moves = np.where(models, may_drop, may_add) & ~kept
    for lower, upper in zip(scope.lower, scope.upper):
        moves[:, upper] &= models[:, lower]
        moves[:, lower] &= ~models[:, upper]
    return moves


def _falls(products: Floats, scope: Scope) -> Floats:
    """(shuffles, terms): what moving each would take off the corner."""
    first = scope.first - 1
    falls = products[:, first, -1] ** 2 / products[:, first, first]
    for term in np.flatnonzero(scope.widths > 1):
        block = slice(first[term], first[term] + scope.widths[term])
        edge = products[:, block, -1:]
        falls[:, term] = (edge * np.linalg.solve(products[:, block, block], edge)).sum(axis=(1, 2))
    return falls


def _sweep(products: Floats, scope: Scope, terms: Positions) -> None:
    """Moves a term of each, in place. A column that is in has a negative diagonal."""
    for step in range(scope.widths[terms].max(initial=0)):
        which = np.flatnonzero(scope.widths[terms] > step)
        columns = scope.first[terms[which]] - 1 + step
        edge, pivot = products[which, columns], products[which, columns, columns, None]
        products[which if step else slice(None)] -= (edge / pivot)[:, :, None] * edge[:, None]
        products[which, columns] = products[which, :, columns] = edge / np.abs(pivot)
        products[which, columns, columns] = -1 / pivot[:, 0]
