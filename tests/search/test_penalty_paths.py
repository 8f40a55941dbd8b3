"""Every shape, family and penalty gives the minimum, and the grid reaches the best λ."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS

import modeldsl
from modeldsl.core.quiet import quietly
from modeldsl.estimators.penalized import path as path_module
from modeldsl.estimators.penalized.kinks import lasso_fits
from modeldsl.estimators.penalized.loss import Losses, loss_of
from modeldsl.estimators.penalized.working_sets import EXACT
from modeldsl.search import tuning
from modeldsl.search.folds import Folding
from modeldsl.search.penalized import Penalty

FAMILIES = ["gaussian", "binomial", "poisson"]


@pytest.fixture(autouse=True)
def as_in_a_session():
    with quietly():
        yield


def problem_of(script, data):
    session = modeldsl.Session({"d": data})
    session.run(script)
    return session.workspace.model().recipe.problem()


def simulated(seed, rows, columns, family="gaussian", intercept=True, noise=1):
    """Correlated numbers with a copy and a constant, categories, weights and an offset."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) * (seed % 3)
    g, h = random.integers(4, size=rows), random.integers(3, size=rows)
    o = random.normal(size=rows) / 3
    eta = (x[:, 0] - x[:, 1] + (g == 1)) / 2 + o
    y = {
        "gaussian": eta + noise * random.normal(size=rows),
        "binomial": (2 * eta + random.logistic(size=rows) > 0).astype(int),
        "poisson": random.poisson(np.exp(eta + 1)),
    }[family]
    x = (x + 1) * random.lognormal(0, 2, columns)
    data = pd.DataFrame(x).add_prefix("x").assign(copy=x[:, 1], flat=3.0)
    data = data.assign(g=np.array([*"abcd"])[g], h=np.array([*"pqr"])[h], near=(g == 1) + x[:, 2])
    data = data.assign(y=y, o=o, w=random.integers(1, 4, rows))
    terms = f"{'' if intercept else '0 + '}. - o - w + g:h"
    # An ordinary fit of so many terms would be refused, so they are built for a linear ridge.
    wide = problem_of(f"ridge y ~ {terms} weights w lambda 1 folds 2", data)
    narrow = problem_of(f"fit y ~ x0 + offset(o) weights w family {family}", data)
    built = np.column_stack([wide.x + wide.shift[:-1], np.zeros(rows)])
    problem = wide.of(lambda rows: built[rows].copy(), wide.scope, narrow.family, narrow.y, o)
    return replace(problem, weights=wide.weights)


def assert_minimum(problem, penalty, strength, coefficients, within=1e-7):
    """The definition, term by term, on the design's own columns."""
    shares = problem.weights / problem.weights.sum()
    errors = shares * (problem.y - problem.family.mean(problem.predictor(coefficients)))
    if problem.scope.intercept:
        assert abs(errors.sum()) < within
    for term, block in enumerate(problem.scope.blocks):
        for part in [list(block)] if penalty.grouped else [[column] for column in block]:
            x, slopes = problem.x[:, part], coefficients[part]
            centred = (x - shares @ x) * np.sqrt(shares[:, None])
            _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
            real = spreads > 1e-9 * np.abs(x).max()
            if term in penalty.keep:
                assert np.abs(errors @ x).max() <= within * np.abs(x).max()
            elif real.any():
                pull = axes[real] @ (errors @ x) / spreads[real] / real.sum() ** 0.5
                slopes = axes[real] @ slopes * spreads[real]
                pull -= strength * (1 - penalty.mix) * slopes
                if (length := np.linalg.norm(slopes)) > 1e-6 * within:
                    assert np.abs(pull - strength * penalty.mix * slopes / length).max() < within
                else:
                    assert np.linalg.norm(pull) < strength * penalty.mix + within


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("shape", [(150, 5), (60, 40), (40, 700)])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mix", [1, 0.5, 0.02, 0])
@pytest.mark.parametrize("kind", ["plain", "keep", "grouped", "no intercept", "all"])
def test_a_fit_is_the_minimum(seed, shape, family, mix, kind):
    problem = simulated(seed, *shape, family, intercept=kind not in ("no intercept", "all"))
    keep = (1, shape[1], shape[1] + 3) if kind in ("keep", "all") else ()  # x1, its copy, and h
    for strength in (0.1, 0.004):
        penalty = Penalty(mix, strength, Folding(), keep, grouped=kind in ("grouped", "all"))
        found = penalty.choose(problem)
        assert_minimum(problem, penalty, strength, found.estimates)
        assert found.model[list(keep)].all()


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("mix", "grouped"), [(1, False), (0.5, False), (1, True)])
def test_no_column_outside_the_working_set_is_missed_along_the_path(seed, family, mix, grouped):
    problem, penalty = simulated(seed, 50, 1500, family), Penalty(mix, 1, Folding(), (), grouped)
    path = penalty.path(problem)
    fits = [path.basis.coefficients(fit.places, fit.slopes) for fit in path.fits(path.grid())]
    fits = np.vstack(fits)
    assert not fits[0, 1:].any()
    assert fits[1, 1:].any()
    for strength, coefficients in list(zip(path.grid(), fits))[7::23]:
        assert_minimum(problem, penalty, strength, coefficients, within=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mix", [1, 0])
@pytest.mark.parametrize("shape", [(120, 4), (45, 80)])
def test_the_curve_is_the_error_of_each_folds_own_fit(family, mix, shape):
    problem, folding = simulated(1, *shape, family), Folding(3)
    penalty = Penalty(mix, "min", folding, keep=(0,), grouped=True)
    curve, folds = penalty.curve(problem), folding.splits(problem)[0].folds
    for place in (0, curve.best("min")):
        fixed, total = replace(penalty, strength=curve.strengths[place]), 0
        for held in (folds == fold for fold in range(3)):
            estimates = fixed.choose(problem.take(np.flatnonzero(~held))).estimates
            total += problem.take(np.flatnonzero(held)).deviance(estimates)
        assert curve.errors[place] == pytest.approx(total / problem.total_weight, rel=1e-6)


def rough_and_fine(monkeypatch, problem, penalty):
    rough = penalty.choose(problem)
    monkeypatch.setattr(path_module, "_SMALL", np.inf)
    return rough, penalty.choose(problem)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", [(70, 1500), (700, 150)])
@pytest.mark.parametrize(("mix", "keep", "intercept"), [(1, (), True), (0.5, (2,), False)])
def test_a_large_tables_quick_curve_is_close_to_the_exact_one(
    monkeypatch, family, shape, mix, keep, intercept
):
    problem = simulated(1, 2 * shape[0], shape[1], family, intercept)
    penalty = Penalty(mix, "min", Folding(3), keep)
    rough, fine = rough_and_fine(monkeypatch, problem, penalty)
    shared = min(len(rough.curve.errors), len(fine.curve.errors))
    gaps = np.abs(rough.curve.errors[:shared] / fine.curve.errors[:shared] - 1)
    assert 0 < gaps.mean() < 1e-3
    assert gaps[fine.curve.best("min")] < 1e-3
    assert not rough.curve.slopes[0, np.isin(rough.curve.entered, keep, invert=True)].any()
    assert_minimum(problem, penalty, rough.strength, rough.estimates)


def test_a_quick_curve_does_not_swing_among_near_copies_with_an_outlier(monkeypatch):
    random = np.random.default_rng(0)
    size = random.lognormal(0, 0.2, 30_000)
    data = pd.DataFrame(size[:, None] + random.normal(0, 0.01, (len(size), 3))).add_prefix("side")
    data = data.assign(
        volume=size**3, y=np.round(3000 * size**5 * random.lognormal(0, 0.2, len(size)))
    )
    data.loc[0, "side1"], data.loc[1, "side2"] = 9, 7
    problem = problem_of("fit y ~ . family poisson", data)
    rough, fine = rough_and_fine(monkeypatch, problem, Penalty(1, "min", Folding(5)))
    assert rough.curve.errors[:60] == pytest.approx(fine.curve.errors[:60], rel=1e-2)


def test_a_logistic_path_converges_among_heavy_tailed_columns_that_separate():
    random = np.random.default_rng(506)
    x = np.exp(random.normal(size=(100, 70)) + 1.5 * random.normal(size=(100, 1)))
    data = pd.DataFrame(x).add_prefix("x").assign(y=(random.random(100) < 0.4) * 1)
    (result,) = modeldsl.run("lasso y ~ . family binomial folds 3", {"d": data})
    assert np.isfinite(result.tables["path"].cv_error).all()


def test_the_grid_waits_for_real_columns_when_a_steady_one_stands_in_for_the_intercept():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"year": 2008 + random.normal(size=200), "x": random.normal(size=200)})
    problem = problem_of("fit y ~ 0 + .", data.assign(y=12 + data.x + random.normal(size=200) / 10))
    assert Penalty(1, "min", Folding(5)).choose(problem).estimates[1] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("kind", ["tiny y", "huge y", "tiny x", "huge x", "twins", "no noise"])
def test_single_precision_gives_way_where_it_would_fail(monkeypatch, kind):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 900))
    if kind == "twins":
        x[:, 1::2] = x[:, ::2] + 1e-5 * random.normal(size=(200, 450))
    y = x[:, :5].sum(axis=1) + random.normal(size=200) * (1e-6 if kind == "no noise" else 1)
    x[:, :3] *= {"tiny x": 1e-60, "huge x": 1e60}.get(kind, 1)
    y *= {"tiny y": 1e-60, "huge y": 1e60}.get(kind, 1)
    problem = problem_of("ridge y ~ . folds 2", pd.DataFrame(x).add_prefix("x").assign(y=y))
    rough, fine = rough_and_fine(monkeypatch, problem, Penalty(1, "min", Folding(3)))
    assert rough.curve.errors.min() == pytest.approx(fine.curve.errors.min(), rel=1e-3, abs=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fold_that_shares_the_table_is_the_fold_alone(family):
    problem, rows = simulated(0, 60, 40, family), np.arange(5, 50)
    problem.matrix[:5, 1] = 1e12  # wild values, and a column that varies only outside the fold
    problem.matrix[5:, 2] = 7
    penalty, part = Penalty(1, 1, Folding(), keep=(4,)), problem.take(rows)
    shared, alone = penalty.path(part, Losses(problem).on(rows, part)), penalty.path(part)
    assert shared.exact(0.02) == pytest.approx(alone.exact(0.02))
    assert shared.exact(0.02)[2] == 0


def test_a_grouped_fit_does_not_depend_on_the_baseline():
    random = np.random.default_rng(0)
    g, x = random.integers(4, size=90), random.normal(size=90)
    y, fits = x + g + random.normal(size=90), []
    for names in ("abcd", "dbca"):
        data = pd.DataFrame({"y": y, "x": x, "g": np.array([*names])[g]})
        problem = problem_of("fit y ~ x + g", data)
        found = Penalty(1, 0.2, Folding(), grouped=True).choose(problem)
        assert found.estimates[1:].all()
        fits.append(problem.predictor(found.estimates))
    assert fits[0] == pytest.approx(fits[1])


@pytest.mark.parametrize("mix", [1, 0.5, 0])
def test_the_grid_goes_on_down_when_there_is_little_noise(mix):
    problem = simulated(0, 200, 4, noise=1e-3)
    curve = Penalty(mix, "min", Folding(5)).curve(problem)
    assert curve.errors.min() < 1.5e-6
    assert curve.best("min") < len(curve.errors) - 1 or curve.errors[-2] < curve.errors[-1] * 1.0001
    assert np.ptp(np.diff(np.log(curve.strengths))) < 1e-9
    assert len(curve.slopes) == len(curve.errors) == len(curve.strengths)


def test_ridge_goes_on_up_when_the_columns_are_only_noise():
    random = np.random.default_rng(1)
    unrelated = np.linalg.qr(np.column_stack([np.ones(60), random.normal(size=(60, 9))]))[0][:, 1:]
    data = pd.DataFrame(unrelated + random.normal(size=(60, 9)) / 30).add_prefix("x")
    problem = problem_of("fit x0 ~ .", data)
    penalty = Penalty(0, "min", Folding(5))
    found = penalty.choose(problem)
    assert found.strength > 5 * penalty.path(problem).top
    assert found.curve.errors[0] == pytest.approx(found.curve.errors[1], rel=1e-5)


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_a_columns_units_and_origin_change_nothing(scale):
    x = np.random.default_rng(0).normal(size=(20, 30))
    data = pd.DataFrame(x).add_prefix("x").assign(t=np.arange(20.0))
    data["y"] = data.x0 + data.t / 5
    fits = []
    for each in (data, data.assign(x0=data.x0 * scale, t=data.t + 1.7e12)):
        problem = problem_of("lasso y ~ . lambda 0.1 folds 2", each)
        fits.append(problem.predictor(Penalty(1, 0.1, Folding()).choose(problem).estimates))
    assert fits[0] == pytest.approx(fits[1])


@pytest.mark.parametrize("mix", [1, 0.01, 0])
def test_memory_stays_within_a_few_times_a_wide_table(mix):
    problem = simulated(0, 150, 2500)
    table = problem.matrix.nbytes
    tracemalloc.start()
    Penalty(mix, "min", Folding(3)).choose(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9 * table  # the columns' cross-products alone would be 17 times


@pytest.mark.parametrize("outlier", [1, 1e9])
def test_a_folds_loss_is_the_same_when_taken_from_the_wholes(outlier):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(500, 210))).add_prefix("x")
    data.loc[0, "x1"] = outlier
    problem = problem_of("fit x0 ~ . weights w", data.assign(w=random.uniform(1, 2, 500)))
    training = problem.take(np.arange(50, 500))
    taken, direct = Losses(problem).on(np.arange(50, 500), training), loss_of(training)
    slopes = random.normal(size=(3, problem.scope.width))
    places = np.arange(problem.scope.width)
    expected = direct.deviance(slopes @ direct.design.at(places))
    assert taken.deviance(slopes @ taken.design.at(places)) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
@pytest.mark.parametrize("shape", [(150, 5), (30, 60)])
def test_following_the_kinks_gives_the_solvers_fits(seed, shape):
    path = Penalty(1, 1, Folding()).path(simulated(seed, *shape))
    columns, grid = path.basis.at(path.basis.everything)[1:], path.grid()
    slopes = lasso_fits(columns @ columns.T, columns @ path.loss.target, grid, 1e-10)
    for place in (0, 20, 60, 99):
        (fit,) = path.fits(grid[place : place + 1], precision=EXACT)
        assert slopes[place] @ columns == pytest.approx(fit.slopes[0, 1:] @ columns, abs=1e-8)


@pytest.mark.parametrize("mix", [1, 0.5, 0])
def test_a_kept_term_that_fits_perfectly_leaves_the_others_nothing(mix):
    data = pd.DataFrame(np.random.default_rng(0).lognormal(size=(12, 4))).add_prefix("x")
    problem = problem_of("lasso y ~ . lambda 1 folds 2", data.assign(y=1e9 * data.x0))
    found = Penalty(mix, "min", Folding(3), keep=(0,)).choose(problem)
    assert found.estimates[1:] == pytest.approx([1e9, 0, 0, 0], abs=1e-4)


def test_two_folds_at_a_time_give_the_same_curve(monkeypatch):
    problem, penalty = simulated(0, 600, 30, "poisson"), Penalty(0.5, "min", Folding(5))
    one_by_one = penalty.curve(problem)
    monkeypatch.setattr(tuning, "_FEW_VALUES", 0)
    assert penalty.curve(problem).errors == pytest.approx(one_by_one.errors, rel=1e-12)
