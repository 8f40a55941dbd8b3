"""The models of an average, fitted all at once or one by one, and their pooled estimates."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.averaged import AveragedEstimates
from modeldsl.estimators.fit import Estimates
from modeldsl.estimators.likelihood import factor_of
from modeldsl.estimators.problem import Problem
from modeldsl.families.links import IDENTITY
from modeldsl.inference.covariance import Covariance
from modeldsl.search.averaging.lattice import Lattice
from modeldsl.search.averaging.sweeps import Sweep
from modeldsl.search.criteria import Fits
from modeldsl.search.scorers import in_sample_scorer

_NEGLIGIBLE = 1e-16  # a weight


class Members(ABC):
    """The candidates of an average, fitted."""

    fits: Fits

    @abstractmethod
    def masks(self, places: Positions) -> Mask: ...

    @abstractmethod
    def totals(self, values: Floats) -> Floats:
        """For each term, the sum of a value over the models that have it."""

    @abstractmethod
    def weighed(self, weights: Floats) -> tuple[Floats, Floats]:
        """Rows of parameters, and their weights, that predict as the average does."""

    @abstractmethod
    def pooled(self, weights: Floats) -> tuple[Estimates, Mask | None]:
        """The averaged estimates, and the rows that the best model with a separation separates."""


class Swept(Members):
    """Linear models, all at once."""

    def __init__(self, problem: Problem, lattice: Lattice) -> None:
        self.problem, self.lattice, self.sweep = problem, lattice, Sweep(problem, lattice)
        self.fits = self.sweep.fits
        self.spare = len(problem) - self.fits.rank

    def masks(self, places: Positions) -> Mask:
        return self.lattice.masks(places)

    def totals(self, values: Floats) -> Floats:
        return self.lattice.totals(values)

    def weighed(self, weights: Floats) -> tuple[Floats, Floats]:
        return self.sweep.averaged(weights, self.fits.deviance / self.spare)[0][None], np.ones(1)

    def pooled(self, weights: Floats) -> tuple[Estimates, Mask | None]:
        dispersions, problem = self.fits.deviance / self.spare, self.problem
        mean, covariance = self.sweep.averaged(weights, dispersions)
        estimates = Estimates(
            problem.family,
            problem.shift,
            mean,
            np.ones(len(mean), bool),
            _factor(covariance),
            float(weights @ self.spare),
            float(weights @ dispersions),
        )
        return estimates, None


class Listed(Members):
    """Any models, one by one."""

    def __init__(self, problem: Problem, models: Mask, covariance: Covariance) -> None:
        self.problem, self.models, self.covariance = problem, models, covariance
        scorer, each = in_sample_scorer(problem, models[0], with_coefficients=True), []
        for number, model in enumerate(models, 1):
            progress.report(f"model {number:,} of {len(models):,}")
            scorer.reset(model)
            each.append(scorer.current())
        deviance, rank, _, parameters = map(np.array, zip(*each))
        self.fits = Fits(deviance, rank, None, parameters)

    def masks(self, places: Positions) -> Mask:
        return self.models[places]

    def totals(self, values: Floats) -> Floats:
        return values @ self.models

    def weighed(self, weights: Floats) -> tuple[Floats, Floats]:
        return self.fits.coefficients[weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE]

    def pooled(self, weights: Floats) -> tuple[Estimates, Mask | None]:
        problem, counted = self.problem, weights > _NEGLIGIBLE
        models, weights = self.models[counted], weights[counted]
        whole = problem.likelihood(scaled=False)
        parameters = np.zeros((len(models), whole.size))
        within, df, dispersion = np.zeros((whole.size, whole.size)), 0.0, 0.0
        separated: dict[float, Mask] = {}
        for place, (model, weight) in enumerate(zip(models, weights.tolist())):
            progress.report(f"errors of model {place + 1:,} of {len(models):,}")
            fit = self.covariance.fit(problem.narrowed(model))
            if fit.separated_rows is not None:
                separated[weight] = fit.separated_rows
            own = fit.estimates
            assert own.covariance_factor is not None
            places = whole.places(problem.scope.columns(model))
            parameters[place, places] = own.parameters
            factor = own.covariance_factor
            within[np.ix_(places, places)] += weight * factor @ factor.T
            df, dispersion = df + weight * own.df, dispersion + weight * own.dispersion
        mean = weights @ parameters
        departures = parameters - mean
        factor = _factor(within + (departures.T * weights) @ departures)
        estimated = np.ones(problem.scope.width, bool)
        plain = Estimates(problem.family, problem.shift, mean, estimated, factor, df, dispersion)
        rows = separated[max(separated)] if separated else None
        if problem.family.link is IDENTITY:
            return plain, rows
        return AveragedEstimates(**vars(plain), weights=weights, departures=departures), rows


def _factor(covariance: Floats) -> Floats:
    """By way of the correlations, so that no column's units cost another its digits."""
    sds = np.sqrt(np.maximum(covariance.diagonal(), 0))
    divisors = np.where(sds > 0, sds, 1.0)
    return sds[:, None] * factor_of(covariance / divisors / divisors[:, None])
