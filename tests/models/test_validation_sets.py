"""Searches by a metric on other rows, and the other ways to settle a search."""

import itertools

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, train_test_split

import modeldsl


def simulated(rows, seed):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(5, 1, size=(rows, 4)), columns=list("abcd"))
    d["k"] = random.choice(["u", "v", "w"], rows)
    d["y"] = d.a + 0.25 * d.b + 0.2 * d.c + random.normal(size=rows)
    d["n"], d["w"] = random.poisson(np.exp(d.a / 3)), random.integers(1, 5, rows)
    return d.assign(
        e=(d.y > 7.2).astype(int), grade=pd.cut(d.y, [0, 6.5, 8, 20], labels=list("xyz"))
    )


FRAMES = {"valid": simulated(70, 1), "d": simulated(100, 2)}
TERMS = ["a", "poly(b, 2)", "z", "k"]


@pytest.mark.parametrize(
    "response, clauses, metric",
    [
        ("y", "", "rmse"),
        ("y", "weights w", "mse"),
        ("log(y)", "", "r2"),
        ("y", "", "mae"),
        ("e", "family binomial weights w", "auc"),
        ("e", "family binomial", "logloss"),
        ("n", "family negbin", "deviance"),
        ("n", "+ offset(log(w)) family poisson", "deviance"),
        ("grade", "family ordinal", "logloss"),
        ("grade", "family multinomial", "accuracy"),
        ("survival(y, e)", "", "concordance"),
    ],
)
def test_each_candidate_scores_as_evaluate_would_score_it(response, clauses, metric):
    session = modeldsl.Session(FRAMES)
    search = f"subsets {response} ~ {' + '.join(TERMS)} {clauses} by {metric} on valid"
    every = session.run(f"let z = c - mean(c); {search} top 16")[-1].tables["subsets"]
    assert len(every) == 16
    clauses = clauses.replace("+ offset(log(w))", "")
    for formula, score in zip(every.formula[::3], every.score[::3]):
        scored = session.run(f"fit {formula} {clauses}; evaluate {metric} on valid")[-1]
        assert score == pytest.approx(scored.tables["metrics"][metric][0], rel=1e-5)
    highest_wins = metric in ("r2", "auc", "accuracy", "concordance")
    assert every.score[0] == pytest.approx(every.score.max() if highest_wins else every.score.min())
    assert session.run(f"{search} top 1")[-1].tables["subsets"].formula[0] == every.formula[0]


def test_the_validation_rows_count_as_seen_even_by_a_model_made_from_it():
    script = "step forward y ~ a + b + c by rmse on valid as s; fit s + d; evaluate on valid"
    assert "70 of these 70 rows" in said(last(script, **FRAMES))
    assert "are training rows too" in said(last("step forward y ~ a by rmse on d", **FRAMES))


def test_under_resampling_each_training_set_gives_up_the_same_share():
    search = "step forward y ~ a + b + c + d by rmse on valid"
    folds = last(f"{search}; crossvalidate folds 4", **FRAMES).tables["folds"]
    d = FRAMES["d"]
    for fold, (train, _) in enumerate(KFold(4, shuffle=True, random_state=1).split(d)):
        part, valid = train_test_split(d.iloc[train], test_size=70 / 170, random_state=1)
        assert folds.formula[fold] == last(search, valid=valid, d=part).tables["model"].formula[0]


@pytest.mark.parametrize(
    "clauses, words",
    [
        ("by rmse", "by rmse on test"),
        ("by aic on valid", "`on` goes with a metric"),
        ("by auc on valid", "`auc` does not apply"),
        ("by rmse on valid folds 5", "`folds` belongs to `by cv`"),
        ("by cv 1se", "each size by cv 1se"),
        ("each size by bic 1se", "each size by cv 1se"),
    ],
)
def test_refusals(clauses, words):
    assert words in failure(f"step forward y ~ a + b {clauses}", **FRAMES)


@pytest.mark.parametrize("search", ["subsets", "step forward", "step backward"])
def test_one_standard_error_as_in_glmnet(search):
    d = FRAMES["d"]

    def errors(columns):
        x = d[list(columns)].assign(one=1)
        each = KFold(10, shuffle=True, random_state=1).split(d)
        fits = ((LinearRegression().fit(x.iloc[i], d.y[i]), j) for i, j in each)
        return np.array([np.mean((d.y[j] - fit.predict(x.iloc[j])) ** 2) for fit, j in fits])

    sized = [
        min(itertools.combinations("abcd", n), key=lambda c: errors(c).mean()) for n in range(5)
    ]
    best = min(sized, key=lambda columns: errors(columns).mean())
    limit = errors(best).mean() + errors(best).std(ddof=1) / np.sqrt(10)
    simplest = next(columns for columns in sized if errors(columns).mean() <= limit)
    assert len(simplest) < len(best)
    found = last(f"{search} y ~ a + b + c + d each size by cv 1se", d=d)
    assert found.tables["model"].formula[0] == f"y ~ {' + '.join(simplest)}"
    assert f"is with {len(best)} terms" in said(found)


def test_subsets_lists_several_of_each_size_with_their_weights():
    script = "subsets y ~ a + b + c + d by bic"
    every = last(f"{script} top 16", **FRAMES).tables["subsets"]
    some = last(f"{script} each size top 2", **FRAMES).tables["subsets"]
    expected = every[every["size"] > 0].groupby("size").head(2).sort_values(["size", "score"])
    assert list(some.formula) == list(expected.formula)
    np.testing.assert_allclose(some.weight, np.exp(-some.score / 2) / np.exp(-some.score / 2).sum())
    assert last("subsets y ~ a + b by cv", **FRAMES).tables["subsets"].weight.isna().all()


@pytest.mark.parametrize(("response", "metric"), [("tip", "rmse"), ("alcohol", "logloss")])
def test_evaluate_scores_each_size_as_it_would_that_model(response, metric):
    session = modeldsl.Session()
    session.run("load example tips; split test 50%")
    found, judged = session.run(f"subsets {response} ~ bill + party + meal each size; evaluate")
    each = [
        session.run(f"fit {formula}; evaluate")[1].tables["metrics"][metric][0]
        for formula in found.tables["subsets"].formula
    ]
    assert judged.tables["sizes"][metric].tolist() == pytest.approx(each)
