"""Calibration: whether the rows that get some prediction bear it out on average."""

from __future__ import annotations

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats
from modeldsl.estimators.risk_sets import RiskSets
from modeldsl.inference.significance import critical_value
from modeldsl.linalg.arrays import grouped
from modeldsl.models.metrics import Scored, ranks_of

_MOST_BINS = 10
_FEWEST_IN_A_BIN = 5


def calibration_table(scored: Scored, level: float = 0.95) -> pd.DataFrame:
    """The mean prediction and outcome in each tenth of the predictions, lowest first.

    A model of several levels has bins for each `outcome`. For times until an event, the bins are of
    the hazard, and the figures are the events to a row, expected and observed.
    """
    predicted, family = scored.predicted, scored.family
    if predicted.ndim > 1:
        shares = family.shares(scored.y)
        tables = {
            label: _binned(scored, chances, chances, observed, level, is_share=True)
            for label, chances, observed in zip(family.labels, predicted.T, shares.T)
        }
        return pd.concat(tables, names=["outcome"]).reset_index(level=0).reset_index(drop=True)
    if scored.y.ndim > 1:
        expected = RiskSets(scored.y).expected_events(scored.predictor)
        return _binned(scored, predicted, expected, scored.y[:, 1], level, is_share=True)
    return _binned(scored, predicted, predicted, scored.y, level, family.weights_are_trials)


def _binned(
    scored: Scored, by: Floats, predicted: Floats, observed: Floats, level: float, is_share: bool
) -> pd.DataFrame:
    weights = np.ones(len(by)) if scored.weights is None else scored.weights
    counts = weights if scored.family.weights_are_trials else np.ones(len(by))
    rows = []
    for its in grouped(_bins(by, counts)):
        shares, n = weights[its] / weights[its].sum(), counts[its].sum()
        mean = shares @ observed[its]
        if not is_share:
            ends = _t_interval(observed[its], shares, level)
        else:  # weights that are not trials leave Kish's effective number of rows
            ends = _wilson(mean, n if counts is weights else 1 / (shares @ shares), level)
        rows.append((shares @ predicted[its], mean, n if n % 1 else int(n), *ends))
    return pd.DataFrame(rows, columns=["predicted", "observed", "n", "low", "high"])


def _bins(predicted: Floats, counts: Floats) -> np.ndarray:
    """Of about one size. Equal predictions stay together, in the bin where their middle falls."""
    ranks = ranks_of(predicted)
    sizes = np.bincount(ranks, counts)
    bins = np.clip(sizes.sum() // _FEWEST_IN_A_BIN, 1, _MOST_BINS)
    places = ((sizes.cumsum() - sizes / 2) * bins // sizes.sum()).astype(np.intp)
    return np.unique(places, return_inverse=True)[1][ranks]


def _t_interval(values: Floats, shares: Floats, level: float) -> tuple[float, float]:
    if (df := len(values) - 1) < 1:
        return np.nan, np.nan
    mean = shares @ values
    error = np.sqrt(np.sum((shares * (values - mean)) ** 2) * len(values) / df)
    return mean - critical_value(df, level) * error, mean + critical_value(df, level) * error


def _wilson(share: float, n: float, level: float) -> tuple[float, float]:
    pad = critical_value(np.inf, level) ** 2 / n
    reach = np.sqrt(max(pad * share * (1 - share), 0) + pad**2 / 4)
    low, high = ((share + pad / 2 + side * reach) / (1 + pad) for side in (-1, 1))
    return (low if share > 0 else 0.0), (high if share < 1 else 1.0)
