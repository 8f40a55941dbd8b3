"""Figures that R's answers do not hold, each worked out here from its definition."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from conftest import last, said

import modeldsl

TIPS = "load example tips; "
TWO = TIPS + "fit tip ~ party as weak; fit tip ~ bill + party as strong; "


@pytest.fixture(scope="module")
def tips():
    session = modeldsl.Session()
    session.run(TIPS)
    return session.data()


def test_the_winner_has_the_highest_adjusted_r2_and_the_lowest_aic():
    result = last(TWO + "compare")
    table = result.tables["comparison"].set_index("name")
    assert table.adjr2.idxmax() == table.aic.idxmin() == "strong"
    assert "strong wins by Adj. R², AIC" in said(result)
    assert "weak wins" not in said(result)


def test_akaike_weights():
    table = last(TIPS + "fit tip ~ bill; fit tip ~ bill + day; compare").tables["comparison"]
    support = np.exp(-(table.aic - table.aic.min()) / 2)
    assert 1e-4 < table.weight.min() < 0.49
    np.testing.assert_allclose(table.weight, support / support.sum())


def test_standardized_coefficients_are_those_of_standardized_columns(tips):
    columns = tips[["tip", "bill", "party"]]
    expected = smf.ols("tip ~ bill + party", (columns - columns.mean()) / columns.std()).fit()
    table = last(TIPS + "fit tip ~ bill + party").tables["coefficients"]
    np.testing.assert_allclose(table.standardized[1:], expected.params[1:])


@pytest.mark.parametrize(("kind", "prefix"), [("prediction", "obs"), ("confidence", "mean")])
def test_intervals(tips, kind, prefix):
    expected = smf.ols("tip ~ bill + meal", tips).fit().get_prediction(tips).summary_frame(0.1)
    script = TIPS + f"fit tip ~ bill + meal; predict on tips interval {kind} level 90%"
    table = last(script).tables["predictions"]
    np.testing.assert_allclose(table.low, expected[f"{prefix}_ci_lower"])
    np.testing.assert_allclose(table.high, expected[f"{prefix}_ci_upper"])
