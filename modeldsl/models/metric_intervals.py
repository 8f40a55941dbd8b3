"""How far a model's metrics would move on other rows like those that were scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldsl.core.columns import Positions
from modeldsl.core.results import Notes
from modeldsl.linalg.arrays import grouped
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.parallel import mapped


def metric_intervals(
    scored: Scored,
    metrics: Sequence[str],
    resamples: int,
    seed: int,
    level: float,
    notes: Notes,
    clusters: Positions | None = None,
) -> pd.DataFrame:
    """Percentile intervals from resampling the scored rows, or whole clusters of them.

    The model stays as it is.
    """
    random = np.random.default_rng(seed)

    def measures(rows: Scored) -> list[float]:
        return [float(METRICS[name].measure(rows)) for name in metrics]

    members = [] if clusters is None else grouped(clusters)
    drawn = (_resample(scored, members, random) for _ in range(resamples))
    values, rows = np.array(mapped(measures, drawn, "resample", resamples)), []
    for name, estimate, each in zip(metrics, measures(scored), values.T):
        found = each[~np.isnan(each)] if not np.isnan(estimate) else each[:0]
        if len(found) < resamples and not np.isnan(estimate):
            notes.warn(
                f"{METRICS[name].label} has no value in {resamples - len(found):,} of the "
                f"{resamples:,} resamples, so its interval rests on the others."
            )
        ends = (
            np.quantile(found, [(1 - level) / 2, (1 + level) / 2]) if len(found) else [np.nan] * 2
        )
        rows.append((name, estimate, *ends))
    return pd.DataFrame(rows, columns=["metric", "estimate", "low", "high"])


def _resample(scored: Scored, clusters: Sequence[Positions], random: np.random.Generator) -> Scored:
    """Without clusters, where the weights are whole trials, it is the trials that are drawn."""
    if clusters:
        drawn = random.integers(len(clusters), size=len(clusters))
        return scored.take(np.concatenate([clusters[place] for place in drawn]))
    weights = scored.weights
    if weights is None or not scored.family.weights_are_trials or (weights % 1).any():
        return scored.take(random.integers(len(scored), size=len(scored)))
    outcomes = scored.outcomes
    counts = random.multinomial(int(weights.sum()), outcomes.ravel() / outcomes.sum())
    misses, hits = counts.reshape(outcomes.shape).T.astype(float)
    trials = misses + hits
    return replace(scored, y=hits / np.maximum(trials, 1), weights=trials).take(trials > 0)
