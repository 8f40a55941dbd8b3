"""pcr and pls are held to scikit-learn's, on standardised columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import modeldsl
from modeldsl.search.components import Components
from modeldsl.search.folds import Folding

pytestmark = pytest.mark.parametrize("method", ["pcr", "pls"])


def simulated(rows, columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)).cumsum(axis=1) * random.lognormal(size=columns) + 5
    return x, x[:, 0] / x[:, 0].std() + random.normal(size=rows)


def problem_of(x, y, script="ridge y ~ . lambda 1 folds 2"):
    session = modeldsl.Session({"d": pd.DataFrame(x).add_prefix("x").assign(y=y)})
    session.run(script)
    return session.workspace.model().recipe.problem()


def peer(method, count):
    if method == "pls":
        return PLSRegression(count)
    return make_pipeline(StandardScaler(), PCA(count, svd_solver="full"), LinearRegression())


def fitted(method, count, problem):
    return problem.predictor(Components(method, count, Folding()).choose(problem).estimates)


@pytest.mark.parametrize("shape", [(90, 7), (25, 60)])
@pytest.mark.parametrize("count", [1, 3, 7])
def test_the_fit_is_the_peers(method, shape, count):
    x, y = simulated(*shape)
    expected = peer(method, count).fit(x, y).predict(x).ravel()
    assert fitted(method, count, problem_of(x, y)) == pytest.approx(expected)


@pytest.mark.parametrize(("shape", "most"), [((90, 7), 7), ((24, 60), 15)])
def test_components_are_learnt_anew_in_each_fold(method, shape, most):
    x, y = simulated(*shape)
    problem, folding = problem_of(x, y), Folding(3)
    found, folds = (
        Components(method, "1se", folding).choose(problem),
        folding.splits(problem)[0].folds,
    )
    assert found.curve.components.tolist() == list(range(1, most + 1))
    errors = np.zeros((3, 7))
    for fold, place in np.ndindex(errors.shape):
        held = folds == fold
        predicted = peer(method, place + 1).fit(x[~held], y[~held]).predict(x[held]).ravel()
        errors[fold, place] = np.mean((y[held] - predicted) ** 2)
    assert found.curve.errors[:7] == pytest.approx(errors.mean(axis=0))
    assert found.curve.standard_errors[:7] == pytest.approx(errors.std(axis=0, ddof=1) / 3**0.5)
    assert found.count == found.curve.best("1se") + 1
    assert found.held_fixed().choose(problem).estimates == pytest.approx(found.estimates)


def test_all_the_components_of_redundant_columns_give_least_squares(method):
    x, y = simulated(50, 4)
    problem = problem_of(np.column_stack([x, x[:, 0] + x[:, 1], np.ones(50)]), y)
    assert Components(method, 6, Folding()).choose(problem).count == 4
    assert fitted(method, 6, problem) == pytest.approx(LinearRegression().fit(x, y).predict(x))


def test_a_weight_counts_as_copies_of_its_row(method):
    x, y = simulated(40, 5)
    copies = np.arange(40) % 3 + 1
    weighted = fitted(method, 2, replace(problem_of(x, y), weights=copies.astype(float)))
    repeated = fitted(method, 2, problem_of(x.repeat(copies, axis=0), y.repeat(copies)))
    assert weighted.repeat(copies) == pytest.approx(repeated)


def test_the_path_has_the_shares_of_variance(method):
    x, y = simulated(90, 7)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    row = modeldsl.run(f"{method} y ~ .", {"d": frame})[0].tables["path"].iloc[2]
    z, fit = StandardScaler().fit_transform(x), peer(method, 3).fit(x, y)
    scores = fit.transform(x) if method == "pls" else fit[:-1].transform(x)
    assert row.r2 == pytest.approx(fit.score(x, y))
    assert row.x_variance == pytest.approx(LinearRegression().fit(scores, z).score(scores, z))


def test_other_families_are_refused(method):
    x, y = simulated(60, 2)
    problem = problem_of(x, (y > y.mean()).astype(int), "fit y ~ . family binomial")
    with pytest.raises(modeldsl.ScriptError, match="only linear"):
        fitted(method, 1, problem)
