"""Seeded data for the benchmarks."""

import numpy as np
import pandas as pd


def regression(rows: int, predictors: int, correlation: float = 0.0, seed: int = 1) -> pd.DataFrame:
    """Neighbouring predictors are correlated, a quarter of them are real, and R² is near 0.5."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(predictors, rows))
    for j in range(1, predictors):
        x[j] = correlation * x[j - 1] + np.sqrt(1 - correlation**2) * x[j]
    real = random.choice(predictors, predictors // 4, replace=False)
    signal = x[real].sum(axis=0)
    frame = pd.DataFrame({f"x{j + 1}": column for j, column in enumerate(x)})
    return frame.assign(y=signal + signal.std() * random.normal(size=rows)).round(6)


def classification(rows: int, predictors: int) -> pd.DataFrame:
    frame = regression(rows, predictors)
    return frame.assign(y=(frame.y > 0).astype(int))


def with_folds(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(fold=np.arange(len(frame)) % 10 + 1)


def of_family(family: str, rows: int, predictors: int) -> pd.DataFrame:
    """Counts, censored times or four levels, from the same signal."""
    frame, random = regression(rows, predictors), np.random.default_rng(2)
    z = frame.y / frame.y.std()
    if family == "negbin":
        return frame.assign(y=random.poisson(random.gamma(3, np.exp(1 + z / 2) / 3)))
    if family == "cox":
        times, ends = random.exponential(np.exp(-z)), random.exponential(3, rows)
        return frame.assign(y=np.minimum(times, ends).round(5), event=(times < ends).astype(int))
    return frame.assign(y=np.digitize(z, [-0.7, 0, 0.7]))


def with_many_levels(rows: int, levels: int) -> pd.DataFrame:
    frame, random = regression(rows, 4), np.random.default_rng(2)
    codes = random.integers(levels, size=rows)
    labels = pd.Categorical.from_codes(codes, [f"g{code:03}" for code in range(levels)])
    return frame.assign(g=labels, y=frame.y + random.normal(size=levels)[codes])
