"""`where` on a statement that makes a model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from conftest import failure, last, said
from sklearn.model_selection import KFold

import modeldsl
from modeldsl.models.resampling import rerun

_random = np.random.default_rng(0)
D = pd.DataFrame(_random.normal(size=(80, 3)), columns=list("abc"))
D = D.assign(y=D.a + D.b + _random.standard_t(2, 80), k=_random.choice(["u", "v", "w"], 80))
TRIM = "fit y ~ a + b as all; fit all where cooks < 4 / count() as trimmed"


def trimmed(d):
    return d[smf.ols("y ~ a + b", d).fit().get_influence().cooks_distance[0] < 4 / len(d)]


def held_out_rmse(d, fit):
    each = KFold(5, shuffle=True, random_state=1).split(d)
    errors = pd.concat(d.y.iloc[j] - fit(d.iloc[i]).predict(d.iloc[j]) for i, j in each)
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize(
    "statement", ["fit", "step backward", "subsets", "lasso", "pls", "average"]
)
def test_a_condition_on_columns_is_a_filter_for_one_model(statement):
    for then in ("summary", "crossvalidate folds 4"):
        own = last(f'{statement} y ~ . where k != "u" and a > -1; {then}', d=D)
        filtered = last(f'filter k != "u" and a > -1; {statement} y ~ .; {then}', d=D)
        for name, table in own.tables.items():
            pd.testing.assert_frame_equal(table, filtered.tables[name])


def test_a_name_carries_its_condition_and_a_formula_does_not():
    script = "fit y ~ a where a > 0 as m; fit m + b; fit m where b > 0; fit y ~ a"
    sizes = [result.tables["model"].n[0] for result in modeldsl.run(script, {"d": D})]
    assert sizes == [(D.a > 0).sum()] * 2 + [((D.a > 0) & (D.b > 0)).sum(), 80]


def test_a_condition_on_figures_trims_each_training_set_and_no_test_set():
    expected = held_out_rmse(D, lambda d: smf.ols("y ~ a + b", trimmed(d)).fit())
    metrics = last(f"{TRIM}; crossvalidate folds 5", d=D).tables["metrics"]
    assert (metrics.n[0], metrics.rmse[0]) == (80, pytest.approx(expected))
    plain = held_out_rmse(D, lambda d: smf.ols("y ~ a + b", d).fit())
    compared = last(f"{TRIM}; compare all, trimmed folds 5", d=D)
    assert list(compared.tables["comparison"].cv_rmse) == pytest.approx([plain, expected])
    assert "`where`" in said(compared) and "same model" not in said(compared)


def test_a_name_carries_its_trim_into_the_folds():
    fit, judged = modeldsl.run(f"{TRIM}; fit trimmed + c; crossvalidate folds 5", {"d": D})[2:]
    np.testing.assert_allclose(
        fit.tables["coefficients"].estimate, smf.ols("y ~ a + b + c", trimmed(D)).fit().params
    )
    expected = held_out_rmse(D, lambda d: smf.ols("y ~ a + b + c", trimmed(d)).fit())
    assert judged.tables["metrics"].rmse[0] == pytest.approx(expected)


def test_trimming_twice():
    script = f"{TRIM}; fit trimmed where cooks < 4 / count()"
    assert last(script, d=D).tables["model"].n[0] == len(trimmed(trimmed(D))) < len(trimmed(D))
    expected = held_out_rmse(D, lambda d: smf.ols("y ~ a + b", trimmed(trimmed(d))).fit())
    found = last(f"{script}; crossvalidate folds 5", d=D).tables["metrics"]
    assert found.rmse[0] == pytest.approx(expected)


def test_on_other_rows_the_figures_are_made_again():
    result = last(f"split test 50%; {TRIM}; use d; fit trimmed", d=D)
    assert result.tables["model"].n[0] == len(trimmed(D))


def test_only_the_part_on_figures_spares_the_held_out_rows():
    script = "fit y ~ a + b; fit y ~ a where abs(residual) < 2 and a > -1; crossvalidate"
    assert last(script, d=D).tables["metrics"].n[0] == (D.a > -1).sum()


def test_a_resample_is_trimmed_by_its_own_figures():
    session = modeldsl.Session({"d": D})
    session.run(TRIM)
    recipe, rows = (
        session.workspace.model().recipe.for_resampling(trims=True),
        _random.integers(80, size=80),
    )
    _, problem, choice = rerun(recipe, recipe.problem(), rows)
    expected = smf.ols("y ~ a + b", trimmed(D.iloc[rows])).fit().predict(D)
    np.testing.assert_allclose(choice.predictor(problem.take(rows), problem), expected)


def test_the_trimmed_rows_are_named_and_count_as_seen():
    _, fit, scored = modeldsl.run(f"{TRIM}; evaluate on d", {"d": D})
    assert str(D.index.difference(trimmed(D).index)[0] + 1) in said(fit)
    assert "80 of these 80" in said(scored)


@pytest.mark.parametrize(
    "script, words",
    [
        ("fit y ~ a where cooks < 1", "there is none yet"),
        ("fit y ~ a; fit y ~ a where cooks < 0", "No row meets"),
        ("fit y ~ a where a > 100", "No row meets"),
        (f"{TRIM}; step backward trimmed; confirm", "picks rows by how well they fit"),
        ("fit y ~ a where c > 0 as m; drop c; fit m + b", "brings a `where` on `c`"),
        ("lasso y ~ a + b; fit y ~ a where cooks < 1", "has no `cooks`"),
    ],
)
def test_refusals(script, words):
    assert words in failure(script, d=D)
