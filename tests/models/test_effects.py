"""Average marginal effects are held to differences of `predict`, and to statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from conftest import failure, last, said
from every_family import CASES, chances, table

import modeldsl
from modeldsl.core.results import Picture
from modeldsl.render.terminal import as_text

DATA = table()


def estimates(script, data=DATA):
    return last(script, d=data).tables["effects"].set_index("term")


def predicted(make, **changes):
    result = last(f"use d; {make}; predict on e", d=DATA, e=DATA.assign(**changes))
    return chances(result.tables["predictions"]).mean(axis=0)


@pytest.mark.parametrize("how", ["fit", "average"])
@pytest.mark.parametrize("case", CASES)
def test_every_family(case, how):
    response, clauses = CASES[case]
    make = f"{how} {response} ~ a * g + a^2 {clauses}"
    *_, result, plot = modeldsl.run(f"{make}; effects; plot", {"d": DATA})
    found = result.tables["effects"].groupby("term").estimate
    slope = (predicted(make, a=DATA.a + 1e-4) - predicted(make, a=DATA.a - 1e-4)) / 2e-4
    assert list(found.get_group("a")) == pytest.approx(slope, rel=1e-5)
    difference = predicted(make, g="r") - predicted(make, g="p")
    assert list(found.get_group("g[r]")) == pytest.approx(difference, rel=1e-7)
    assert "Average effects" in as_text(result)
    assert isinstance(next(iter(plot.view())), Picture) and as_text(plot)


@pytest.mark.parametrize("intercept", ["", "0 +"])
@pytest.mark.parametrize(
    ("response", "clauses", "peer"),
    [
        ("yes", "family binomial", smf.logit),
        ("count", "family poisson", smf.poisson),
        ("place", "family multinomial", smf.mnlogit),
    ],
)
def test_errors_are_those_of_statsmodels(response, clauses, peer, intercept):
    data = DATA.assign(place=pd.factorize(DATA.grade, sort=True)[0])
    formula = f"{response} ~ {intercept} a + b"
    wanted = peer(formula, data).fit(disp=False).get_margeff()
    found = estimates(f"fit {formula} {clauses}; effects", data)
    assert list(found.estimate) == pytest.approx(wanted.margeff.T.ravel(), rel=1e-5)
    assert list(found.std_error) == pytest.approx(wanted.margeff_se.T.ravel(), rel=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        "fit grade ~ a + g family ordinal",
        "fit survival(days, event) ~ a + g",
        "average yes ~ a + g family binomial",
    ],
)
def test_errors_are_those_of_nudging_every_parameter(make):
    session = modeldsl.Session()
    session.add("d", DATA)
    found = session.run(f"{make}; effects g")[-1].tables["effects"].query("term == 'g[q]'")
    model = session.workspace.model()
    baseline = model.frame.matrix() * [1, 1, 0, 0]

    def difference(estimates):
        at = (estimates.predict(x, None) for x in (baseline + np.array([0, 0, 1, 0]), baseline))
        return np.subtract(*map(estimates.family.mean, at)).mean(axis=0)

    wanted = np.atleast_1d(model.estimates.delta_method(difference))
    assert list(found.std_error) == pytest.approx(wanted, rel=1e-5)


def test_a_plain_linear_model_has_its_coefficients_however_large_the_means():
    data = DATA.assign(y=DATA.y + 1e9, b=DATA.b + 1.7e12)
    fit, found = modeldsl.run("fit y ~ a + b + g robust; effects", {"d": data})[-2:]
    wanted, found = fit.tables["coefficients"][1:], found.tables["effects"]
    for name in ("estimate", "std_error", "low", "p_value"):
        assert list(found[name]) == pytest.approx(list(wanted[name]), rel=1e-7)


def test_a_column_that_let_made_follows_its_source():
    written = estimates("fit y ~ a + a^2; effects")
    pd.testing.assert_frame_equal(estimates("let sq = a^2; fit y ~ a + sq; effects"), written)


def test_a_log_of_tiny_values_and_a_date():
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(DATA)), "D")
    data = DATA.assign(size=np.exp(5 * DATA.a), when=when)
    fit, found = modeldsl.run("fit y ~ log(size) + when; effects", {"d": data})[-2:]
    _, of_log, daily = fit.tables["coefficients"].estimate
    wanted = [of_log * (1 / data["size"]).mean(), daily]
    assert list(found.tables["effects"].estimate) == pytest.approx(wanted, rel=1e-5)


def test_a_category_made_in_the_formula_is_set_against_its_baseline():
    script = "let k = round(2 * w); fit y ~ factor(k) + a + I(a > 0); effects; plot"
    *_, fit, found, plot = modeldsl.run(script, {"d": DATA})
    wanted = fit.tables["coefficients"].set_index("term").estimate[1:]
    assert dict(found.tables["effects"].set_index("term").estimate) == pytest.approx(dict(wanted))
    assert as_text(plot)


def test_trials_count_as_rows():
    grouped = DATA.assign(n=1 + DATA.site % 3)
    one_by_one = grouped.loc[grouped.index.repeat(grouped.n)].reset_index(drop=True)
    make = "fit yes ~ a + g family binomial"
    found = estimates(f"{make} weights n; effects", grouped)
    pd.testing.assert_frame_equal(found, estimates(f"{make}; effects", one_by_one), rtol=1e-5)


@pytest.mark.parametrize(
    ("script", "term", "reason"),
    [
        ("fit y ~ round(b) + a", "b", "no slope"),
        ("fit y ~ sqrt(site) + a", "site", "no slope"),
        ("fit y ~ c + copy + a", "c", "redundant"),
        ("filter not (g == 'r' and yes == 1); fit y ~ g * factor(yes) + a", "g[r]", "no rows"),
    ],
)
def test_what_cannot_be_known_is_null(script, term, reason):
    result = last(f"{script}; effects", d=DATA.assign(copy=DATA.c))
    found = result.tables["effects"].set_index("term").estimate
    assert np.isfinite(found["a"])
    assert np.isnan(found[term]) and reason in said(result)


def test_a_shrunken_fit_has_effects_without_errors():
    fit, found = modeldsl.run("lasso y ~ a + b + c lambda 0.3; effects m1", {"d": DATA})[-2:]
    found = found.tables["effects"]
    assert list(found.term) == ["a"] and found.std_error.isna().all()
    assert found.estimate[0] == pytest.approx(fit.tables["coefficients"].estimate[1])


def test_a_curve_is_the_average_prediction_with_its_confidence_band():
    figure = last("fit yes ~ a family binomial; effects", d=DATA).figure()
    band, line = figure.panels[0].marks
    at = f"predict at a = {float(line.x[0])!r} interval confidence"
    wanted = last(f"fit yes ~ a family binomial; {at}", d=DATA).tables["predictions"].iloc[0]
    found = line.y[0], band.low[0], band.high[0]
    assert found == pytest.approx((wanted.prediction, wanted.low, wanted.high), rel=1e-6)


def test_refusals():
    assert "plays no part" in failure("fit y ~ a; effects b", d=DATA)
    assert "no column" in failure("fit y ~ a; effects nope", d=DATA)
    assert "no predictors" in failure("fit y ~ 1; effects", d=DATA)
