import numpy as np
import pandas as pd
import pytest
from conftest import last
from sklearn.model_selection import KFold, train_test_split

import modeldsl
from modeldsl.core import progress


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x = random.normal(size=47)
    return pd.DataFrame(
        {"y": x + random.normal(size=47), "x": x, "g": random.choice(["b", "C", "a"], 47)}
    )


def test_run_gives_tables_and_notes_and_the_last_frame_is_current(frame):
    fitted, scored = modeldsl.run(
        "fit y ~ x; evaluate on other",
        {"other": frame.head(9).eval("y = y + 0.001").eval("x = x * 1.001"), "main": frame},
    )
    assert fitted.tables["model"].n[0] == 47
    assert (scored.statement, scored.tables["metrics"].n[0], scored.notes) == ("evaluate", 9, [])


def test_a_session_keeps_the_data_as_it_was(frame):
    session = modeldsl.Session({"d": frame})
    before = session.run("fit y ~ x")[0].tables["coefficients"]
    frame.loc[:, "y"] = 0.0
    assert session.run("fit y ~ x")[0].tables["coefficients"].equals(before)


@pytest.mark.parametrize(
    "model",
    [
        "y ~ I(x * 1e14) + g + x",
        "y ~ x weights w",
        "I(y > 0) ~ x + g",
        "w ~ x + offset(x/2) family poisson",
    ],
)
def test_the_statsmodels_results_agree_with_the_tables(frame, model):
    session = modeldsl.Session({"d": frame.assign(w=np.arange(47) % 3)})
    tables = session.run(f"fit {model} as m; residuals")
    table, results = tables[0].tables["coefficients"].dropna(subset="estimate"), session.model("m")
    assert list(results.params.index) == list(table.term)
    for theirs, ours in (
        (results.params, table.estimate),
        (results.bse, table.std_error),
        (results.pvalues, table.p_value),
    ):
        np.testing.assert_allclose(theirs, ours, 1e-6)
    np.testing.assert_allclose(results.fittedvalues, tables[1].tables["residuals"].fitted, 1e-6)
    assert results.llf == pytest.approx(tables[0].tables["model"].loglik[0])
    assert "coef" in str(results.summary())


@pytest.mark.parametrize("share", [0.1, 0.2, 0.35, 0.5])
@pytest.mark.parametrize("stratify", [False, True])
def test_split_picks_the_rows_that_scikit_learn_picks(frame, share, stratify):
    rows = last(
        f"split test {share} seed 101 {'stratify g' * stratify}; use test; head 99", d=frame
    ).tables["rows"]
    theirs = train_test_split(
        frame, test_size=share, random_state=101, stratify=frame.g if stratify else None
    )[1]
    assert list(rows.row) == sorted(theirs.index + 1)


def test_folds_are_scikit_learns(frame):
    folds = last("fit y ~ 1; crossvalidate folds 5 seed 9 mse", d=frame).tables["folds"]
    splits = KFold(5, shuffle=True, random_state=9).split(frame)
    assert list(folds.mse) == pytest.approx(
        [((frame.y[b] - frame.y[a].mean()) ** 2).mean() for a, b in splits]
    )


def test_an_interrupted_statement_changes_nothing(frame):
    def interrupt(text):
        raise KeyboardInterrupt

    session = modeldsl.Session({"d": frame})
    before = session.run("fit y ~ x as m; list")[1].tables
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        session.run("step forward y ~ g as m")
    with pytest.raises(modeldsl.ScriptError):
        session.run("factor x, g levels a ordered")
    assert session.run("list")[0].tables["models"].equals(before["models"])
    assert session.data().x.dtype == float
