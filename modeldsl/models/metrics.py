"""The measures of how good predictions are. A new one needs an entry here, and in its families."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.risk_sets import RiskSets
from modeldsl.families.family import Family
from modeldsl.linalg.arrays import grouped
from modeldsl.models.recalibration import calibration_intercept, calibration_slope

_TIE = 1e-10  # predictions that agree to this share count as equal


@dataclass(frozen=True)
class Scored:
    """Observed values beside predictions. For a binomial model, y is the share of events."""

    y: Floats
    predictor: Floats
    family: Family
    weights: Floats | None = None  # how much each row counts
    folds: Positions | None = None  # rows in different folds were predicted by different fits
    threshold: float = 0.5

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Positions | Mask) -> Scored:
        parts = {name: getattr(self, name) for name in ("y", "predictor", "weights", "folds")}
        return replace(self, **{name: v[rows] for name, v in parts.items() if v is not None})

    def by_fold(self) -> Iterator[Scored]:
        return iter([self]) if self.folds is None else map(self.take, grouped(self.folds))

    @property
    def predicted(self) -> Floats:
        return self.family.mean(self.predictor)

    @property
    def errors(self) -> Floats:
        return self.y - self.predicted

    @property
    def within_rows(self) -> Floats | float:
        """The variance among each row's own trials."""
        return self.y * (1 - self.y) if self.family.weights_are_trials else 0.0

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    @property
    def outcomes(self) -> Floats:
        """(rows, outcomes): how many of each row's trials had each."""
        shares = self.family.shares(self.y)
        return shares if self.weights is None else shares * self.weights[:, None]

    def confusion(self) -> Floats:
        """Counts by what was observed (rows) and predicted (columns)."""
        classes = self.family.classes(self.predictor, self.threshold)
        return self.outcomes.T @ (classes[:, None] == np.arange(len(self.family.labels)))

    def losses(self) -> Floats:
        """Each row's squared error or deviance."""
        if self.family.rows_are_independent_terms or self.folds is None:
            return self.family.unit_deviance(self.y, self.predictor)
        losses = np.empty(len(self))
        for rows in grouped(self.folds):
            losses[rows] = self.family.unit_deviance(self.y[rows], self.predictor[rows])
        return losses

    def roc(self, outcome: int = 1) -> tuple[Floats, Floats]:
        """The false and true positives for an outcome at every threshold."""
        chances = np.exp(self.family.log_chances(self.predictor)[:, outcome])
        ranks, counts = ranks_of(-chances), self.outcomes
        hits = counts[:, outcome]
        false, true = (
            np.append(0, np.bincount(ranks, n).cumsum()) for n in (counts.sum(axis=1) - hits, hits)
        )
        return false, true


def ranks_of(values: Floats) -> Positions:
    """From 0, without gaps, and the same for values that tie."""
    order = np.argsort(values)
    rises = np.diff(values[order]) > _TIE * np.abs(values[order][1:])
    ranks = np.empty(len(values), np.intp)
    ranks[order] = np.append(0, rises.cumsum())
    return ranks


def _mse(scored: Scored) -> float:
    return scored.mean(scored.errors**2 + scored.within_rows)


def _r2(scored: Scored) -> float:
    total = scored.mean((scored.y - scored.mean(scored.y)) ** 2 + scored.within_rows)
    return 1 - _mse(scored) / total if total > 1e-28 * scored.mean(scored.y**2) else np.nan


def _mape(scored: Scored) -> float:
    return scored.mean(np.abs(scored.errors / scored.y)) if scored.y.all() else np.nan


def _log_loss(scored: Scored) -> float:
    outcomes, surprise = scored.outcomes, -scored.family.log_chances(scored.predictor)
    return float(np.sum(outcomes * surprise, where=outcomes > 0) / outcomes.sum())


def _over_pairs(pairs_in: Callable[[Scored], tuple[float, float]]) -> Callable[[Scored], float]:
    """Concordant pairs over all pairs. Two fits have no common scale, so a pair is in one fold."""

    def measure(scored: Scored) -> float:
        concordant, pairs = np.sum(list(map(pairs_in, scored.by_fold())), axis=0)
        are_alone = scored.folds is not None and len(np.unique(scored.folds)) == len(scored)
        return concordant / pairs if pairs and not are_alone else np.nan  # a row's trials all tie

    return measure


def _outcome_pairs(scored: Scored) -> tuple[float, float]:
    false, true = scored.roc()
    return float(np.diff(false) @ (true[1:] + true[:-1])) / 2, false[-1] * true[-1]


def _survival_pairs(scored: Scored) -> tuple[float, float]:
    """Each event against the rows that outlasted it, which are a prefix of the risk sets' order.

    A prefix is one block for each bit of its length, and each size of block is sorted once.
    """
    sets, ranks = RiskSets(scored.y), ranks_of(scored.predicted)
    own, in_order, concordant = ranks[sets.events], ranks[sets.order], 0.0
    for bit in range(len(ranks).bit_length()):
        keys = np.sort((np.arange(len(ranks)) >> bit) * len(ranks) + in_order)
        blocks = sets.outlasting >> bit
        blocks, wanted = blocks[blocks % 2 == 1] - 1, own[blocks % 2 == 1]
        sides: Any = ("left", "right")
        below = sum(np.searchsorted(keys, blocks * len(ranks) + wanted, side) for side in sides)
        concordant += np.sum(below / 2 - (blocks << bit))
    return concordant, float(sets.outlasting.sum())


def _recall(outcome: int) -> Callable[[Scored], float]:
    return lambda scored: scored.confusion()[outcome, outcome] / scored.confusion()[outcome].sum()


@dataclass(frozen=True)
class Metric:
    label: str
    summary: str
    measure: Callable[[Scored], float]
    highest_wins: bool = False
    undefined: str = ""  # when it has no value
    ideal: float | None = None  # where the nearest to this wins

    def costs(self, values: Any) -> Any:
        """The values on a scale where the lowest wins."""
        if self.ideal is not None:
            return abs(values - self.ideal)
        return -values if self.highest_wins else values


_ONE_OUTCOME = "the rows do not hold both outcomes"

METRICS = {
    "rmse": Metric(
        "RMSE",
        "Root mean squared error: the typical miss, in the response's units. It divides by n.",
        lambda scored: np.sqrt(_mse(scored)),
    ),
    "mae": Metric(
        "MAE",
        "Mean absolute error: the average miss. A few large misses sway it less than the RMSE.",
        lambda scored: scored.mean(np.abs(scored.errors)),
    ),
    "mse": Metric("MSE", "Mean squared error: the square of the RMSE.", _mse),
    "mape": Metric(
        "MAPE",
        "The mean miss as a share of the observed value: 0.1 is 10%.",
        _mape,
        undefined="an observed value is 0",
    ),
    "r2": Metric(
        "R²",
        "The share of the scored rows' variation that the predictions account for. Below 0, "
        "they do worse than those rows' own mean.",
        _r2,
        highest_wins=True,
        undefined="the observed values are all the same",
    ),
    "deviance": Metric(
        "Mean deviance",
        "The family's mean deviance, which weighs a miss against the size of the mean. For any "
        "model of counts it is Poisson's.",
        lambda scored: scored.mean(scored.losses()),
    ),
    "accuracy": Metric(
        "Accuracy",
        "The share of rows classed rightly: at the threshold, or as their likeliest level.",
        lambda scored: scored.confusion().trace() / scored.outcomes.sum(),
        highest_wins=True,
    ),
    "auc": Metric(
        "AUC",
        "The chance that an event gets a higher probability than a non-event. 0.5 is guessing.",
        _over_pairs(_outcome_pairs),
        highest_wins=True,
        undefined="it compares the two outcomes among the rows of one fit, and no fit has both",
    ),
    "concordance": Metric(
        "Concordance",
        "The chance that of two rows, the one whose event comes first has the higher hazard. 0.5 "
        "is guessing.",
        _over_pairs(_survival_pairs),
        highest_wins=True,
        undefined="it compares an event with later rows of one fit, and no fit has such a pair",
    ),
    "logloss": Metric(
        "Log loss",
        "The mean of -log(the probability given to what happened). Lower is better.",
        _log_loss,
    ),
    "brier": Metric("Brier", "The mean squared error of the probabilities.", _mse),
    "sensitivity": Metric(
        "Sensitivity",
        "The share of events that are flagged at the threshold.",
        _recall(1),
        highest_wins=True,
        undefined=_ONE_OUTCOME,
    ),
    "specificity": Metric(
        "Specificity",
        "The share of non-events that are not flagged at the threshold.",
        _recall(0),
        highest_wins=True,
        undefined=_ONE_OUTCOME,
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        "The slope of the outcomes on the predictions, on the link's scale. 1 is right; below 1, "
        "the predictions are too extreme, as they are when a model overfits.",
        calibration_slope,
        undefined="the predictions or the outcomes are all alike, or one foretells the other",
        ideal=1,
    ),
    "calibration_intercept": Metric(
        "Calibration intercept",
        "What the predictions lack on average, on the link's scale, with the slope held at 1. 0 is "
        "right; above 0, they are too low.",
        calibration_intercept,
        undefined="no shift of the predictions fits these outcomes",
        ideal=0,
    ),
}
