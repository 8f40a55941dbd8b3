"""The one interface that every search works through, and the scorers of the training rows.

Refitting serves any estimator. The others are kernels that give its answers sooner.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators import kernels, newton
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.least_squares import LeastSquares
from modeldsl.estimators.likelihood import Likelihood
from modeldsl.estimators.maximum_likelihood import MaximumLikelihood
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.updatable_qr import Edit
from modeldsl.search.criteria import Fits

# Each edit, after the places among the moved terms that it answers for.
Edits = list[tuple[Positions | slice | int, Edit]]

_TOGETHER = 32  # candidates that share a Hessian


class Candidate(NamedTuple):
    """A scored model. Costs are scores on which lower wins; by p, they are log p-values."""

    model: Mask
    deviance: float
    rank: int
    cost: float

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.model))


class Scorer(ABC):
    """Holds a current model, and scores all the moves from it at once. To move is to toggle."""

    problem: Problem
    model: Mask

    @abstractmethod
    def reset(self, model: Mask) -> None: ...

    @abstractmethod
    def move(self, term: int) -> None: ...

    @abstractmethod
    def current(self) -> Fits: ...

    @abstractmethod
    def trials(self, terms: Positions) -> Fits:
        """The model that moving each term would give."""

    @property
    @abstractmethod
    def in_sample(self) -> InSample: ...

    def floor(self, deviance: Floats, rank: Positions) -> Fits:
        """The best that models with at least this deviance and rank could do."""
        return Fits(deviance, rank)

    def sharpened(self, models: Mask, floors: Fits) -> Fits:
        """Tighter floors for these very models, where many can be had at once."""
        return floors


class InSample(Scorer):
    def __init__(self, problem: Problem, model: Mask, with_coefficients: bool = False) -> None:
        self.problem = problem
        self.with_coefficients = with_coefficients
        self.reset(model)

    @property
    def in_sample(self) -> InSample:
        return self

    def reset(self, model: Mask) -> None:
        self.model = model.copy()
        self.qr = self.problem.qr(model)

    def move(self, term: int) -> None:
        change = self.qr.remove if self.model[term] else self.qr.add
        change(self.problem.scope.blocks[term])
        self.model[term] = not self.model[term]

    @property
    def perfect(self) -> float:
        """The deviance that a perfect fit is given."""
        return self.problem.perfect_deviance

    @abstractmethod
    def coefficients(self) -> Floats:
        """The current model's parameters, for `Problem.predictor`."""

    def pearson(self, fits: Fits) -> Any:
        return np.maximum(self.problem.pearson(fits.coefficients), self.perfect)

    def is_separated(self) -> bool:
        return False


class OutOfSample(Scorer):
    """Scores on rows held out. Scorers of the training rows follow the one of all the rows."""

    weights: Floats | None  # of the scored rows

    def __init__(self, whole: InSample, trained: Iterable[InSample] = ()) -> None:
        self.whole, self.problem = whole, whole.problem
        self._in_step = list(dict.fromkeys([whole, *trained]))

    @property
    def model(self) -> Mask:  # type: ignore[override]
        return self.whole.model

    @property
    def in_sample(self) -> InSample:
        return self.whole

    def reset(self, model: Mask) -> None:
        for scorer in self._in_step:
            scorer.reset(model)

    def move(self, term: int) -> None:
        for scorer in self._in_step:
            scorer.move(term)

    @abstractmethod
    def row_losses(self) -> Floats:
        """The current model's deviance, before weights, on each scored row when it is held out.

        It has a row for each pass.
        """


class RefitScorer(InSample):
    """Has the family's estimator fit every candidate."""

    def _fit(self, model: Mask) -> Fit:
        return self.problem.family.estimator.fit(self.problem.narrowed(model))

    def _fits(self, model: Mask) -> Fits:
        fit, whole = self._fit(model), self.problem.likelihood(scaled=False)
        parameters = np.zeros(whole.size)
        parameters[whole.places(self.problem.scope.columns(model))] = fit.estimates.parameters
        deviance = max(fit.deviance, self.perfect) if fit.converged else np.nan
        return Fits(deviance, fit.rank, None, parameters)

    def current(self) -> Fits:
        return self._fits(self.model)

    def coefficients(self) -> Floats:
        return self.current().coefficients

    def trials(self, terms: Positions) -> Fits:
        each = [self._fits(self.model ^ self.problem.scope.mask([term])) for term in terms]
        deviance, rank, _, parameters = map(np.array, zip(*each))
        return Fits(deviance, rank, None, parameters)

    def is_separated(self) -> bool:
        return self._fit(self.model).estimates.separation is not None


class LinearScorer(InSample):
    """Reads every move off one factorisation of the R factor."""

    def pearson(self, fits: Fits) -> Any:
        return fits.deviance

    def coefficients(self) -> Floats:
        return self.qr.coefficients() / self.problem.norms[:-1]

    def current(self) -> Fits:
        coefficients = self.coefficients() if self.with_coefficients else None
        return Fits(max(self.qr.rss, self.perfect), self.qr.rank, None, coefficients)

    def trials(self, terms: Positions) -> Fits:
        return self.fits_after(self.edits(terms), len(terms))

    def edits(self, terms: Positions) -> Edits:
        scope, qr, detail = self.problem.scope, self.qr, self.with_coefficients
        leaving = self.model[terms]
        if scope.is_simple and not np.count_nonzero(leaving):
            return [(slice(None), qr.joining(scope.first[terms], detail))]
        entangled = leaving & bool(qr.aliased)
        if qr.aliased:
            entangled &= np.isin(terms, scope.owners[qr.entangled()])
        alone = (scope.widths[terms] == 1) & ~entangled
        edits: Edits = []
        for chosen, edit in ((alone & ~leaving, qr.joining), (alone & leaving, qr.leaving)):
            if len(places := chosen.nonzero()[0]):
                edits.append((places, edit(scope.first[terms[places]], detail)))
        for place in (~alone).nonzero()[0].tolist():
            block = scope.blocks[terms[place]]
            together = qr.leaving_together if leaving[place] else qr.joining_together
            edits.append((place, (self._refit if entangled[place] else together)(block, detail)))
        return edits

    def _refit(self, block: range, detail: bool) -> Edit:
        """Drop columns that take part in a dependency: others may step in for them."""
        without = self.qr.copy()
        without.remove(block)
        df = without.rank - self.qr.rank
        rss = without.rss if df else self.qr.rss
        if not detail:
            return Edit(rss, df)
        lost = without.joining_together(block, detail).directions
        assert lost is not None
        # The last column is no direction of the span. It carries the coefficients to the refit's.
        change = without.coefficients() - self.qr.coefficients()
        return Edit(rss, df, np.column_stack([lost, change]), np.eye(lost.shape[1] + 1)[-1])

    def fits_after(self, edits: Edits, count: int) -> Fits:
        rss, df = np.empty(count), np.empty(count, np.intp)
        for places, edit in edits:
            rss[places], df[places] = edit.rss, edit.df
        coefficients = None
        if self.with_coefficients:
            changes = np.empty((count, self.problem.scope.width))
            for places, (_, _, directions, distances) in edits:
                assert directions is not None and distances is not None
                is_block = isinstance(places, int)
                changes[places] = directions @ distances if is_block else (directions * distances).T
            coefficients = (self.qr.coefficients() + changes) / self.problem.norms[:-1]
        return Fits(np.maximum(rss, self.perfect), df + len(self.qr.kept), None, coefficients)


class NewtonScorer(InSample):
    """Finds ranks as the linear scorer does, and fits a step's candidates from a warm start."""

    _near: Floats | None = None  # the last fit, on the scaled columns
    _deviance: float | None = None  # the current model's, once it is fitted

    @cached_property
    def _likelihood(self) -> Likelihood:
        return self.problem.likelihood()

    @cached_property
    def _ceiling(self) -> float:
        """No model of the scope has a larger deviance."""
        smallest = self._likelihood.on(range(self.problem.scope.intercept))
        return np.nan_to_num(1.001 * smallest.solve().deviance, nan=np.inf)

    def reset(self, model: Mask) -> None:
        super().reset(model)
        self._deviance = None
        self._tried: dict[int, tuple[Floats, float]] = {}

    def move(self, term: int) -> None:
        super().move(term)
        self._near, self._deviance = self._tried.get(term, (self._near, None))
        self._tried = {}

    def _solved(self) -> Floats:
        if self._deviance is None:
            solution = self._solution()
            self._near = np.zeros(self._likelihood.size)
            self._near[self._likelihood.places(self.qr.kept)] = solution.parameters
            self._deviance = solution.deviance if solution.converged else np.nan
        assert self._near is not None
        return self._near

    def _solution(self) -> newton.Solution:
        kept = self.qr.kept
        start = None if self._near is None else self._near[self._likelihood.places(kept)]
        return self._likelihood.on(kept).solve(start, self._ceiling)

    def is_separated(self) -> bool:
        return bool(self._likelihood.on(self.qr.kept).separated_rows(self._solution()).any())

    def coefficients(self) -> Floats:
        return self._solved() / self.problem.parameter_norms

    def current(self) -> Fits:
        coefficients = self.coefficients()
        assert self._deviance is not None
        return Fits(np.maximum(self._deviance, self.perfect), self.qr.rank, None, coefficients)

    def _kept_after(self, term: int) -> list[int]:
        block, qr = self.problem.scope.blocks[term], self.qr
        if not self.model[term]:
            return qr.kept + [block[place] for place in qr.beside(block).kept]
        if not qr.aliased:
            return [column for column in qr.kept if column not in block]
        without = qr.copy()
        without.remove(block)
        return without.kept

    def trials(self, terms: Positions) -> Fits:
        near, models = self._solved(), [self._kept_after(term) for term in terms]
        coefficients, deviances = np.zeros((len(terms), len(near))), np.empty(len(terms))
        for start in range(0, len(terms), _TOGETHER):
            batch = slice(start, start + _TOGETHER)
            used = np.array(sorted(set(self.qr.kept).union(*models[batch])), np.intp)
            within = [np.searchsorted(used, model).tolist() for model in models[batch]]
            likelihood, places = self._likelihood.on(used), self._likelihood.places(used)
            solved = newton.solve_together(likelihood, within, near[places], self._ceiling)
            coefficients[batch, places], deviances[batch] = solved
        self._tried = dict(zip(terms.tolist(), zip(coefficients, deviances)))
        ranks = np.array([len(model) for model in models])
        parameters = coefficients / self.problem.parameter_norms
        return Fits(np.maximum(deviances, self.perfect), ranks, None, parameters)


_KERNELS: dict[type, type[InSample]] = {LeastSquares: LinearScorer, MaximumLikelihood: NewtonScorer}


def in_sample_scorer(problem: Problem, model: Mask, with_coefficients: bool = False) -> InSample:
    kernel = _KERNELS.get(type(problem.family.estimator)) if kernels.are_on() else None
    return (kernel or RefitScorer)(problem, model, with_coefficients)
