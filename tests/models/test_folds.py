"""Folds are scikit-learn's, and a search inside one respects it."""

from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from sklearn import model_selection as ms
from sklearn.linear_model import Lasso, LinearRegression

import modeldsl
from modeldsl.estimators import kernels
from modeldsl.estimators.marks import Marks
from modeldsl.models import parallel
from modeldsl.search.folds import Folding, Holdout
from modeldsl.search.held_out import CrossValidated, LeaveOneOut


def simulated(rows=120, seed=0):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    d["g"] = random.choice([f"s{n}" for n in range(17)], rows)
    d["t"] = random.integers(40, size=rows)
    d["k"] = random.choice(["u", "v", "w"], rows, p=[0.6, 0.3, 0.1])
    return d.assign(y=d.a + 0.4 * d.b + random.normal(size=rows))


D = simulated()


def over_values(column, splitter):
    values = np.unique(column)
    for parts in splitter.split(values):
        yield tuple(np.flatnonzero(np.isin(column, values[part])) for part in parts)


SPLITS = {
    "stratify k seed 3": lambda d: ms.StratifiedKFold(4, shuffle=True, random_state=3).split(
        d, d.k
    ),
    "group g": lambda d: over_values(d.g, ms.KFold(4, shuffle=True, random_state=1)),
    "after t": lambda d: over_values(d.t, ms.TimeSeriesSplit(4)),
    "repeats 3": lambda d: ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=1).split(d),
    "repeats 2 stratify k": lambda d: ms.RepeatedStratifiedKFold(
        n_splits=4, n_repeats=2, random_state=1
    ).split(d, d.k),
    "repeats 2 group g": lambda d: over_values(
        d.g, ms.RepeatedKFold(n_splits=4, n_repeats=2, random_state=1)
    ),
    "group g stratify k": lambda d: ms.StratifiedGroupKFold(4, shuffle=True, random_state=1).split(
        d, d.k, d.g
    ),
}


def rmse(d, columns, splits, each=4):
    errors = [
        d.y.iloc[test]
        - LinearRegression()
        .fit(d[columns].iloc[train], d.y.iloc[train])
        .predict(d[columns].iloc[test])
        for train, test in splits
    ]
    repeats = [np.concatenate(errors[n : n + each]) for n in range(0, len(errors), each)]
    return np.mean([np.sqrt(np.mean(e**2)) for e in repeats])


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("clause", SPLITS)
@pytest.mark.parametrize("rows", [120, 44])
def test_every_statement_has_the_same_folds(clause, rows):
    d = D.head(rows)
    expected = rmse(d, ["a", "b"], SPLITS[clause](d))
    results = modeldsl.run(
        f"""fit y ~ a as small; fit y ~ a + b as big; crossvalidate folds 4 {clause}
        compare small, big folds 4 {clause}
        step backward y ~ a + b by cv folds 4 {clause}
        subsets y ~ a + b + c by cv folds 4 {clause}""",
        {"d": d},
    )
    assert results[2].tables["metrics"].rmse[0] == pytest.approx(expected)
    assert results[3].tables["comparison"].cv_rmse[1] == pytest.approx(expected)
    assert results[4].tables["path"].score[0] == pytest.approx(expected)
    scores = results[5].tables["subsets"].set_index("formula").score
    assert scores["y ~ a + b"] == pytest.approx(expected)


@pytest.mark.parametrize("clause", ["after t", "repeats 2 group g"])
def test_subsets_finds_the_best_where_folds_are_not_one_partition(clause):
    d = D.assign(**{f"n{j}": np.random.default_rng(j).normal(size=len(D)) for j in range(4)})
    script = f"subsets y ~ a + b + c + d + n0 + n1 + n2 + n3 by cv folds 4 {clause} top "
    every, best = (last(script + top, d=d).tables["subsets"] for top in ("256", "3"))
    assert len(every) == 256 and list(best.formula) == list(every.formula[:3])


@pytest.mark.parametrize("clause", ["after t", "repeats 3"])
def test_the_lassos_curve(clause):
    path = last(f"lasso y ~ a + b + c + d folds 4 {clause}", d=D).tables["path"]
    x, errors = D[list("abcd")].to_numpy(), []
    for train, test in SPLITS[clause](D):
        z = x / x[train].std(axis=0)
        fit = Lasso(path["lambda"][10], tol=1e-12).fit(z[train], D.y[train])
        errors += list(D.y[test] - fit.predict(z[test]))
    assert path.cv_error[10] == pytest.approx(np.mean(np.square(errors)), rel=1e-5)


def test_an_inner_search_keeps_the_order_in_time():
    outer = last(
        "step forward y ~ a + b + c + d by cv folds 3; crossvalidate folds 4 after t", d=D
    ).tables["folds"]
    for fold, (train, _) in enumerate(SPLITS["after t"](D)):
        inner = last("step forward y ~ a + b + c + d by cv folds 3 after t", d=D.iloc[train])
        assert outer.formula[fold] == inner.tables["model"].formula[0]


def test_an_inner_search_keeps_the_groups():
    session = modeldsl.Session({"d": D})
    session.run("lasso y ~ a + b + c + d folds 3; crossvalidate folds 4 group g as held")
    train, test = next(SPLITS["group g"](D))
    script = "lasso y ~ a + b + c + d folds 3 group g; predict on new"
    alone = last(script, new=D.iloc[test], d=D.iloc[train]).tables["predictions"]
    held = session.data("held")
    np.testing.assert_allclose(held.prediction.iloc[test], alone.prediction)
    assert set(held.fold.iloc[test]) == {1}


def problem_of(script, d=D):
    session = modeldsl.Session({"d": d})
    session.run(script)
    return session.workspace.model().recipe.problem()


RESAMPLE = np.random.default_rng(1).integers(len(D), size=len(D))


@pytest.mark.parametrize("clause", ["folds 5", "folds loo", "stratify k repeats 2", "group g"])
def test_copies_of_a_row_share_a_fold(clause):
    session = modeldsl.Session({"d": D})
    session.run(f"step forward y ~ a + b by cv {clause}")
    recipe = session.workspace.model().recipe
    for splits in recipe.selection.folding.splits(recipe.problem().take(RESAMPLE)):
        assert pd.Series(splits.folds).groupby(RESAMPLE).nunique().max() == 1 < len(splits)


def test_the_leave_one_out_formula_holds_out_all_the_copies():
    problem = problem_of("fit y ~ a + b + k").take(RESAMPLE)
    passes, model = Folding("loo").splits(problem), np.array([True, False, True])
    quick, slow = LeaveOneOut(problem, model, passes[0]), CrossValidated(problem, model, passes)
    np.testing.assert_allclose(
        quick.trials(np.arange(3)).held_out, slow.trials(np.arange(3)).held_out
    )
    np.testing.assert_allclose(quick.row_losses(), slow.row_losses())


def test_the_stand_in_for_a_validation_set_is_the_latest_rows_or_whole_groups():
    problem, t = problem_of("fit y ~ a"), D.t.to_numpy()
    (in_time,) = Holdout(share=0.25).splits(replace(problem, outer=Marks(times=t)))
    assert t[in_time.held_out].min() > t[~in_time.held_out].max()
    (in_groups,) = Holdout(share=0.25).splits(replace(problem, outer=Marks(groups=t)))
    assert not set(t[in_groups.held_out]) & set(t[~in_groups.held_out])


def test_split_by_group():
    session = modeldsl.Session({"d": D})
    session.run("split test 30% group g seed 5")
    held = ms.train_test_split(np.unique(D.g), test_size=0.3, random_state=5)[1]
    assert set(session.data("test").g) == set(held) == set(D.g) - set(session.data("train").g)


def test_a_column_made_after_the_fit():
    late = last("fit y ~ a; let h = -t; crossvalidate folds 4 after h", d=D)
    expected = rmse(D, ["a"], over_values(-D.t, ms.TimeSeriesSplit(4)))
    assert late.tables["metrics"].rmse[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "clauses, words",
    [
        ("folds 5 group k", "3 groups of `k` cannot make 5 folds"),
        ("folds 3 after k", "3 distinct times cannot make 3 folds"),
        ("after t repeats 2", "`repeats` does not apply"),
        ("folds k group g", "`group` does not apply"),
        ("folds loo stratify k", "`stratify` does not apply"),
        ("stratify y", "No value of `y` has a row for each of 10 folds"),
    ],
)
def test_refusals(clauses, words):
    assert words in failure(f"fit y ~ a; crossvalidate {clauses}", d=D)


def test_what_falls_short_is_counted():
    assert "only 3 groups" in said(last("fit y ~ a; crossvalidate group k", d=D))
    rare = D.assign(y=(np.arange(len(D)) < 4).astype(int))
    alike = sum(
        not rare.y[test].any() for _, test in ms.KFold(10, shuffle=True, random_state=1).split(rare)
    )
    result = last("fit y ~ a family binomial; crossvalidate", d=rare)
    assert f"In {alike} of the 10 folds every held-out row" in said(result)
    late = D.assign(k=np.where(D.t > 35, "new", D.k))
    result = last("fit y ~ k; crossvalidate folds 2 after t", d=late)
    assert 'no earlier row has its level: k = "new"' in said(result)


def test_the_clause_that_fits_the_data_is_named_once():
    d = D.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(D.t, "D"), born=D.g.str.len())
    _, first, second = modeldsl.run("fit y ~ a; crossvalidate; crossvalidate", {"d": d})
    assert "`after day`" in said(first) and "`group g`" in said(first)
    assert not said(second)
    assert not said(last("fit y ~ a; crossvalidate", d=D))


SCRIPTS = [
    "step both y ~ poly(a, 2) + b + k by cv folds 3; crossvalidate folds 6 group g repeats 2",
    "let z = b - mean(b); lasso y ~ a + z + spline(c, 3) as l; fit l + d; crossvalidate folds 5",
    "fit y ~ a; fit y ~ a + b where cooks < 0.03; crossvalidate folds 5",
    "let e = y > 0; subsets e ~ a + b + k family binomial link probit; stability resamples 12",
    "split test 30%; step forward y ~ a + b + c by mae on test; stability resamples 12",
    "step backward k ~ a + b; crossvalidate folds 4 stratify k",
]


def assert_same(one, other, exactly):
    assert one.notes == other.notes
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=exactly)


def shared_at_once(script, monkeypatch):
    """What a worker fails at is done here instead, so see that nothing is."""
    here = parallel._Run.here

    def only_the_trial(run, items):
        items = list(items)
        assert not (items and len(run.answers) > 1)  # one or two are timed
        here(run, items)

    monkeypatch.setattr(parallel, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(parallel, "TRIAL_SECONDS", 0)
    monkeypatch.setattr(parallel._Run, "here", only_the_trial)
    return last(script, d=D)


@pytest.mark.parametrize("script", SCRIPTS)
def test_workers_give_the_same_answers(script, monkeypatch):
    alone = last(script, d=D)
    with joblib.parallel_config(n_jobs=2):
        assert_same(alone, shared_at_once(script, monkeypatch), exactly=True)


@pytest.mark.parametrize("script", SCRIPTS[::2])
def test_statsmodels_gives_the_same_answers(script):
    with kernels.turned_off():
        plain = last(script, d=D)
    assert_same(plain, last(script, d=D), exactly=False)


def test_a_dask_cluster_does_the_work(monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = last(SCRIPTS[3], d=D)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
        distributed.get_task_stream() as done,
    ):
        assert_same(alone, shared_at_once(SCRIPTS[3], monkeypatch), exactly=True)
    assert any("_in_worker" in str(task["key"]) for task in done.data)


def test_a_column_that_is_all_zero_in_the_early_rows_is_not_fitted_there():
    d = D.assign(late=(D.t > 15) * 1.0)
    found = last("fit y ~ a + late; crossvalidate folds 4 after t", d=d).tables["metrics"]
    assert found.rmse[0] == pytest.approx(rmse(d, ["a", "late"], SPLITS["after t"](d)))


def test_stability_counts_the_resamples_in_which_the_search_fails():
    d = D.assign(two=(np.arange(len(D)) < 2) * 1)  # a resample without those rows has one fold
    random = np.random.default_rng(1)
    lost = sum(random.permutation(len(d))[:76].min() > 1 for _ in range(40))
    result = last("step forward y ~ a + b by cv folds two; stability resamples 40", d=d)
    assert f"Left out {lost} resamples in which the search failed" in said(result)
