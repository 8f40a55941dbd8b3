"""Tests of a smaller model against a larger one."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from modeldsl.core.columns import Floats

_SMALLEST = 1e-290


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


def nested_test(
    is_linear: bool, change: Any, df: Any, deviance: Any, df_residual: Any
) -> tuple[Floats, Floats]:
    if is_linear:
        return f_test(change, df, deviance, df_residual)
    return likelihood_ratio_test(change, df)
