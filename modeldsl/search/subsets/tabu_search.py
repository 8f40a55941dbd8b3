"""Finds good models quickly, so that an exact search has something to prune against."""

from __future__ import annotations

import numpy as np

from modeldsl.core import progress
from modeldsl.search.subsets.incumbents import Incumbents

_TENURE = 5  # moves for which a term that has just moved must stay put


def tabu_search(incumbents: Incumbents) -> None:
    """Walk by single moves, and offer the incumbents the best neighbours of every model passed."""
    scope, scorer = incumbents.scope, incumbents.scorer.in_sample
    found = []

    def walk(direction: int, patience: int) -> None:
        """Go only up (1) or down (-1), or (0) always to the best neighbour that is not taboo."""
        free_from, best, last_gain = np.zeros(len(scope)), np.inf, 0
        for step in range(10 * len(scope)):
            model, is_full = scorer.model, scorer.model.sum() >= incumbents.most
            may_add = direction >= 0 and not is_full
            allowed = np.where(model, direction <= 0, may_add) & scope.movable(
                model, ~incumbents.kept
            )
            if (
                not len(terms := np.flatnonzero(allowed))
                or step - last_gain > patience
                or incumbents.time_used > 0.25
            ):
                return
            fits = scorer.trials(terms)
            costs = np.nan_to_num(incumbents.lowest_costs(fits.deviance, fits.rank), nan=np.inf)
            if incumbents.criterion.resampled:  # their floor only ever asks for more terms
                costs = np.log(fits.deviance) + 2 * fits.rank / len(incumbents.problem)
            nearest = np.argsort(costs)[: incumbents.top]
            neighbours = model ^ (terms[nearest, None] == np.arange(len(scope)))
            found.append((neighbours, fits.deviance[nearest] * (1 - 1e-9), fits.rank[nearest]))
            costs[(free_from[terms] > step) & (costs >= best)] = np.inf
            if not np.isfinite(costs[choice := costs.argmin()]):
                return
            if costs[choice] < best - 1e-9:
                best, last_gain = costs[choice], step
            free_from[terms[choice]] = step + _TENURE + step % 3
            scorer.move(terms[choice])

    progress.report("looking for good models")
    scorer.reset(incumbents.kept)
    if not incumbents.each_size:
        walk(0, patience=min(len(scope) // 2, 10 * incumbents.most))
    else:
        walk(1, patience=len(scope))
        walk(-1, patience=len(scope))
    if found:
        incumbents.offer(*map(np.concatenate, zip(*found)))
