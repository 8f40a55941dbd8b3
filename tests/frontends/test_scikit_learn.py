import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, last
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from modeldsl import Classifier, Regressor, ScriptError
from modeldsl.frontends.scikit_learn import ScriptWarning

SEARCH = "step forward y ~ . by bic"


def simulated(rows=200):
    random = np.random.default_rng(3)
    X = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "noise"])
    X["g"] = random.choice(["u", "v", "w"], rows)
    return X, 9 + X.a + 0.5 * X.b**2 + 2 * (X.g == "v") + random.normal(0, 0.5, rows)


X, Y = simulated()
NUMBERS = X[["a", "b", "noise"]]
GRADES = pd.qcut(Y, 3, labels=["low", "mid", "high"])


def inapplicable(estimator):
    reason = "a search counts a weighted row once, and refuses more columns than rows"
    is_search = estimator.script == SEARCH
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_search else {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [Regressor(), Classifier(), Regressor(SEARCH), Classifier(SEARCH)],
    expected_failed_checks=inapplicable,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_importing_modeldsl_leaves_scikit_learn_alone():
    code = "import sys, modeldsl; modeldsl.Session; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_search_keeps_a_category_whole_and_predicts_as_the_script_does():
    script = "let c = b^2\n" + SEARCH
    model = Regressor(script).fit(X, Y)
    assert sorted(model.terms_) == ["a", "c", "g"]
    assert list(model.coefficients_.term).count("g[v]") == 1
    assert [result.statement for result in model.results_] == ["let", "step"]
    expected = last(script + "\npredict on new", new=X, data=X.assign(y=Y)).tables["predictions"]
    np.testing.assert_allclose(model.predict(X), expected.prediction)


@pytest.mark.parametrize("weights", [None, np.linspace(0, 2, len(X))])
def test_it_agrees_with_scikit_learn(weights):
    ours = Regressor("fit y ~ x0 + x1 + x2  # all").fit(NUMBERS.to_numpy(), Y, weights)
    theirs = LinearRegression().fit(NUMBERS, Y, weights)
    np.testing.assert_allclose(ours.predict(NUMBERS.to_numpy()), theirs.predict(NUMBERS))
    for y in (GRADES.astype(str), Y > 10, np.where(Y > 10, 10, 2), np.where(Y > 10, "NA", "01")):
        ours = Classifier().fit(NUMBERS, y, weights)
        theirs = LogisticRegression(C=1e12, tol=1e-10).fit(NUMBERS, y, weights)
        assert list(ours.classes_) == list(theirs.classes_)
        chances = ours.predict_proba(NUMBERS), theirs.predict_proba(NUMBERS)
        np.testing.assert_allclose(*chances, atol=1e-5)
        assert list(ours.predict(NUMBERS)) == list(theirs.predict(NUMBERS))


def test_chances_follow_classes_whatever_the_order_of_the_levels():
    ordinal = Classifier("fit y ~ a + g").fit(X, GRADES)
    assert (list(ordinal.classes_), ordinal.predictor_.family.name) == (
        ["high", "low", "mid"],
        "ordinal",
    )
    table = last("fit y ~ a + g\npredict on data", data=X.assign(y=GRADES)).tables["predictions"]
    np.testing.assert_allclose(ordinal.predict_proba(X), table[["p[high]", "p[low]", "p[mid]"]])
    two = Classifier('filter y != "low"\nfit y ~ a').fit(X, GRADES).predict_proba(X)
    assert not two[:, 1].any()
    assert np.corrcoef(two[:, 0], X.a)[0, 1] > 0.9


def test_pipelines_and_grids():
    pipeline = make_pipeline(StandardScaler(), Regressor())
    np.testing.assert_allclose(
        cross_val_score(pipeline, NUMBERS, Y), cross_val_score(LinearRegression(), NUMBERS, Y)
    )
    script, given = "param k = 1\nparam v = a\nfit y ~ g + $v + poly(b, $k)", {"v": "a"}
    grid = [{"regressor__params__k": [1, 2]}, {"regressor__script": ["param v = a\nfit y ~ 1"]}]
    found = GridSearchCV(make_pipeline(Regressor(script, given)), grid).fit(X, Y)
    assert found.best_params_ == {"regressor__params__k": 2}
    assert clone(found.best_estimator_[0]).params == {"v": "a", "k": 2}
    assert given == {"v": "a"}


@pytest.mark.parametrize(
    "script", ["fit log(y) ~ a", "let y = log(y)\nsort a\nfit y ~ a", "let z = log(y)\nfit z ~ a"]
)
def test_predictions_are_on_the_scale_of_y(script):
    expected = np.exp(LinearRegression().fit(X[["a"]], np.log(Y)).predict(X[["a"]]))
    np.testing.assert_allclose(Regressor(script).fit(X, Y).predict(X), expected)


def test_a_column_called_y_and_an_index_are_not_mistaken():
    frame = X.rename(columns={"a": "y"}).set_index(pd.Index(Y, name="leak"))
    before = frame.copy()
    model = Regressor().fit(frame, Y)
    assert model.terms_ == ["X_y", "b", "noise", "g"]
    np.testing.assert_allclose(model.predict(frame), Regressor().fit(X, Y).predict(X))
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (Regressor("fit I(y / 1000) ~ a"), Y, "not on the scale"),
        (Regressor("let y = y - mean(y)\nfit y ~ a"), Y, "not on the scale"),
        (Regressor("fit log(y) ~ a family gamma"), Y, "not on the scale"),
        (Regressor("fit survival(y, b > 0) ~ a"), Y, "not on the scale"),
        (Regressor("fit a ~ b"), Y, "not on the scale"),
        (Regressor("fit I(y > 10) ~ a"), Y, "Classifier"),
        (Regressor("describe"), Y, "makes no model"),
        (Regressor("load example tips\nfit tip ~ bill"), Y, "makes no model"),
        (Regressor("let c = y + b\nfit y ~ c"), Y, "made from the target"),
        (Regressor("\nfit y ~ aa"), Y, "line 2: There is no column"),
        (Regressor(params={"k": 1}), Y, "no parameter"),
        (Classifier('fit I(y == "low") ~ a'), GRADES, "does not predict the classes"),
        (Classifier("fit I(not y) ~ a"), Y > 10, "does not predict the classes"),
        (Classifier("fit a ~ b"), GRADES, "does not predict the classes"),
    ],
)
def test_a_script_that_does_not_predict_y_is_refused(estimator, y, message):
    with pytest.raises(ValueError, match=message) as caught:
        estimator.fit(X, y)
    assert isinstance(caught.value, ScriptError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_weights_are_never_ignored():
    with pytest.raises(ValueError, match="weights of its own"):
        Regressor("let w = b^2\nfit y ~ a weights w").fit(X, Y, np.ones(len(X)))


def test_rows_that_get_no_prediction():
    new = X.head(3).assign(a=[np.nan, 0, 0], g=["u", "new", "u"])
    for model, y in ((Regressor(), Y), (Classifier("fit y ~ a + g"), GRADES)):
        with pytest.warns(ScriptWarning, match="No prediction for row"):
            assert list(pd.isna(model.fit(X, y).predict(new))) == [True, True, False]
            assert pd.isna(model.predict(new.head(1))).all()
        model.set_params(script="fill missing a with 0\nfit y ~ a + g", unseen="commonest")
        filled = new.assign(a=0, g=["u", X.g.mode()[0], "u"])
        assert list(model.fit(X, y).predict(new)) == list(model.predict(filled))


def test_a_row_is_predicted_the_same_in_any_company():
    model = Regressor("let a = a / 100\nfit y ~ a").fit(X.assign(a=X.a + 50), Y)
    small = X.assign(a=0.5)
    np.testing.assert_allclose(model.predict(small), model.predict(small.head(1))[0])


def test_a_pickle_has_no_training_rows():
    script = f"head\nlet c = b^2\n{SEARCH}\ndiagnose\npredict on data\nplot\ncrossvalidate"
    large, y = simulated(5000)
    model = Regressor(script).fit(large, y)
    stored = pickle.dumps(model)
    assert len(stored) < 8 * len(large)
    kept = [value for value in [*y, *large.noise] if np.float64(value).tobytes() in stored]
    assert len(kept) < 10  # the ends of a range, and the like
    loaded = pickle.loads(stored)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert str(loaded.results_[2]) == str(model.results_[2])
    assert "row" in model.results_[4].tables["predictions"]


def test_untidy_names_and_lists_of_mixed_rows():
    expected = Regressor("fit y ~ b + g").fit(X, Y).predict(X)
    untidy = X.rename(columns={"b": " b  b"})
    np.testing.assert_allclose(
        Regressor("fit y ~ b_b + g").fit(untidy, Y).predict(untidy), expected
    )
    rows = X.to_numpy().tolist()
    np.testing.assert_allclose(Regressor("fit y ~ x1 + x3").fit(rows, Y).predict(rows), expected)


def test_many_rows_are_predicted_in_blocks(monkeypatch):
    model, new = Classifier("fit y ~ a + g").fit(X, GRADES), X.assign(a=X.a.mask(X.index == 150))
    with pytest.warns(ScriptWarning, match="row 151"):
        whole = model.predict_proba(new)
    monkeypatch.setattr("modeldsl.frontends.scikit_learn._BLOCK", 8)
    with pytest.warns(ScriptWarning, match="row 151"):
        np.testing.assert_allclose(model.predict_proba(new), whole)
