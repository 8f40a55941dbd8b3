"""An average is held to its definition, with every model fitted by itself."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from every_family import CASES, chances, table

import modeldsl
from modeldsl.estimators import kernels
from modeldsl.render.terminal import as_text

DATA = table()


def by_definition(clauses, models, data=DATA):
    """`models` is the table of that name, with all of them."""
    fits, predictions = [], []
    for formula in models.formula:
        *_, fit, predicted = modeldsl.run(f"fit {formula} {clauses}; predict on d", {"d": data})
        coefficients = fit.tables["coefficients"]
        fits.append(coefficients.set_index([k for k in ("outcome", "term") if k in coefficients]))
        predictions.append(chances(predicted.tables["predictions"]))
    weights = models.weight.to_numpy()
    b, se = (
        pd.concat([fit[name] for fit in fits], axis=1).fillna(0)
        for name in ("estimate", "std_error")
    )
    mean = b @ weights
    errors = np.sqrt((se.to_numpy() ** 2 + b.sub(mean, axis=0).to_numpy() ** 2) @ weights)
    return mean, pd.Series(errors, mean.index), np.tensordot(weights, predictions, 1)


def check(response, clauses, terms, search="", data=DATA):
    scope = f"{response} ~ {terms} {clauses} {search}"
    script = f"subsets {scope} top 1000; average {scope} top 1000; predict on d"
    *_, subsets, average, predicted = modeldsl.run(script, {"d": data})
    models, ranked = average.tables["models"], subsets.tables["subsets"]
    assert list(models.formula) == list(ranked.formula)
    assert models.score.to_numpy() == pytest.approx(ranked.score.to_numpy())
    weights = np.exp(-ranked.delta / 2)
    assert models.weight.to_numpy() == pytest.approx((weights / weights.sum()).to_numpy(), abs=1e-7)
    for term, weight in average.tables["importance"].itertuples(index=False):
        has = [term in formula.split(" ~ ")[1].split(" + ") for formula in models.formula]
        assert weight == pytest.approx(models.weight[has].sum())
    mean, errors, predictions = by_definition(clauses, models, data)
    found = average.tables["coefficients"].set_index(mean.index.names).loc[mean.index]
    assert found.estimate.to_numpy() == pytest.approx(mean.to_numpy(), rel=1e-6, abs=1e-10)
    assert found.std_error.to_numpy() == pytest.approx(errors.to_numpy(), rel=1e-6, abs=1e-7)
    assert chances(predicted.tables["predictions"]) == pytest.approx(predictions, rel=1e-6)
    return average


@pytest.mark.parametrize("case", CASES)
def test_every_family(case):
    check(*CASES[case], "a + b + g")


@pytest.mark.parametrize(
    ("terms", "search"),
    [
        ("c + a * g + b", ""),
        ("a * b * c", "by bic"),
        ("a * g + b + c + b^2", "keep b max 3 by aicc"),
        ("a + poly(b, 3) + g", "keep g"),
        ("0 + a + b + c", ""),
        ("a + b + offset(c)", ""),
        ("a + b", "keep a + b"),
        ("1", ""),
    ],
)
def test_the_sweeps_follow_hierarchy_keep_and_max(terms, search):
    if terms.startswith("0") or "offset" in terms:
        script = f"average y ~ {terms}"
        with kernels.turned_off():
            slow = last(script, d=DATA).tables
        for name, found in last(script, d=DATA).tables.items():
            pd.testing.assert_frame_equal(found, slow[name], rtol=1e-7)
    else:
        check("y", "", terms, search)


def test_a_nearly_exact_fit_of_shifted_columns_keeps_its_errors():
    data = DATA.assign(a=DATA.a + 1e6, y=1e3 * DATA.a + 1e-5 * DATA.y)
    check("y", "", "a + b + c", data=data)


def test_models_that_are_the_same_fit_count_once():
    average = check("y", "", "a + c + total", data=DATA.assign(total=DATA.a + DATA.c))
    assert len(average.tables["models"]) == 5
    assert "count once" in said(average)


@pytest.mark.parametrize("case", ["linear", "logistic"])
def test_delta_takes_the_models_near_the_best(case):
    response, clauses = CASES[case]
    scope = f"average {response} ~ a + b + c + g {clauses} top 100"
    every, near = (last(f"{scope} {more}", d=DATA).tables for more in ("", "delta 3"))
    wanted = every["models"].query("delta <= 3")
    assert 1 < len(wanted) < len(every["models"])
    assert list(near["models"].formula) == list(wanted.formula)
    assert list(near["models"].weight) == pytest.approx(list(wanted.weight / wanted.weight.sum()))


def test_too_many_models_need_delta():
    start = "simulate 200 rows predictors 24; let y = x1 + normal(0, 1); average y ~ . by bic"
    assert "`delta 6`" in failure(start)
    assert last(f"{start} delta 4").tables["models"].delta.max() <= 4


def test_an_interval_has_the_spread_within_and_between_the_models():
    at = "predict at a = 1, b = 20 interval confidence"
    *_, average, found = modeldsl.run(f"average count ~ a + b family negbin; {at}", {"d": DATA})
    models, found = average.tables["models"], found.tables["predictions"].iloc[0]
    each = pd.concat(
        last(f"fit {formula} family negbin; {at}", d=DATA).tables["predictions"]
        for formula in models.formula
    )
    eta, errors = np.log(each.prediction), np.log(each.high / each.low) / 2 / 1.959964
    spread = np.sqrt(
        np.average(errors**2 + (eta - eta @ models.weight.to_numpy()) ** 2, 0, models.weight)
    )
    assert np.log(found.high / found.prediction) == pytest.approx(1.959964 * spread, rel=1e-5)


def test_one_cox_model_alone_has_its_own_baseline():
    at = "predict at a = 1 time 0.5"
    fit, average = (
        last(f"{how}; {at}", d=DATA).tables["predictions"].prediction[0]
        for how in ("fit survival(days, event) ~ a", "average survival(days, event) ~ a keep a")
    )
    assert average == pytest.approx(fit)


@pytest.mark.parametrize("case", ["linear", "poisson"])
def test_it_is_cross_validated_with_new_weights_in_each_fold(case):
    response, clauses = CASES[case]
    data = DATA.assign(part=np.arange(len(DATA)) % 3)
    make = f"average {response} ~ a + b + c + g {clauses}"
    squares = 0
    for part in range(3):
        held = data[data.part == part]
        found = last(f"use d; {make}; predict on e", d=data[data.part != part], e=held)
        squares += np.sum((found.tables["predictions"].prediction - held[response].to_numpy()) ** 2)
    found = last(f"{make}; crossvalidate folds part", d=data).tables["metrics"]
    assert found.rmse[0] == pytest.approx(np.sqrt(squares / len(data)))


@pytest.mark.parametrize("case", CASES)
def test_it_is_a_model_like_any_other(case):
    then = "explain; crossvalidate folds 3; residuals; summary; plot"
    response, clauses = CASES[case]
    results = modeldsl.run(f"average {response} ~ a + g {clauses}; plot; {then}", {"d": DATA})
    assert all(as_text(pickle.loads(pickle.dumps(result))) for result in results)


def test_separation_in_any_model_is_said():
    data = DATA.assign(sure=(DATA.yes == 1) & (DATA.c > 1.5))
    assert "Separation" in said(last("average yes ~ a + sure family binomial", d=data))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("average y ~ a by cv", "no weights"),
        ("average y ~ a by qaic", "does not apply"),
        ("average y ~ a + b; anova", "needs one fit"),
        ("average y ~ a + b; diagnose", "needs one fit"),
        ("average y ~ a + b; summary robust", "to `average` itself"),
    ],
)
def test_refusals(script, message):
    assert message in failure(script, d=DATA)
