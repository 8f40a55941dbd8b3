"""Tests of a smaller model against a larger one, by their deviances or by Wald's method."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from modeldsl.core.columns import Floats
from modeldsl.estimators.fit import Estimates
from modeldsl.linalg.arrays import lengths_of

if TYPE_CHECKING:
    from modeldsl.families.family import Family

_SMALLEST = 1e-290
_NO_DIRECTION = 1e-7  # a singular value below this, of unit columns, is rounding error


def f_test(change: Any, df: Any, rss: Any, df_residual: Any) -> tuple[Floats, Floats]:
    """F, and the log of its p-value, which goes on ranking where the p-value itself is 0."""
    df = np.where(df > 0, df, np.nan)
    statistic = np.maximum(change, 0) / df / np.divide(rss, df_residual)
    p = special.fdtrc(df, df_residual, statistic)
    # The first term of the incomplete beta function's continued fraction.
    a, b, x = df_residual / 2, df / 2, df_residual / (df_residual + df * statistic)
    far = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
    far -= np.log1p(-(a + b) * x / (a + 1))
    return statistic, np.where(p < _SMALLEST, far, np.log(p))


def likelihood_ratio_test(change: Any, df: Any) -> tuple[Floats, Floats]:
    """The chi-squared statistic, and the log of its p-value."""
    statistic = np.where(df > 0, np.maximum(change, 0), np.nan)
    p = special.chdtrc(df, statistic)
    a, x = df / 2, statistic / 2
    far = (a - 1) * np.log(x) - x - special.gammaln(a) - np.log1p(-(a - 1) / x)
    return statistic, np.where(p < _SMALLEST, far, np.log(p))


def deviance_test(
    family: Family, change: Any, df: Any, pearson: Any, df_residual: Any
) -> tuple[Floats, Floats]:
    """As R's anova. `pearson` and `df_residual` are those of the larger model."""
    if family.estimates_dispersion:
        return f_test(change, df, pearson, df_residual)
    return likelihood_ratio_test(change, df)


def wald_test(
    estimates: Estimates, restrictions: Floats, targets: Floats | float = 0.0
) -> tuple[float, int, float]:
    """That these combinations of the shifted columns' coefficients are at their targets.

    It gives F or chi-squared, its degrees of freedom, and the log of its p-value.
    """
    assert estimates.covariance_factor is not None
    slopes = estimates.by_column(estimates.parameters).copy()
    slopes[:1] += estimates.shift[-1]
    gaps = ((restrictions @ slopes).T - targets).T.ravel()
    factor = np.tensordot(restrictions, estimates.by_column(estimates.covariance_factor), 1)
    if not (df := len(gaps)):
        return math.nan, 0, math.nan
    factor = factor.reshape(df, -1)
    lengths = lengths_of(factor.T)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        return math.nan, df, math.nan
    sizes, _, rank, _ = np.linalg.lstsq(factor / lengths[:, None], gaps / lengths, _NO_DIRECTION)
    squares = float(sizes @ sizes) if rank == df else math.nan  # too few clusters for so many
    return _judged(estimates, squares, df)


def _judged(estimates: Estimates, squares: float, df: int) -> tuple[float, int, float]:
    if math.isinf(estimates.df):
        statistic, log_p = likelihood_ratio_test(squares, np.int64(df))
    else:
        statistic, log_p = f_test(squares, np.int64(df), estimates.df, estimates.df)
    return float(statistic), df, float(log_p)


def nested_wald_test(
    estimates: Estimates, outer: Floats, inner: Floats, base: Floats | None = None
) -> tuple[float, int, float]:
    """That the fit of the columns `outer` lies in the span of `inner`, after the offset `base`."""
    units, triangle = np.linalg.qr(outer[:, estimates.estimated])
    within = units.T @ (inner / np.maximum(lengths_of(inner), 1e-300))
    directions, sizes, _ = np.linalg.svd(np.pad(within, [(0, 0), (0, 1)]))
    beyond = directions[:, (sizes > _NO_DIRECTION).sum() :].T
    restrictions = np.zeros((len(beyond), outer.shape[1]))
    restrictions[:, estimates.estimated] = beyond @ triangle
    return wald_test(estimates, restrictions, 0.0 if base is None else beyond @ (base @ units))


def stepwise_wald_test(
    estimates: Estimates, whole: Floats, larger: Floats, smaller: Floats
) -> tuple[float, int, float]:
    """`smaller` against `larger`, by the covariance of the `whole` model, as in car::Anova."""
    (far, df, _), (near, less, _) = (
        nested_wald_test(estimates, whole, inner) for inner in (smaller, larger)
    )
    if df == less:
        return math.nan, 0, math.nan
    if not math.isinf(estimates.df):
        far, near = far * df, near * less
    return _judged(estimates, max(far - near, 0) if less else far, df - less)


def critical_value(df: float, level: float) -> float:
    tail = (1 + level) / 2
    return float(special.ndtri(tail) if math.isinf(df) else special.stdtrit(df, tail))


def two_sided_p(df: float, statistic: Floats) -> Floats:
    far = -np.abs(statistic)
    return 2 * (special.ndtr(far) if math.isinf(df) else special.stdtr(df, far))
