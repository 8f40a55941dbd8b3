"""Penalized fits are the minimum of their objective, whichever way the solver got there."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS, last
from scipy.special import expit
from sklearn.linear_model import enet_path


def correlated(seed, rows, columns):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).cumsum(axis=1) * random.lognormal(size=columns)
    signal = x[:, 0] / x[:, 0].std() - x[:, 3] / x[:, 3].std()
    data = pd.DataFrame(x).add_prefix("x")
    return x, data.assign(y=signal + random.normal(size=rows), w=random.uniform(0.5, 2, rows))


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
@pytest.mark.parametrize("shape", [(80, 8), (30, 50), (150, 70)])
@pytest.mark.parametrize("mix", [1, 0.3, 0])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_no_coefficient_can_lower_the_objective(seed, shape, mix, family):
    x, data = correlated(seed, *shape)
    if family == "binomial":
        data["y"] = (data.y > 0).astype(int)
    script = f"elasticnet y ~ . weights w family {family} mix {mix} lambda 0.02 folds 2"
    intercept, *slopes = last(script, d=data).tables["coefficients"].estimate
    weights, eta = data.w.to_numpy() / data.w.sum(), intercept + x @ slopes
    errors = weights * (data.y.to_numpy() - (eta if family == "gaussian" else expit(eta)))
    centred = x - weights @ x
    spreads = np.sqrt(weights @ centred**2)
    standardized = slopes * spreads
    pull = errors @ (centred / spreads) - 0.02 * (1 - mix) * standardized
    inside = standardized != 0
    assert errors.sum() == pytest.approx(0, abs=1e-7)
    assert pull[inside] == pytest.approx(0.02 * mix * np.sign(standardized[inside]), abs=1e-6)
    assert (np.abs(pull[~inside]) <= 0.02 * mix + 1e-6).all()


@pytest.mark.parametrize("mix", [1, 0.5])
def test_the_path_is_that_of_plain_coordinate_descent_on_each_fold(mix):
    x, data = correlated(0, 120, 10)
    y, part = data.y.to_numpy(), np.arange(120) % 3
    script = f"elasticnet y ~ . - w mix {mix} folds part"
    path = last(script, d=data.assign(part=part)).tables["path"]
    squares = 0
    for held in (part == fold for fold in range(3)):
        z, mean = (x - x[~held].mean(axis=0)) / x[~held].std(axis=0), y[~held].mean()
        settings = {"l1_ratio": mix, "alphas": path["lambda"], "tol": 1e-13, "max_iter": 10**6}
        _, slopes, _ = enet_path(z[~held], y[~held] - mean, **settings)
        squares += ((y[held, None] - mean - z[held] @ slopes) ** 2).sum(axis=0)
    assert path.cv_error.tolist() == pytest.approx(squares / 120, rel=1e-7)
