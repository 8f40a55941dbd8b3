"""The measures of how good predictions are. A new one needs only an entry in this table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.families.family import Family


@dataclass(frozen=True)
class Scored:
    """Observed values beside predictions. For a binomial model, y is the share of events."""

    y: Floats
    predictor: Floats
    family: Family
    threshold: float = 0.5

    @property
    def predicted(self) -> Floats:
        return self.family.mean(self.predictor)

    @property
    def errors(self) -> Floats:
        return self.y - self.predicted

    def confusion(self) -> Floats:
        """Counts by what was observed (rows) and predicted (columns), the event second."""
        flagged = self.predicted > self.threshold
        return np.array([[y[~flagged].sum(), y[flagged].sum()] for y in (1 - self.y, self.y)])

    def roc(self) -> tuple[Floats, Floats]:
        """The false and true positive rates at every threshold."""
        _, places = np.unique(-self.predictor, return_inverse=True)
        false, true = (np.append(0, np.bincount(places, y).cumsum()) for y in (1 - self.y, self.y))
        return false / false[-1], true / true[-1]


def _mse(scored: Scored) -> float:
    return float(np.mean(scored.errors**2))


def _r2(scored: Scored) -> float:
    return 1 - _mse(scored) / np.var(scored.y) if np.ptp(scored.y) else np.nan


def _mape(scored: Scored) -> float:
    return float(np.mean(np.abs(scored.errors / scored.y))) if scored.y.all() else np.nan


def _deviance(scored: Scored) -> float:
    return scored.family.deviance(scored.y, scored.predictor, None) / len(scored.y)


def _log_loss(scored: Scored) -> float:
    if_event, if_not = (np.logaddexp(0, sign * scored.predictor) for sign in (-1, 1))
    return float(np.mean(scored.y * if_event + (1 - scored.y) * if_not))


def _auc(scored: Scored) -> float:
    false, true = scored.roc()
    return float(np.diff(false) @ (true[1:] + true[:-1])) / 2


def _recall(outcome: int) -> Callable[[Scored], float]:
    return lambda scored: scored.confusion()[outcome, outcome] / scored.confusion()[outcome].sum()


@dataclass(frozen=True)
class Metric:
    label: str
    summary: str
    measure: Callable[[Scored], float]
    families: tuple[str, ...]
    is_default: bool = False
    highest_wins: bool = False
    undefined: str = ""  # when it has no value


_AMOUNTS, _EVENTS = ("gaussian", "poisson"), ("binomial",)
_ONE_OUTCOME = "the rows do not hold both outcomes"

METRICS = {
    "rmse": Metric(
        "RMSE",
        "Root mean squared error: the typical miss, in the response's units. It divides by n.",
        lambda scored: np.sqrt(_mse(scored)),
        _AMOUNTS,
        is_default=True,
    ),
    "mae": Metric(
        "MAE",
        "Mean absolute error: the average miss. A few large misses sway it less than the RMSE.",
        lambda scored: float(np.mean(np.abs(scored.errors))),
        _AMOUNTS,
        is_default=True,
    ),
    "mse": Metric("MSE", "Mean squared error: the square of the RMSE.", _mse, _AMOUNTS),
    "mape": Metric(
        "MAPE",
        "The mean miss as a share of the observed value: 0.1 is 10%.",
        _mape,
        _AMOUNTS,
        undefined="an observed value is 0",
    ),
    "r2": Metric(
        "R²",
        "The share of the scored rows' variation that the predictions account for. Below 0, "
        "they do worse than those rows' own mean.",
        _r2,
        _AMOUNTS,
        highest_wins=True,
        is_default=True,
        undefined="the observed values are all the same",
    ),
    "deviance": Metric(
        "Mean deviance",
        "For counts: the mean Poisson deviance, which weighs a miss against the count's size.",
        _deviance,
        ("poisson",),
        is_default=True,
    ),
    "accuracy": Metric(
        "Accuracy",
        "The share of rows classed rightly at the threshold.",
        lambda scored: scored.confusion().trace() / len(scored.y),
        _EVENTS,
        highest_wins=True,
        is_default=True,
    ),
    "auc": Metric(
        "AUC",
        "The chance that an event gets a higher probability than a non-event. 0.5 is guessing.",
        _auc,
        _EVENTS,
        highest_wins=True,
        is_default=True,
        undefined=_ONE_OUTCOME,
    ),
    "logloss": Metric(
        "Log loss",
        "The mean of -log(the probability given to what happened). Lower is better.",
        _log_loss,
        _EVENTS,
        is_default=True,
    ),
    "brier": Metric("Brier", "The mean squared error of the probabilities.", _mse, _EVENTS),
    "sensitivity": Metric(
        "Sensitivity",
        "The share of events that are flagged at the threshold.",
        _recall(1),
        _EVENTS,
        highest_wins=True,
        undefined=_ONE_OUTCOME,
    ),
    "specificity": Metric(
        "Specificity",
        "The share of non-events that are not flagged at the threshold.",
        _recall(0),
        _EVENTS,
        highest_wins=True,
        undefined=_ONE_OUTCOME,
    ),
}
