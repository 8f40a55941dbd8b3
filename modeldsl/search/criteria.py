"""The criteria that a search can go by. A new one needs an entry here, and in its families.

A score may depend on a model only through `Fits`, and must never improve when the deviance or
the rank rises: `subsets` prunes by that. NaN means undefined.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats

if TYPE_CHECKING:
    from modeldsl.families.family import Family


class Fits(NamedTuple):
    """One model, or with arrays many."""

    deviance: Any
    rank: Any
    held_out: Any = None  # the mean deviance of held-out rows, where a criterion asks for it
    coefficients: Any = None  # on request, a row for each model


@dataclass(frozen=True)
class CriterionContext:
    """What all the models of one problem share."""

    n: int
    family: Family
    sample_size: float
    total_weight: float
    loglik_constant: float
    total: float  # the sum of squares that R² is a share of
    total_df: int
    scope_dispersion: float = math.nan  # Pearson's, with every term in

    def loglik(self, deviance: Any) -> Floats:
        return self.loglik_constant + self.family.loglik(deviance, self.n, self.total_weight)


def without_dust(values: Any) -> Any:
    """The intercept-only model has an R² of 0, not of 2e-16."""
    return np.where(np.abs(values) < 1e-12, 0.0, values)


def r2(fits: Fits, of: CriterionContext) -> Floats:
    return 1 - np.divide(fits.deviance, of.total)


def _adjr2(fits: Fits, of: CriterionContext) -> Floats:
    return 1 - np.divide(fits.deviance, of.total) * of.total_df / (of.n - fits.rank)


def _aic(fits: Fits, of: CriterionContext) -> Floats:
    return 2 * (of.family.parameter_count(fits.rank) - of.loglik(fits.deviance))


def _bic(fits: Fits, of: CriterionContext) -> Floats:
    k = of.family.parameter_count(fits.rank)
    return math.log(of.sample_size) * k - 2 * of.loglik(fits.deviance)


def _qaic(fits: Fits, of: CriterionContext) -> Floats:
    loglik = of.loglik(fits.deviance) / max(of.scope_dispersion, 1)
    return 2 * (of.family.parameter_count(fits.rank) - loglik)


def _for_few_rows(fits: Fits, of: CriterionContext) -> Floats:
    k, n = of.family.parameter_count(fits.rank), of.sample_size
    return 2 * k * (k + 1) / np.where(n > k + 1, n - k - 1, np.nan)


def _extractaic(fits: Fits, of: CriterionContext) -> Floats:
    own = of.family.extract_aic(fits.deviance, fits.rank, of.n)
    return _aic(fits, of) if own is None else own


def _cp(fits: Fits, of: CriterionContext) -> Floats:
    return np.divide(fits.deviance, of.scope_dispersion) - of.n + 2 * fits.rank


def _held_out(fits: Fits, of: CriterionContext) -> Floats:
    return of.family.held_out_score(fits.held_out)


@dataclass(frozen=True)
class Criterion:
    label: str
    summary: str
    score: Callable[[Fits, CriterionContext], Floats] | None  # None: it judges moves, not models
    highest_wins: bool = False
    resampled: bool = False
    is_information: bool = False  # it is on the scale of AIC
    needs_full_fit: bool = False

    def costs(self, fits: Fits, of: CriterionContext) -> Floats:
        """Scores on which lower always wins."""
        assert self.score
        return -self.score(fits, of) if self.highest_wins else self.score(fits, of)

    def tie(self, cost: float) -> float:
        """How far from this cost another still equals it, to ten digits."""
        return 1e-10 * max(abs(cost), 0.0 if self.resampled else 1.0)


CRITERIA = {
    "aic": Criterion(
        "AIC",
        "-2 log-likelihood + 2 per parameter, as R's AIC(). Lowest wins. It aims at prediction, "
        "and lets in about one useless term in six.",
        _aic,
        is_information=True,
    ),
    "bic": Criterion(
        "BIC",
        "-2 log-likelihood + ln(n) per parameter. Lowest wins. It is stricter than AIC, and aims "
        "at the terms that really matter.",
        _bic,
        is_information=True,
    ),
    "aicc": Criterion(
        "AICc",
        "AIC + 2k(k + 1)/(n - k - 1), for few rows per parameter. Lowest wins.",
        lambda fits, of: _aic(fits, of) + _for_few_rows(fits, of),
        is_information=True,
    ),
    "extractaic": Criterion(
        "extractAIC",
        "The AIC that R's step() prints: n ln(RSS/n) + 2 per coefficient. It picks what aic picks.",
        _extractaic,
        is_information=True,
    ),
    "qaic": Criterion(
        "QAIC",
        "AIC for the quasi families: the log-likelihood is divided by the whole scope's "
        "dispersion, which counts as a parameter. Lowest wins.",
        _qaic,
        is_information=True,
        needs_full_fit=True,
    ),
    "qaicc": Criterion(
        "QAICc",
        "QAIC with the correction of AICc, for few rows per parameter. Lowest wins.",
        lambda fits, of: _qaic(fits, of) + _for_few_rows(fits, of),
        is_information=True,
        needs_full_fit=True,
    ),
    "adjr2": Criterion(
        "Adj. R²",
        "R² with a charge for each coefficient. Highest wins. It is the most lenient: a term "
        "stays whenever its F is above 1.",
        _adjr2,
        highest_wins=True,
    ),
    "cp": Criterion(
        "Cp",
        "Mallows' Cp: RSS/s² - n + 2 per coefficient, with s² from the full scope. Lowest wins.",
        _cp,
        needs_full_fit=True,
    ),
    "loocv": Criterion(
        "LOO RMSE",
        "The RMSE of predicting each row from all the others. Lowest wins.",
        _held_out,
        resampled=True,
    ),
    "cv": Criterion(
        "CV error",
        "The RMSE of held-out rows, or outside linear models their mean deviance. "
        "Lowest wins. It takes `folds` and `seed`.",
        _held_out,
        resampled=True,
    ),
    "p": Criterion(
        "p-value",
        "For `step` only: adds terms with p below `enter` (0.05), and drops those with p above "
        "`remove` (0.10), by F tests or likelihood-ratio tests.",
        None,
    ),
}
