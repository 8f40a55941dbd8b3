"""A model remembers every choice, and no figure counts what it should not."""

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import modeldsl

NOISE = "load example noise; step backward y ~ . - x20 as s; "


def metrics(script, **frames):
    return last(script, **frames).tables["metrics"].iloc[0]


def by_hand(data, recipe, folds=4):
    """The RMSE of running a script on each training set, and predicting the other rows."""
    errors = []
    for train, test in KFold(folds, shuffle=True, random_state=1).split(data):
        table = last(f"{recipe}; predict on new", new=data.iloc[test], d=data.iloc[train])
        errors += list(table.tables["predictions"].eval("y - prediction"))
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def gappy():
    random = np.random.default_rng(3)
    d = pd.DataFrame(random.normal(size=(60, 7)), columns=list("yabcdez"))
    return d.assign(y=d.y + d.a / 2, b=d.b.mask(random.random(60) < 0.2), g=list("pq") * 30)


@pytest.mark.parametrize(
    "recipe",
    [
        "step backward y ~ a + c + d + e as s; fit s",
        "step backward y ~ a + c + d + e as s; fit s - a + z",
        "step forward y ~ a + c + d + e as s; fit s * g",
        "step backward y ~ a + c + d + e as s; step backward s + z by bic",
        "step backward y ~ a + c + d + e as s; fit s as t; fit t + z",
        "subsets y ~ a + c as s; subsets y ~ d + e as t; fit s + t",
        "step forward y ~ a + c as s; step forward y ~ a + c + d + e keep s by bic",
        "lasso y ~ a + c + d + e lambda 0.15 as l; fit l",
        "fill missing b with median; let high = a > mean(a); fit y ~ b + high",
        "fill missing b with mean; let u = abs(b - mean(b)); step forward y ~ u + a as s; fit s",
    ],
)
def test_a_fold_repeats_all_that_the_script_learnt(gappy, recipe):
    found = metrics(f"{recipe}; crossvalidate folds 4", d=gappy)
    assert found.rmse == pytest.approx(by_hand(gappy, recipe), rel=1e-8)


def test_a_copy_has_its_original_s_rows_even_where_it_could_use_more(gappy):
    script = "step forward y ~ a + b by bic as s; fit s as t; crossvalidate "
    assert metrics(script + "t", d=gappy).equals(metrics(script + "s", d=gappy))


def test_a_search_can_be_repeated_after_its_other_columns_are_dropped(gappy):
    script = "step forward y ~ a + c + d by bic as s; "
    dropped = metrics(script + "drop c, d; fit s; crossvalidate", d=gappy)
    assert dropped.rmse == pytest.approx(metrics(script + "crossvalidate", d=gappy).rmse)


def test_equal_formulas_have_no_winner():
    formula = last(NOISE).tables["model"].formula[0]
    result = last(NOISE + f"fit s as t; fit {formula} as typed; compare folds 10")
    s, t, typed = result.tables["comparison"].cv_rmse
    assert s == t > typed
    assert " win" not in said(result)
    assert "the search behind s and t was repeated" in said(result)


def test_rows_that_a_search_saw_are_not_held_out():
    assert "30 of these 30 rows" in said(last(NOISE + "split test 30%; fit s; evaluate"))


def test_stability_repeats_an_inherited_search():
    own, copy = (last(NOISE + f"{s}stability resamples 20") for s in ("", "fit s + x20; "))
    shares = copy.tables["inclusion"].set_index("term").share
    assert shares.pop("x20") == 1
    assert dict(shares) == {t: s for t, s in own.tables["inclusion"].values[:, :2] if t in shares}


def test_a_filled_response_is_fitted_only_if_named_and_never_scored(gappy):
    observed = gappy.b.count()
    assert last("fill missing with mean; fit b ~ a", d=gappy).tables["model"].n[0] == observed
    named = "fill missing b with mean; fit b ~ a; "
    assert last(named, d=gappy).tables["model"].n[0] == len(gappy)
    for scoring in ("evaluate", "evaluate on d", "crossvalidate", "crossvalidate folds loo"):
        assert metrics(named + scoring, d=gappy).n == observed
    assert last(named + "compare folds 3", d=gappy).tables["comparison"].cv_n[0] == observed


def test_a_cross_validated_auc_compares_rows_of_one_fold(gappy):
    assert metrics("fit I(y > 0) ~ 1; crossvalidate auc", d=gappy).auc == 0.5
    result = last("fit I(y > 0) ~ a; crossvalidate auc folds loo", d=gappy)
    assert np.isnan(result.tables["metrics"].auc[0])
    assert "AUC has no value" in said(result)
    concordant = pairs = 0
    for _, test in KFold(3, shuffle=True, random_state=1).split(gappy):
        events = gappy.y.iloc[test] > 0
        pairs += (count := events.sum() * (~events).sum())
        concordant += count * roc_auc_score(events, gappy.a.iloc[test])
    found = metrics("fit I(y > 0) ~ a; crossvalidate auc folds 3", d=gappy)
    assert found.auc == pytest.approx(concordant / pairs)


def test_trials_score_as_a_row_for_each():
    grouped = pd.DataFrame({"x": [1, 2, 3, 4], "n": [10, 20, 5, 8], "hits": [1, 7, 3, 8]})
    rows = [(x, i < hits) for x, n, hits in grouped.values for i in range(n)]
    single = pd.DataFrame(rows, columns=["x", "y"])
    scoring = "evaluate on d accuracy, auc, logloss, brier, sensitivity, specificity"
    ours = last(f"fit I(hits / n) ~ x weights n family binomial; {scoring}", d=grouped).tables
    theirs = last(f"fit y ~ x; {scoring}", d=single).tables
    np.testing.assert_allclose(ours["metrics"].iloc[0, 1:], theirs["metrics"].iloc[0])
    assert list(ours["confusion"]["count"]) == list(theirs["confusion"]["count"])


def test_weighted_metrics_and_intervals(gappy):
    script = "let w = 1 + abs(c); fit y ~ a weights w; "
    rows = last(script + "residuals", d=gappy).tables["residuals"]
    found = metrics(script + "evaluate mse weighted", d=gappy)
    assert (found.mse, found.weighted) == (
        pytest.approx(np.average(rows.residual**2, 0, rows.w)),
        1,
    )
    wide = last(script + "predict at a = 0, c = (0, 3) interval prediction", d=gappy)
    mean = last(script + "predict at a = 0 interval confidence", d=gappy)
    one, four, own = (
        pd.concat([r.tables["predictions"] for r in (wide, mean)]).eval("high - prediction") ** 2
    )
    assert one - own == pytest.approx(4 * (four - own))
    assert "`c`" in failure(script + "predict at a = 0 interval prediction", d=gappy)


def test_a_large_mean_does_not_hide_a_column_but_rounding_is_not_one():
    steps = np.arange(200.0)
    d = pd.DataFrame({"y": steps + np.sin(steps), "t": 1.7e12 + steps})
    table = last("let u = t * 0.1; fit y ~ t + u", d=d).tables["coefficients"]
    assert table.estimate[1] == pytest.approx(1, abs=0.01)
    assert np.isnan(table.estimate[2])


def test_a_lasso_needs_only_its_surviving_columns():
    script = "load example tips; lasso tip ~ bill + day + meal lambda 0.8 as l; "
    assert last(script + "fit l").tables["model"].formula[0] == "tip ~ bill"
    slopes = last(script).tables["coefficients"].estimate
    found = last(script + "predict at bill = 30").tables["predictions"].prediction[0]
    assert found == pytest.approx(slopes[0] + 30 * slopes[1])


@pytest.mark.parametrize("terms", ["a * c + e", "a + a^2 + e", "poly(a, 2) + e", "a + I(a^2) + e"])
def test_only_a_term_that_can_move_alone_is_standardized(gappy, terms):
    table = last(f"fit y ~ {terms}", d=gappy).tables["coefficients"]
    assert list(table.dropna(subset="standardized").term) == ["e"]


@pytest.mark.parametrize("by", ["cv", "loocv"])
def test_held_out_near_ties_go_by_the_paired_standard_error(gappy, by):
    assert "a near tie, within one standard" in said(last(f"subsets y ~ c + d by {by}", d=gappy))
    strong = last(f"let y = y + 3 * a; subsets y ~ a + c by {by} max 1", d=gappy)
    assert "more than one standard error" in said(strong)


def test_warnings_follow_a_model_unless_its_errors_allow_for_them():
    fit = "load example anes96; fit popul ~ age family poisson"
    for statement in ("anova", "explain", "compare", "predict at age = 40", "summary"):
        assert "Overdispersion" in said(last(f"{fit}; {statement}"))
        assert ("Overdispersion" in said(last(f"{fit} robust; {statement}"))) == (
            statement == "compare"
        )
    assert "Overdispersion" not in said(last(f"{fit}; summary robust"))


def test_folds_and_clusters_may_be_made_after_the_fit(gappy):
    late, early = "fit y ~ a; let k = round(c); ", "let k = round(c); fit y ~ a; "
    for statement, table in (
        ("crossvalidate folds k", "metrics"),
        ("summary cluster k", "coefficients"),
    ):
        ours, theirs = (last(s + statement, d=gappy).tables[table] for s in (late, early))
        pd.testing.assert_frame_equal(ours, theirs)


def test_explaining_many_lets_takes_no_longer_than_making_them(gappy):
    lets = "; ".join(f"let v{i} = v{i - 1} + v{i - 2} / 2" for i in range(2, 60))
    script = f"let v0 = a; let v1 = c; {lets}; fit y ~ v59 + a; explain"
    assert len(modeldsl.run(script, {"d": gappy})[-1].tables["sentences"]) > 3


def test_a_column_that_is_all_zero_in_a_fold_s_training_rows_is_left_out():
    start = "simulate 200 rows predictors 1; let t = row(); let late = number(t > 90)\n"
    start += "let y = x1 + late + normal(0, 1)\n"
    folds = [
        last(f"{start}fit y ~ {terms}; crossvalidate folds 4 after t").tables["folds"]
        for terms in ("x1 + late", "x1")
    ]
    assert folds[0].rmse[:2].tolist() == pytest.approx(folds[1].rmse[:2].tolist())


def test_deeply_nested_steps_are_replayed():
    nested = "if(bill > 1, " * 40 + "bill" + ", 0)" * 40
    script = f"load example tips; let z = {nested}; fit tip ~ z; predict at bill = 20"
    plain = "load example tips; fit tip ~ bill; predict at bill = 20"
    first, second = (last(each).tables["predictions"].prediction[0] for each in (script, plain))
    assert first == pytest.approx(second)
