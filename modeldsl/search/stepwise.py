"""Stepwise search: one loop for every direction, criterion, family and kind of resampling."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.inference.covariance import Covariance
from modeldsl.inference.significance import deviance_test, nested_wald_test
from modeldsl.search.criteria import CriterionContext, Fits
from modeldsl.search.scorers import Candidate, InSample, Scorer
from modeldsl.search.selection import Choice, Search, no_room

Ending = Literal["no better", "no moves", "max", "perfect", "cycle"]


class Round(NamedTuple):
    """The moves that were open from a stop, and the place of the one taken."""

    terms: Positions
    fits: Fits
    costs: Floats
    taken: int | None


@dataclass(frozen=True, eq=False)
class StepwiseResult(Choice):
    search: Stepwise
    scorer: Scorer
    context: CriterionContext
    stops: list[Candidate]
    rounds: list[Round]
    chosen: int
    ending: Ending

    @property
    def by_size(self) -> Mapping[int, Mask]:
        sized = {stop.size: stop.model for stop in self.stops if self.search.each_size}
        return {size: sized[size] for size in sorted(sized) if size <= self.search.limit}


@dataclass(frozen=True, kw_only=True)
class Stepwise(Search):
    direction: str
    start: tuple[int, ...] | None  # None is every term
    enter: float
    remove: float
    covariance: Covariance = field(default_factory=Covariance)  # for `by p`

    @property
    def limit(self) -> float:
        return math.inf if self.most is None else self.most

    def choose(self, problem: Problem) -> StepwiseResult:
        scope = problem.scope
        kept = scope.mask(self.keep)
        scorer = self.scorer(
            problem, kept | (scope.everything() if self.start is None else scope.mask(self.start))
        )
        context, perfect, free = self.context(problem, kept), scorer.in_sample.perfect, ~kept
        stops, rounds = [self._first_stop(scorer, context)], []
        visited = {scorer.model.tobytes()}
        ending: Ending | None = None
        while not ending:
            here = stops[-1]
            size = here.size
            progress.report(f"step {len(stops)}")
            terms = self._open_moves(scope.movable(here.model, free), here, size, perfect)
            if not len(terms):
                ending = "max" if size >= self.limit and size < len(scope) else "no moves"
                break
            fits = scorer.trials(terms)
            costs = self._costs(scorer, terms, fits, context)
            taken = self._best_move(terms, fits, costs, here, size > self.limit, perfect)
            if taken is None:
                ending = "no better"
            else:
                term, model = int(terms[taken]), here.model.copy()
                model[term] = not model[term]
                if model.tobytes() in visited:  # thresholds on p-values can lead in a circle
                    taken, ending = None, "cycle"
                else:
                    visited.add(model.tobytes())
                    scorer.move(term)
                    stops.append(
                        Candidate(model, fits.deviance[taken], fits.rank[taken], costs[taken])
                    )
            rounds.append(Round(terms, Fits(fits.deviance, fits.rank, fits.held_out), costs, taken))
        chosen = len(stops) - 1
        if self.each_size:
            settled = self.settled_on(scorer, stops[self._best_stop(stops)], stops)
            chosen = next(place for place, stop in enumerate(stops) if stop is settled)
        ending = "perfect" if stops[-1].deviance <= perfect else ending
        return StepwiseResult(
            stops[chosen].model, self, scorer, context, stops, rounds, chosen, ending
        )

    def _first_stop(self, scorer: Scorer, context: CriterionContext) -> Candidate:
        fits = scorer.current()
        if fits.rank >= context.n:
            raise no_room(scorer.problem, "Starting from there")
        if math.isnan(fits.deviance):
            raise ScriptError(
                "The fit of the starting model did not converge.",
                "Start from a smaller model, as `step forward` does.",
            )
        cost = float(self.criterion.costs(fits, context)) if self.criterion.score else np.nan
        if self.criterion.score and math.isnan(cost):
            raise ScriptError(
                f"{self.criterion.label} is undefined for the starting model, with its "
                f"{fits.rank:,} coefficients on {context.n:,} rows.",
                "Start from a smaller model, as `step forward` does, or use another criterion.",
            )
        return Candidate(scorer.model.copy(), fits.deviance, fits.rank, cost)

    def _open_moves(self, movable: Mask, here: Candidate, size: int, perfect: float) -> Positions:
        may_add = self.direction != "backward" and size < self.limit and here.deviance > perfect
        may_drop = self.direction != "forward" or size > self.limit
        if may_add != may_drop:
            movable &= here.model != may_add
        return (movable if may_add or may_drop else movable[:0]).nonzero()[0]

    def _costs(
        self, scorer: Scorer, terms: Positions, fits: Fits, context: CriterionContext
    ) -> Floats:
        if self.criterion.score:
            costs = self.criterion.costs(fits, context)
        elif self.covariance.is_classical:
            costs = _log_p_values(scorer.in_sample, fits)
        else:
            costs = _wald_log_p_values(scorer, terms, self.covariance)
        return np.where(fits.rank < context.n, costs, np.nan)

    def _best_move(
        self,
        terms: Positions,
        fits: Fits,
        costs: Floats,
        here: Candidate,
        too_big: bool,
        perfect: float,
    ) -> int | None:
        idle = fits.rank == here.rank
        if np.count_nonzero(idle):
            if len(redundant := (idle & here.model[terms]).nonzero()[0]):
                return int(redundant[-1])
            costs = np.where(idle, np.nan, costs)
        if here.deviance <= perfect and not (too_big or self.each_size):
            return None
        if self.criterion.score:
            must_beat = math.inf if self.each_size or too_big else here.cost
            return self._lowest(costs, must_beat)
        dropping = here.model[terms]
        must_beat = math.inf if too_big else -math.log(self.remove)
        drop = self._lowest(np.where(dropping, -costs, np.nan), must_beat)
        add = self._lowest(np.where(dropping, np.nan, costs), math.log(self.enter))
        return add if drop is None else drop

    def _lowest(self, costs: Floats, must_beat: float) -> int | None:
        """The first of those that tie for lowest, if that is lower than `must_beat`."""
        lowest = float(np.fmin.reduce(costs))
        tied = lowest + self.criterion.tie(lowest)
        return int((costs <= tied).argmax()) if tied < must_beat else None

    def _best_stop(self, stops: list[Candidate]) -> int:
        smallest_first = sorted(range(len(stops)), key=lambda place: stops[place].size)
        allowed = [place for place in smallest_first if stops[place].size <= self.limit]
        return allowed[self._lowest(np.array([stops[i].cost for i in allowed]), math.inf) or 0]


def _log_p_values(scorer: InSample, fits: Fits) -> Floats:
    """Of each move from the current model, as `anova` of the two would give it."""
    here, family = scorer.current(), scorer.problem.family
    sizes = family.coefficient_count(here.rank), family.coefficient_count(fits.rank)
    pearson = np.nan
    if family.estimates_dispersion:
        pearson = np.where(fits.rank > here.rank, scorer.pearson(fits), scorer.pearson(here))
    change, spare = np.abs(fits.deviance - here.deviance), len(scorer.problem) - np.maximum(*sizes)
    return deviance_test(family, change, np.abs(np.subtract(*sizes)), pearson, spare)[1]


def _wald_log_p_values(scorer: Scorer, terms: Positions, covariance: Covariance) -> Floats:
    problem, scope = scorer.problem, scorer.problem.scope

    @cache
    def fit_with(term: int | None) -> Fit:
        return covariance.fit(
            problem.narrowed(scorer.model | scope.mask([] if term is None else [term]))
        )

    def log_p(term: int) -> float:
        larger, smaller = scorer.model | scope.mask([term]), scorer.model & ~scope.mask([term])
        outer, inner = (problem.r_factor[:, scope.columns(model)] for model in (larger, smaller))
        fit = fit_with(None if scorer.model[term] else term)
        return nested_wald_test(fit.estimates, outer, inner)[2] if fit.converged else np.nan

    return np.array([log_p(term) for term in terms.tolist()])
