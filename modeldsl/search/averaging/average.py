"""Model averaging: which models are averaged, and with what weights."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.averaged import averaged_predictor
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.separation import Separation
from modeldsl.inference.covariance import Covariance
from modeldsl.search.averaging.lattice import Lattice
from modeldsl.search.averaging.members import Listed, Members, Swept
from modeldsl.search.averaging.sweeps import can_sweep
from modeldsl.search.criteria import CriterionContext
from modeldsl.search.scorers import LinearScorer, in_sample_scorer
from modeldsl.search.selection import Choice, Search
from modeldsl.search.subsets.branch_and_bound import Subsets
from modeldsl.search.subsets.incumbents import MOST_WITHIN_DELTA

MOST_SWEPT = 2**22  # linear models, fitted all at once
MOST_FITTED = MOST_WITHIN_DELTA  # other models, fitted one by one


@dataclass(frozen=True, eq=False)
class AverageResult(Choice):
    """Its `model` is the whole scope."""

    search: Averaging
    context: CriterionContext
    members: Members
    costs: Floats  # (candidates,): NaN for one that has no score
    weights: Floats  # (candidates,)
    count: int  # of those that are averaged

    @property
    def importance(self) -> Floats:
        return np.minimum(self.members.totals(self.weights), 1)

    def best(self, count: int) -> Positions:
        """The places of the best few that are averaged, in order."""
        count = min(count, self.count)
        places = np.sort(np.argpartition(self.costs, count - 1)[:count])
        return places[np.argsort(self.costs[places], kind="stable")]

    @property
    def best_model(self) -> Mask:
        return self.members.masks(self.best(1))[0]

    def coefficients(self, problem: Problem) -> Floats:
        parameters, weights = self.members.weighed(self.weights)
        return weights @ parameters

    def predictor(self, training: Problem, test: Problem) -> Floats:
        offset = test.shift[-1] + (0 if test.offset is None else test.offset)
        return averaged_predictor(test.family, *self.members.weighed(self.weights), test.x, offset)

    def is_separated(self, problem: Problem) -> bool:
        return Choice(self.best_model).is_separated(problem)

    def held_fixed(self) -> Averaging:
        return self.search

    def fit(self, problem: Problem) -> Fit:
        """What the family learns from a fit, such as θ, is that of the best model."""
        estimates, separated = self.members.pooled(self.weights)
        predictor = estimates.predict(problem.x + problem.shift[:-1], problem.offset)
        best = problem.family.estimator.fit(problem.narrowed(self.best_model))
        family = best.estimates.family
        if not family.rows_are_independent_terms:  # its baseline must go with this predictor
            at_predictor = replace(problem.likelihood().on([]), offset=predictor)
            family = at_predictor.fitted_family(np.zeros(0))
        estimates = replace(estimates, family=family)
        if separated is not None:
            columns = problem.qr(self.model).kept
            estimates = replace(estimates, separation=Separation.of(problem, columns, separated))
        deviance = 0 if best.is_perfect else family.deviance(problem.y, predictor, problem.weights)
        return Fit(estimates, predictor, float(deviance), None, best.is_perfect, True, separated)


@dataclass(frozen=True, kw_only=True)
class Averaging(Search):
    delta: float | None = None
    top: int = 10  # models to list
    seconds: float = 60
    covariance: Covariance = field(default_factory=Covariance)

    def choose(self, problem: Problem) -> AverageResult:
        kept = problem.scope.mask(self.keep)
        context, members = self.context(problem, kept), self._members(problem, kept)
        costs = self.criterion.costs(members.fits, context)
        costs = np.where(members.fits.rank < context.n, costs, np.nan)
        if not math.isfinite(lowest := float(np.fmin.reduce(costs))):
            raise ScriptError(
                f"{self.criterion.label} is undefined for every model on {len(problem):,} rows.",
                "Keep fewer terms, or use another criterion.",
            )
        is_in = costs - lowest <= self._reach + self.criterion.tie(lowest)
        weights = np.where(is_in, np.exp((lowest - costs) / 2), 0)
        weights, model = weights / weights.sum(), problem.scope.everything()
        return AverageResult(model, self, context, members, costs, weights, int(is_in.sum()))

    @property
    def _reach(self) -> float:
        return math.inf if self.delta is None else self.delta

    def _members(self, problem: Problem, kept: Mask) -> Members:
        scope, full = problem.scope, problem.qr(problem.scope.everything())
        is_linear = isinstance(in_sample_scorer(problem, kept), LinearScorer)
        # Otherwise some models are the same fit as others, and `Subsets` counts each fit once.
        are_distinct = not full.aliased and full.rss > problem.perfect_rss
        if are_distinct and is_linear and self.covariance.is_classical:
            lattice = Lattice.of(scope, kept, self.most, MOST_SWEPT)
            if lattice and can_sweep(problem, lattice):
                return Swept(problem, lattice)
        if self.delta is None:
            if not (lattice := Lattice.of(scope, kept, self.most, MOST_FITTED)):
                raise _too_many()
            if are_distinct:
                return Listed(problem, lattice.masks(np.arange(len(lattice))), self.covariance)
        search = Subsets(
            by=self.by,
            keep=self.keep,
            most=self.most,
            top=1,
            seconds=self.seconds,
            delta=self._reach,
        )
        models = np.array([entry.model for entry in search.choose(problem).entries])
        return Listed(problem, models, self.covariance)


def _too_many() -> ScriptError:
    return ScriptError(
        f"There are too many models to average them all. The limit is {MOST_FITTED:,}, or "
        f"{MOST_SWEPT:,} for linear models with classical errors and a few dozen columns, none of "
        "them redundant.",
        "Add `delta 6` to average those within 6 of the best, or narrow it with `max` or `keep`.",
    )
