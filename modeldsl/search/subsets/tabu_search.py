"""Finds good models quickly, so that an exact search has something to prune against."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats, Mask
from modeldsl.search.subsets.incumbents import Incumbents

_TENURE = 5  # moves for which a term that has just moved must stay put
_MOST_TIME = 0.25  # no walk goes on after this share of the time allowed
_RESTART_PATIENCE = 20  # moves
_RANDOM_STARTS = 20
_RESTART_SHARE = 0.1  # of the search's time
_SHORT_SEARCH = 0.3  # seconds; one that ends sooner has no use for restarts


def tabu_search(incumbents: Incumbents) -> None:
    """Give the incumbents their first models."""
    progress.report("looking for good models")
    count = len(incumbents.scope)
    if incumbents.each_size:
        end = _walk(incumbents, incumbents.kept, count, direction=1)
        _walk(incumbents, end, count, direction=-1)
    else:
        _walk(incumbents, incumbents.kept, min(count // 2, 10 * incumbents.most))


class Restarts:
    """Spends a share of a long search on more walks, in the hope of better incumbents."""

    def __init__(self, incumbents: Incumbents) -> None:
        self._incumbents = incumbents
        self._starts = self._each_start()
        # The time so far is about what one walk takes, and a short search would not repay it.
        self._due = max(_SHORT_SEARCH, incumbents.elapsed / _RESTART_SHARE / 2)

    def run_if_due(self) -> None:
        incumbents = self._incumbents
        while (began := incumbents.elapsed) > self._due:
            if (start := next(self._starts, None)) is None:
                return
            # Sizes compete by how near they come to their own incumbent.
            par = np.nan_to_num(incumbents.limits, posinf=0, neginf=0)
            _walk(incumbents, start, _RESTART_PATIENCE, par=par if incumbents.each_size else None)
            self._due += (incumbents.elapsed - began) / _RESTART_SHARE

    def _each_start(self) -> Iterator[Mask]:
        """Every new incumbent, and when there is none, a random model."""
        incumbents, scope = self._incumbents, self._incumbents.scope
        random, tried = np.random.default_rng(0), set()
        for _ in range(_RANDOM_STARTS):
            while new := [e.model for e in incumbents.entries() if e.model.tobytes() not in tried]:
                tried.add(new[0].tobytes())
                yield new[0]
            drawn = random.random(len(scope)) < incumbents.best_size / len(scope)
            start = scope.with_margins(incumbents.kept | drawn)
            if start.sum() <= incumbents.most:
                yield start


def _walk(
    incumbents: Incumbents,
    start: Mask,
    patience: int,
    direction: int = 0,
    par: Floats | None = None,
) -> Mask:
    """Walk by single moves, offer the best neighbours of every model passed, and return the last.

    Go only up (1) or down (-1), or (0) always to the best neighbour that is not taboo. Costs are
    counted from the `par` for each size, if one is given.
    """
    scope, scorer, found = incumbents.scope, incumbents.scorer.in_sample, []
    free_from, best, last_gain = np.zeros(len(scope)), np.inf, 0
    scorer.reset(start)
    for step in range(10 * len(scope)):
        model, size = scorer.model, np.count_nonzero(scorer.model)
        allowed = np.where(model, direction <= 0, direction >= 0 and size < incumbents.most)
        terms = np.flatnonzero(allowed & scope.movable(model, ~incumbents.kept))
        if not len(terms) or step - last_gain > patience or incumbents.time_used > _MOST_TIME:
            break
        fits = scorer.trials(terms)
        costs = np.nan_to_num(incumbents.lowest_costs(fits.deviance, fits.rank), nan=np.inf)
        if incumbents.criterion.resampled:  # AIC stands in for held-out error, at far less cost
            costs = np.log(fits.deviance) + 2 * fits.rank / len(incumbents.problem)
        elif par is not None:
            costs -= par[np.where(model[terms], size - 1, size + 1)]
        nearest = np.argsort(costs)[: incumbents.top]
        neighbours = model ^ (terms[nearest, None] == np.arange(len(scope)))
        found.append((neighbours, fits.deviance[nearest] * (1 - 1e-9), fits.rank[nearest]))
        costs[(free_from[terms] > step) & (costs >= best)] = np.inf
        if not np.isfinite(costs[choice := costs.argmin()]):
            break
        if costs[choice] < best - 1e-9:
            best, last_gain = costs[choice], step
        free_from[terms[choice]] = step + _TENURE + step % 3
        scorer.move(terms[choice])
    end = scorer.model.copy()
    if found:
        incumbents.offer(*map(np.concatenate, zip(*found)))
    return end
