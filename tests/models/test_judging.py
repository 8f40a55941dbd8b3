"""compare, evaluate's calibration and intervals, and the table for a paper."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import failure, last, said

import modeldsl
from modeldsl.render.terminal import as_text

DRAW = np.random.default_rng(5)
X, Z = DRAW.normal(size=(2, 120))
DATA = pd.DataFrame(
    {
        "x": X,
        "z": Z,
        "y": X + 0.2 * Z + DRAW.normal(size=120),
        "hit": (DRAW.logistic(X) > 0).astype(int),
        "visits": DRAW.poisson(np.exp(X)),
        "time": DRAW.exponential(np.exp(-X)),
        "fold": np.arange(120) % 4,
    }
)
TWO = "fit y ~ x as a\nfit y ~ x + z as b\n"
PARTS = {"test": DATA[60:], "train": DATA[:60]}


def marked(result):
    return [line.split()[1] for line in as_text(result).splitlines() if line.startswith("> ")]


@pytest.mark.parametrize(
    ("y", "family"), [("y", "Gaussian"), ("hit", "Binomial"), ("visits", "Poisson")]
)
def test_calibration_is_a_regression_on_the_predictor(y, family):
    backend, test = getattr(sm.families, family)(), PARTS["test"]
    fit = sm.GLM.from_formula(f"{y} ~ x + z", PARTS["train"], family=backend).fit()
    eta = fit.predict(test, which="linear")
    slope = sm.GLM(test[y], sm.add_constant(eta), backend).fit().params.iloc[1]
    intercept = sm.GLM(test[y], np.ones(60), backend, offset=eta).fit().params.iloc[0]
    script = f"fit {y} ~ x + z family {family}\n"
    script += "evaluate on test calibration_slope, calibration_intercept"
    tables = last(script, **PARTS).tables
    assert list(tables["metrics"].iloc[0, 1:]) == pytest.approx([slope, intercept], 1e-6)
    assert np.isnan(tables["baseline"].calibration_slope[0])


def test_a_cox_model_has_a_slope_of_one_on_its_own_rows():
    found = last("fit survival(time, hit) ~ x + z\nevaluate calibration_slope", d=DATA)
    assert found.tables["metrics"].calibration_slope[0] == pytest.approx(1)


def test_intervals_are_percentiles_of_resampled_rows():
    script = "fit y ~ x\nresiduals\nevaluate mae interval resamples 50 seed 4 level 80%"
    _, residuals, found = modeldsl.run(script, {"d": DATA})
    misses, draw = residuals.tables["residuals"].residual.abs().to_numpy(), np.random.default_rng(4)
    ends = np.quantile([misses[draw.integers(120, size=120)].mean() for _ in range(50)], [0.1, 0.9])
    assert list(found.tables["intervals"].iloc[0, 1:]) == pytest.approx([misses.mean(), *ends])


def test_resamples_without_a_value_are_counted():
    few = pd.concat([DATA[DATA.hit == 0].head(4), DATA[DATA.hit == 1].head(1)])
    script = "fit hit ~ x family binomial\nevaluate on few auc interval resamples 40"
    assert "of the 40 resamples" in said(last(script, few=few, d=DATA))


@pytest.mark.parametrize(("by", "sign"), [("bic", 1), ("aicc", 1), ("cp", 1), ("adjr2", -1)])
def test_delta_and_the_mark_follow_the_criterion(by, sign):
    found = last(f"{TWO}compare a, b by {by}", d=DATA)
    table = found.tables["comparison"]
    costs = sign * table[by]
    assert list(table.delta) == pytest.approx(list(costs - costs.min()))
    assert marked(found) == [table.name[costs.argmin()]]
    assert table.weight.notna().all() == (by in ("bic", "aicc"))


def test_under_group_the_error_over_groups_decides_a_near_tie():
    script = "fit y ~ x as a\nfit y ~ x + z as b\ncompare a, b folds 4 group id"
    copies = DATA.assign(id=np.arange(120)).loc[np.arange(120).repeat(30)]
    single, found = last(script, d=DATA.assign(id=np.arange(120))), last(script, d=copies)
    once, table = single.tables["comparison"], found.tables["comparison"]
    assert list(table.cv_diff_group_se) == pytest.approx(list(once.cv_diff_se))
    assert table.cv_diff_se.max() < table.cv_diff.max() < table.cv_diff_group_se.max()
    assert "within one standard error" in said(found)
    assert "Its SE over groups" in as_text(found)


def test_intervals_draw_whole_clusters():
    script = "fit y ~ x cluster id\nevaluate {} rmse interval resamples 50"
    data = DATA.assign(id=np.arange(120))
    copies = data.loc[np.arange(120).repeat(5)]
    ends = [last(script.format(""), d=d).tables["intervals"].low[0] for d in (data, copies)]
    assert ends[0] == pytest.approx(ends[1])
    assert "whole clusters" in said(last(script.format("on new"), new=copies, d=data))
    assert "new has no `id`" in said(last(script.format("on new"), new=DATA, d=data))


def test_compare_says_which_test_rows_it_scored():
    test = PARTS["test"].assign(z=lambda d: d.z.mask(d.fold == 0))
    found = last(TWO + "compare a, b on test", test=test, train=PARTS["train"])
    assert "45 of the 60 rows of test" in said(found)
    assert "Fitted on 60 rows, tested on 45 rows" in as_text(found)
    assert "ΔTest loss" in as_text(found)


def test_a_cox_slope_is_within_folds():
    data, etas = DATA.assign(event=1), np.empty(120)
    for out in (data.fold == k for k in range(4)):
        fit = sm.PHReg(data.time[~out], data[["x", "z"]][~out]).fit()
        etas[out] = data[["x", "z"]][out] @ fit.params
    slope = sm.PHReg(data.time, etas[:, None], strata=data.fold).fit().params[0]
    script = "fit survival(time, event) ~ x + z\ncrossvalidate calibration_slope folds "
    found = [last(script + how, d=data).tables["metrics"] for how in ("fold", "loo")]
    assert found[0].calibration_slope[0] == pytest.approx(slope, rel=1e-6)
    assert np.isnan(found[1].calibration_slope[0])


@pytest.mark.parametrize("suffix", ["md", "html", "tex"])
def test_a_saved_table_warns_of_a_search(suffix, tmp_path):
    script = f"fit y ~ x as a\nstep forward y ~ x + z as c\nsummary a, c\nsave to t.{suffix}"
    modeldsl.Session({"d": DATA}, folder=tmp_path).run(script)
    assert "p-values of c are too small" in (tmp_path / f"t.{suffix}").read_text("utf-8")


def test_cv_diff_is_paired_by_row():
    def losses(formula):
        parts = (DATA.fold == k for k in range(4))
        fits = ((sm.OLS.from_formula(formula, DATA[~out]).fit(), DATA[out]) for out in parts)
        return pd.concat((rows.y - fit.predict(rows)) ** 2 for fit, rows in fits)

    script = "fit y ~ z as a\nfit y ~ x as b\ncompare a, b mae folds fold"
    found, gaps = last(script, d=DATA), losses("y ~ z") - losses("y ~ x")
    table = found.tables["comparison"]
    assert [*table.cv_diff, *table.cv_diff_se] == pytest.approx([gaps.mean(), 0, gaps.sem(), 0])
    assert "cv_mae" in table
    assert marked(found) == ["b"]


def test_equal_models_have_no_winner():
    assert not marked(last("fit y ~ x as a\nfit a as b\ncompare", d=DATA))


def test_what_cannot_rank_is_refused():
    assert "held-out" in failure(f"{TWO}compare a, b rmse", d=DATA)
    assert "does not apply" in failure(f"{TWO}compare by qaic", d=DATA)


def test_the_paper_table_has_estimates_over_errors_or_intervals():
    fits = "fit y ~ x as a\nfit hit ~ x + z family binomial as b\n"
    tables = last(fits + "summary a, b", d=DATA).tables
    paper, rows = tables["paper"], tables["coefficients"].set_index(["name", "term"])
    assert list(paper[""][:6]) == ["(Intercept)", "", "x", "", "z", ""]
    assert paper.a[2] == f"{rows.estimate['a', 'x']:.3f}***"
    assert paper.a[3] == f"({rows.std_error['a', 'x']:.4f})"
    assert (paper.a[4], paper.b[2]) == ("", f"{rows.odds_ratio['b', 'x']:.3f}*")
    tables = last(fits + "summary a, b level 90%", d=DATA).tables
    row = tables["coefficients"].iloc[3]
    assert tables["paper"].b[3] == f"[{row.ratio_low:.3f}, {row.ratio_high:.3f}]"


def test_the_paper_table_is_what_a_document_gets():
    saves = "".join(f"\nsave to t.{suffix}" for suffix in ("tex", "md", "html", "csv"))
    last("rename z to `a&b<`\nfit y ~ x as a\nfit y ~ `a&b<` as b\nsummary a, b" + saves, d=DATA)
    assert r"a\&b\textless{}" in Path("t.tex").read_text()
    assert "a&amp;b&lt;" in Path("t.html").read_text("utf-8")
    assert "| AIC |" in Path("t.md").read_text("utf-8")
    assert "std_error" in pd.read_csv("t.csv")
