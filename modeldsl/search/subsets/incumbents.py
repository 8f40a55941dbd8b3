"""The best models that an exact search has found so far, and what it takes to join them."""

from __future__ import annotations

import functools
import time
from collections import defaultdict

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.search.criteria import Criterion, CriterionContext, Fits
from modeldsl.search.scorers import Candidate, Scorer


class OutOfTime(ScriptError):
    def __init__(self, seconds: float, best: Candidate) -> None:
        super().__init__(f"The search had not proved its answer within {seconds:g} seconds.")
        self.best = best


class Incumbents:
    """One league of the `top` best, or with `top` None a league of one for each size."""

    def __init__(
        self,
        scorer: Scorer,
        criterion: Criterion,
        context: CriterionContext,
        most: int,
        top: int | None,
        seconds: float,
    ) -> None:
        self.scorer, self.criterion, self.context = scorer, criterion, context
        self.problem, self.scope = scorer.problem, scorer.problem.scope
        self.kept, self.most, self.top = scorer.model.copy(), most, top
        self._seconds, self._began = seconds, time.monotonic()
        self._leagues: dict[int, list[Candidate]] = defaultdict(list)
        self._judged: set[bytes] = set()
        # For each size, the cost above which a model is of no interest.
        self.limits = np.where(np.arange(len(self.scope) + 1) <= most, np.inf, -np.inf)

    def entries(self) -> list[Candidate]:
        """Best first."""
        return self._ordered([entry for league in self._leagues.values() for entry in league])

    @property
    def time_used(self) -> float:
        return (time.monotonic() - self._began) / self._seconds

    def check_time(self) -> None:
        if self.time_used > 1 and (entries := self.entries()):
            raise OutOfTime(self._seconds, entries[0])

    def costs(self, fits: Fits) -> Floats:
        return np.where(
            fits.rank < self.context.n, self.criterion.costs(fits, self.context), np.nan
        )

    def lowest_costs(self, deviance: Floats, rank: Positions) -> Floats:
        """A floor under the cost of any model with at least this deviance and rank."""
        deviance = np.maximum(deviance, max(self.scorer.in_sample.perfect, 0))
        return self.costs(self.scorer.floor(deviance, rank))

    def price(self, deviance: Floats, rank: Positions) -> Floats:
        """About how much deviance the criterion asks of one more column."""
        here = self.lowest_costs(deviance, rank)
        per_column = self.lowest_costs(deviance, rank + 1) - here
        per_deviance = (self.lowest_costs(deviance * 1.001, rank) - here) / (0.001 * deviance)
        return np.nan_to_num(per_column / per_deviance, posinf=0)

    def offer(self, models: Mask, deviance: Floats, rank: Positions) -> None:
        """Judge those models whose floors leave them a chance."""
        sizes = models.sum(axis=1)
        floors = self.lowest_costs(deviance, rank)
        hopeful = np.flatnonzero(floors <= self.limits[sizes])
        if self.criterion.resampled and len(hopeful) > 2:
            known = self.scorer.floor(deviance[hopeful], rank[hopeful])
            floors[hopeful] = self.costs(self.scorer.sharpened(models[hopeful], known))
            hopeful = hopeful[floors[hopeful] <= self.limits[sizes[hopeful]]]
        for place in hopeful[np.argsort(floors[hopeful], kind="stable")]:
            if floors[place] <= self.limits[sizes[place]]:
                self.judge(models[place].copy())
                self.check_time()

    def judge(self, model: Mask) -> None:
        """Score one model exactly, and enter it if it earns a place."""
        if model.tobytes() in self._judged:
            return
        self._judged.add(model.tobytes())
        self.scorer.reset(model)
        fits = self.scorer.current()
        entry = Candidate(model, fits.deviance, fits.rank, float(self.costs(fits)))
        if not entry.cost <= self.limits[entry.size] or self._has_idle_term(entry):
            return
        key = -1 if self.top else entry.size
        league = self._leagues[key]
        twins = [other for other in league if self._is_same_fit(entry, other)]
        others = [other for other in league if not any(other is twin for twin in twins)]
        league = self._ordered([*others, self._ordered([entry, *twins])[0]])[: self.top or 1]
        self._leagues[key] = league
        if len(league) == (self.top or 1):
            sizes = slice(self.most + 1) if self.top else entry.size
            self.limits[sizes] = league[-1].cost + 2 * self.criterion.tie(league[-1].cost)

    def _has_idle_term(self, entry: Candidate) -> bool:
        """Whether some term could go and leave the very same fit."""
        scorer = self.scorer.in_sample
        is_perfect = entry.deviance <= scorer.perfect
        spare = np.flatnonzero(self.scope.movable(entry.model, entry.model & ~self.kept))
        if not len(spare) or not (is_perfect or scorer.qr.aliased):
            return False
        without = scorer.trials(spare)
        return bool(((without.rank == entry.rank) | (without.deviance <= scorer.perfect)).any())

    def _is_same_fit(self, one: Candidate, other: Candidate) -> bool:
        if (
            one.rank != other.rank
            or abs(one.deviance - other.deviance) > 1e-6 * one.deviance + 1e-300
        ):
            return False
        return self.problem.qr(one.model | other.model).rank == one.rank

    def _ordered(self, entries: list[Candidate]) -> list[Candidate]:
        def order(one: Candidate, other: Candidate) -> float:
            if abs(one.cost - other.cost) > self.criterion.tie(one.cost):
                return one.cost - other.cost
            # Ties go to fewer terms, and then to the terms written first.
            first, second = ((e.size, np.flatnonzero(e.model).tolist()) for e in (one, other))
            return -1 if first < second else 1

        return sorted(entries, key=functools.cmp_to_key(order))  # type: ignore[arg-type]
