import numpy as np
import pytest
from scipy import stats

from modeldsl.families import FAMILIES
from modeldsl.models.calibration import calibration_table
from modeldsl.models.metrics import Scored

RANDOM = np.random.default_rng(3)
ETA = np.sort(RANDOM.normal(size=200))


def test_amounts_get_tenths_with_t_intervals():
    y = ETA + RANDOM.normal(size=200)
    table = calibration_table(Scored(y, ETA, FAMILIES["gaussian"]))
    assert list(table.n) == [20] * 10
    assert list(table.predicted) == pytest.approx(ETA.reshape(10, 20).mean(axis=1))
    assert (table.low[0], table.high[0]) == pytest.approx(
        stats.ttest_1samp(y[:20], 0).confidence_interval()
    )


def test_trials_give_what_a_row_for_each_gives():
    eta, hits = np.array([-1.0, 0, 1]), np.array([5, 12, 20])
    binomial = FAMILIES["binomial"]
    grouped = calibration_table(Scored(hits / 20, eta, binomial, np.full(3, 20.0)))
    y = (np.arange(20) < hits[:, None]).ravel().astype(float)
    assert grouped.to_numpy() == pytest.approx(
        calibration_table(Scored(y, eta.repeat(20), binomial)).to_numpy()
    )
    assert (grouped.low[0], grouped.high[0]) == pytest.approx(
        stats.binomtest(5, 20).proportion_ci(method="wilson")
    )


def test_each_level_has_its_own_bins():
    family = FAMILIES["multinomial"].for_levels("y", ("a", "b", "c"))
    y = RANDOM.integers(3, size=200).astype(float)
    table = calibration_table(Scored(y, np.column_stack([ETA, -ETA]), family))
    events = (table.observed * table.n).groupby(table.outcome).sum()
    assert list(events) == pytest.approx(np.bincount(y.astype(int)))


def test_expected_events_add_up_to_those_observed():
    y = np.column_stack([RANDOM.exponential(np.exp(-ETA)), RANDOM.random(200) < 0.7])
    table = calibration_table(Scored(y, ETA, FAMILIES["cox"]))
    assert table.predicted @ table.n == pytest.approx(y[:, 1].sum())
