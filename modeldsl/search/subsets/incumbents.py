"""The best models that an exact search has found so far, and what it takes to join them."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import time
from collections import defaultdict

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.search.criteria import Criterion, CriterionContext, Fits
from modeldsl.search.scorers import Candidate, Scorer

MOST_WITHIN_DELTA = 10_000  # models
_SAME_DEVIANCE = 1e-6  # relative; two fits further apart than this are surely different


class OutOfTime(ScriptError):
    """`gap` is the most by which any model's cost can be below `best`'s. It may be infinite."""

    def __init__(self, seconds: float, best: Candidate) -> None:
        super().__init__(f"The search had not proved its answer within {seconds:g} seconds.")
        self.best, self.gap = best, math.inf


class Incumbents:
    """The `top` best models: in one ranking, or with `each_size` in a ranking for each size."""

    def __init__(
        self,
        scorer: Scorer,
        criterion: Criterion,
        context: CriterionContext,
        most: int,
        top: int,
        each_size: bool,
        seconds: float,
    ) -> None:
        self.scorer, self.criterion, self.context = scorer, criterion, context
        self.problem, self.scope = scorer.problem, scorer.problem.scope
        self.kept, self.most, self.top, self.each_size = scorer.model.copy(), most, top, each_size
        self._seconds, self._began = seconds, time.monotonic()
        self._rankings: dict[int, list[Candidate]] = defaultdict(list)
        self._judged: set[bytes] = set()
        self._order = functools.cmp_to_key(self._compare)
        self._delta: float | None = None
        # For each size, the cost above which a model is of no interest.
        self.limits = np.where(np.arange(len(self.scope) + 1) <= most, np.inf, -np.inf)

    def entries(self) -> list[Candidate]:
        """Best first."""
        return sorted(itertools.chain(*self._rankings.values()), key=self._order)

    @property
    def best_size(self) -> int:
        return next((entry.size for entry in self.entries()), 0)

    def admit_within(self, delta: float) -> None:
        """Once the best model is proved, make room for every model within `delta` of it."""
        best = self.entries()[0]
        self._delta, self.top, self._judged = delta, MOST_WITHIN_DELTA + 1, {best.model.tobytes()}
        self.limits[: self.most + 1] = best.cost + delta + self.criterion.tie(best.cost)

    @property
    def elapsed(self) -> float:
        """In seconds."""
        return time.monotonic() - self._began

    @property
    def time_used(self) -> float:
        """As a share of the time allowed."""
        return self.elapsed / self._seconds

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

    def least_costs(
        self, deviance: Floats, rank: Positions, inside: Mask, undecided: Mask
    ) -> Floats:
        """The same for m nodes, or infinity where no model is of interest.

        `rank` is that of each smallest model, and every undecided term must add to it.
        """
        size = inside.sum(axis=1, keepdims=True)
        extra = np.arange(len(self.scope) + 1 if self.each_size else 1)
        extra = np.minimum(extra, undecided.sum(axis=1, keepdims=True))
        costs = self.lowest_costs(deviance[:, None], rank[:, None] + extra)
        return np.where(costs <= self.limits[size + extra], costs, np.inf).min(axis=1)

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
        ranking = self._rankings[entry.size if self.each_size else -1]
        if (twin := self._place_of_same_fit(entry, ranking)) is not None:
            entry = min(entry, ranking.pop(twin), key=self._order)
        bisect.insort(ranking, entry, key=self._order)
        del ranking[self.top :]
        if len(ranking) < self.top:
            return
        if self._delta is not None:
            raise ScriptError(
                f"More than {MOST_WITHIN_DELTA:,} models are within {self._delta:g} of the best.",
                "Use a smaller `delta`, or narrow the search with `max`, `keep` or fewer terms.",
            )
        sizes = entry.size if self.each_size else slice(self.most + 1)
        self.limits[sizes] = ranking[-1].cost + 2 * self.criterion.tie(ranking[-1].cost)

    def _has_idle_term(self, entry: Candidate) -> bool:
        """Whether some term could go and leave the very same fit."""
        scorer = self.scorer.in_sample
        is_perfect = entry.deviance <= scorer.perfect
        spare = np.flatnonzero(self.scope.movable(entry.model, entry.model & ~self.kept))
        if not len(spare) or not (is_perfect or scorer.qr.aliased):
            return False
        without = scorer.trials(spare)
        return bool(((without.rank == entry.rank) | (without.deviance <= scorer.perfect)).any())

    def _place_of_same_fit(self, entry: Candidate, ranking: list[Candidate]) -> int | None:
        """Where a model that spans the same columns is ranked. It has nearly the same cost."""
        margin = _SAME_DEVIANCE * (abs(entry.cost) + self.context.n + entry.deviance)
        first, last = (
            bisect.bisect(ranking, entry.cost + side * margin, key=lambda other: other.cost)
            for side in (-1, 1)
        )
        for place, other in enumerate(ranking[first:last], first):
            if (
                other.rank == entry.rank
                and math.isclose(other.deviance, entry.deviance, rel_tol=_SAME_DEVIANCE)
                and self.problem.qr(entry.model | other.model).rank == entry.rank
            ):
                return place
        return None

    def _compare(self, one: Candidate, other: Candidate) -> int:
        if abs(one.cost - other.cost) > self.criterion.tie(one.cost):
            return -1 if one.cost < other.cost else 1
        # Ties go to fewer terms, and then to the terms written first.
        first, second = ((e.size, np.flatnonzero(e.model).tolist()) for e in (one, other))
        return -1 if first < second else 1
