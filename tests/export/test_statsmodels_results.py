"""`session.model()` behaves as a result made from a formula does."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import modeldsl


def session_after(script):
    session = modeldsl.Session()
    session.run(f"load example tips; {script}")
    return session


@pytest.mark.parametrize(
    "script",
    [
        "fit tip ~ bill",
        'let bill = if(party == 2, number("gap"), bill); filter row() > 4; fit tip ~ bill',
        "split test 30%; fit tip ~ bill + offset(party)",
        "fit tip ~ bill; filter party > 1; sort tip",
    ],
)
def test_its_rows_join_to_the_data(script):
    session = session_after(script)
    results, data = session.model(), session.data()
    joined = data.assign(both=results.fittedvalues + results.resid).dropna(subset="both")
    assert len(joined) == data.bill.count()
    np.testing.assert_allclose(joined.both, joined.tip)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_anova_lm_reads_it_also_after_pickling(kind):
    session = session_after("fit tip ~ bill * meal + alcohol")
    theirs = anova_lm(
        smf.ols("tip ~ bill + meal + alcohol + bill:meal", session.data()).fit(), typ=kind
    )
    ours = anova_lm(pickle.loads(pickle.dumps(session.model())), typ=kind)
    rows = ["bill:meal", "Residual"] if kind == 1 else list(theirs.index)  # patsy reorders terms
    pd.testing.assert_frame_equal(ours.loc[rows], theirs.loc[rows])
    assert set(ours.index) == set(theirs.index)


def test_trials_give_the_likelihood_of_our_table():
    session = session_after("let share = round(party / 2) / party")
    table = session.run("fit share ~ bill weights party family binomial")[0].tables["model"]
    assert session.model().aic == pytest.approx(table.aic[0])


def test_a_multinomial_model_has_fitted_log_odds():
    model = session_after("fit day ~ bill").model()
    chances = model.predict()
    assert model.fittedvalues.to_numpy() == pytest.approx(np.log(chances[:, 1:] / chances[:, :1]))


@pytest.mark.parametrize(
    "model",
    ["tip ~ size + meal + offset(party)", "party ~ size + meal + offset(size) family poisson"],
)
def test_it_predicts_by_name_from_the_raw_columns(model):
    session = session_after(f"let size = log(bill); fit {model} robust")
    new = pd.DataFrame({"party": [1, 2], "meal": ["Lunch", "Dinner"], "bill": [9, 40]}, [7, 3])
    ours = session.run("predict on new interval confidence", {"new": new})[0].tables["predictions"]
    results = session.model()
    assert results.predict(new).to_dict() == pytest.approx(dict(zip([7, 3], ours.prediction)))
    np.testing.assert_allclose(results.get_prediction(new).conf_int(), ours[["low", "high"]])
    table = session.run("summary")[0].tables["coefficients"]
    np.testing.assert_allclose(results.pvalues, table.p_value)
    assert "HC3" in str(results.summary())
