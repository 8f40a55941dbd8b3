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
