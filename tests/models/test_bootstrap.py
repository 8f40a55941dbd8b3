"""A bootstrap is held to running the same script on each resample."""

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from every_family import CASES, table

import modeldsl
from modeldsl.render.terminal import as_text

DATA = table()


def by_script(make, draws, metric, data=DATA):
    """The coefficients, with a column for each resample, and the mean optimism."""
    coefficients, gaps = [], []
    for rows in draws:
        script = f"use d; {make}; evaluate {metric} on d; evaluate {metric} on e"
        drawn = data.iloc[rows].reset_index(drop=True)
        *_, made, own, original = modeldsl.run(script, {"d": drawn, "e": data})
        found = made.tables["coefficients"]
        coefficients.append(
            found.set_index([k for k in ("outcome", "term") if k in found]).estimate
        )
        gaps.append(own.tables["metrics"][metric][0] - original.tables["metrics"][metric][0])
    return pd.concat(coefficients, axis=1).fillna(0), np.mean(gaps)


def check(make, clauses="", draws=None, data=DATA):
    random = np.random.default_rng(3)
    draws = draws or [random.integers(len(data), size=len(data)) for _ in range(4)]
    script = f"{make}; bootstrap resamples 4 seed 3 {clauses}; plot"
    *_, result, plot = modeldsl.run(script, {"d": data})
    optimism = result.tables["optimism"].iloc[0]
    values, gap = by_script(make, draws, optimism.metric, data)
    found = result.tables["coefficients"].set_index(values.index.names).loc[values.index]
    wanted = {
        "std_error": values.std(axis=1),
        "low": values.quantile(0.025, axis=1),
        "high": values.quantile(0.975, axis=1),
        "share": (values != 0).mean(axis=1),
    }
    for name, figures in wanted.items():
        assert list(found[name]) == pytest.approx(list(figures), rel=1e-4, abs=1e-6), name
    assert optimism.optimism == pytest.approx(gap, rel=1e-4, abs=1e-7)
    assert optimism.corrected == pytest.approx(optimism.apparent - gap, rel=1e-4)
    assert as_text(result) and as_text(plot)
    return result


@pytest.mark.parametrize("how", ["step backward", "average"])
@pytest.mark.parametrize("case", [case for case in CASES if case != "clustered"])
def test_every_family(case, how):
    response, clauses = CASES[case]
    check(f"{how} {response} ~ a + b + g {clauses}")


@pytest.mark.parametrize(
    "make",
    [
        "fit y ~ a + spline(b, 3)",
        "let z = scale(b); fit y ~ a + z",
        "subsets y ~ a * g + b + c by bic",
        "step forward y ~ a + b + c by p",
        "lasso y ~ a + b + c + g lambda 0.05",
        "step backward y ~ a + b + g as s; fit s - a + c",
        "fit y ~ a + b as s; fit s where abs(residual) < 1.5",
    ],
)
def test_every_kind_of_recipe(make):
    check(make)


@pytest.mark.parametrize(("own", "asked"), [("cluster site", ""), ("", "cluster site")])
def test_clusters_are_drawn_whole(own, asked):
    random = np.random.default_rng(3)
    sites = [random.integers(25, size=25) for _ in range(4)]
    draws = [np.concatenate([np.flatnonzero(DATA.site == s) for s in each]) for each in sites]
    assert "whole clusters" in said(check(f"fit y ~ a + g {own}", asked, draws))


@pytest.mark.parametrize("rare", ["first", "last"])
def test_a_level_that_was_not_drawn_gives_no_coefficient(rare):
    """Were the baseline's absence missed, the other level would be the baseline, and near 0."""
    data = DATA.assign(h=[rare] * 2 + ["common" if rare == "last" else "other"] * (len(DATA) - 2))
    data.loc[:1, "y"] = 100
    result = last("fit y ~ h + c; bootstrap resamples 100", d=data)
    found = result.tables["coefficients"].iloc[1]
    assert 99 < abs(found.low) < 101 and 99 < abs(found.high) < 101
    assert "was not drawn" in said(result)


def test_failures_and_separation_are_counted():
    data = DATA.assign(grade=["Z"] * 2 + list(DATA.grade[2:]))
    random = np.random.default_rng(1)
    lost = sum(random.integers(len(data), size=len(data)).min() > 1 for _ in range(30))
    assert f"failed on {lost} of 30 resamples" in said(
        last("fit grade ~ a; bootstrap resamples 30", d=data)
    )
    script = "fit yes ~ a + b + c family binomial; bootstrap resamples 30"
    assert "Separation in" in said(last(script, d=DATA.head(16)))


def test_resimulate_gives_the_true_spread():
    script = "simulate 100 rows predictors 2; let y = 1 + 2 * x1 + normal(0, 3); fit y ~ ."
    *_, result, plot = modeldsl.run(f"{script}; resimulate resamples 400; plot")
    found = result.tables["coefficients"]
    assert list(found["mean"]) == pytest.approx([1, 2, 0], abs=0.06)
    assert list(found.std_error) == pytest.approx([3 / 96**0.5] * 3, rel=0.12)
    assert as_text(plot)


@pytest.mark.parametrize("then", ["", "; fit m1"])
def test_resimulate_shows_how_often_aic_takes_a_useless_term(then):
    script = "simulate 200 rows predictors 3; let y = x1 + normal(0, 1); step backward y ~ ."
    found = last(f"{script}{then}; resimulate resamples 300").tables["coefficients"]
    shares = found.set_index("term").share[["x1", "x2", "x3"]]
    assert list(shares) == pytest.approx([1, 0.16, 0.16], abs=0.07)


def test_resimulate_follows_a_filter_and_a_drawn_category():
    script = (
        'simulate 150 rows predictors 1; let g = choice("p", "q"); filter x1 > -1;'
        "let y = bernoulli(1 / (1 + exp(-x1))); fit y ~ x1 + g family binomial;"
        "resimulate resamples 100 seed 2"
    )
    found = last(script).tables["coefficients"]
    assert list(found["mean"]) == pytest.approx([0, 1, 0], abs=0.17)
    pd.testing.assert_frame_equal(found, last(script).tables["coefficients"])


def test_a_level_that_a_simulation_does_not_draw_is_not_a_zero():
    script = (
        "simulate 40 rows seed 3; let u = uniform(0, 1);"
        'let g = if(u < 0.04, "a", if(u < 0.5, "b", "c"));'
        'let y = 100 * number(g != "a") + normal(0, 1); fit y ~ g; resimulate resamples 60'
    )
    result = last(script)
    assert list(result.tables["coefficients"].low[1:]) == pytest.approx([100, 100], abs=4)
    assert "was not drawn" in said(result)


def test_a_perfect_fit_and_an_average_wider_than_its_rows_are_drawn():
    for make in ("let e = 2 * a + 1; fit e ~ a + c", "average y ~ (a + b + c + w + days)^3 max 2"):
        *_, result, plot = modeldsl.run(f"{make}; bootstrap resamples 5; plot", {"d": DATA[:20]})
        assert result.tables["coefficients"].std_error.notna().all() and as_text(plot)


def test_resamples_with_too_few_distinct_rows_fail():
    assert "distinct rows" in failure("fit y ~ poly(a, 8); bootstrap resamples 5", d=DATA[:10])


def test_the_estimates_are_the_model_s_own_after_a_search_on_a_validation_set():
    script = "split test 40%; step forward y ~ a + b + c + g + w by rmse on test"
    *_, made, result = modeldsl.run(f"{script}; bootstrap resamples 3", {"d": DATA})
    found = result.tables["coefficients"].query("estimate != 0")
    assert list(found.estimate) == pytest.approx(list(made.tables["coefficients"].estimate))


@pytest.mark.parametrize(
    ("condition", "slope"), [("x1 > 0", 2), ("y > 0", 1.3), ("residual > 0", 2)]
)
def test_resimulate_repeats_where(condition, slope):
    """Keeping only high responses flattens the line. Positive residuals lift it."""
    script = "simulate 300 rows predictors 1; let y = 2 * x1 + normal(0, 1.2); fit y ~ x1"
    result = last(f"{script}; fit m1 where {condition}; resimulate resamples 60")
    intercept, found = result.tables["coefficients"]["mean"]
    assert found == pytest.approx(slope, abs=0.1)
    assert (intercept > 0.5) == (condition != "x1 > 0")


def test_refusals():
    assert "not simulated" in failure("fit y ~ a; resimulate", d=DATA)
    assert "does not apply" in failure("fit y ~ a; bootstrap auc", d=DATA)
    assert "one value" in failure("fit y ~ a; bootstrap cluster k", d=DATA.assign(k=1))
