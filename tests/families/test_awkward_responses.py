"""What a family cannot take or estimate gets a clear message, never a quiet number."""

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said

X = np.arange(30.0)
D = pd.DataFrame(
    {
        "x": X,
        "z": np.sin(X),
        "g": list("abc") * 10,
        "thirds": np.repeat(["low", "mid", "top"], 10),
        "time": 31 - X + 4 * np.cos(3 * X),
        "died": [1, 1, 0] * 10,
        "even": [3, 4, 5] * 10,
        "rare": ["once", *list("pq") * 14, "p"],
    }
)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("fit x ~ z family gamma", "0 in row 1, which is not a positive amount"),
        ("fit z ~ x family negbin", "not a count"),
        ("fit z ~ x family quasipoisson", "0 or more"),
        ("fit x ~ z family quasibinomial", "not a share"),
        ("fit g ~ x family poisson", "is a category"),
        ("fit x ~ z family cox", "survival(x, event)"),
        ("fit survival(time, even) ~ x", "survival(time, even == 5)"),
        ("fit survival(time, g) ~ x", 'survival(time, g == "c")'),
        ("fit survival(z, died) ~ x", "negative time"),
        ("fit survival(time, x > 99) ~ z", "has an event"),
        ("fit survival(time, died) ~ x family gamma", "needs a Cox model"),
        ("fit survival(time, died) ~ x weights even", "does not take `weights`"),
        ("fit survival(time, died) ~ 0 + x", "no intercept"),
        ("fit survival(time, died) ~ x; predict at x = 1 time 99", "followed past"),
        ("step forward survival(time, died) ~ x by cv folds loo", "one row each"),
        ("fit g ~ x + offset(z)", "does not take an offset"),
        ("fit x ~ z family poisson link probit", "no probit link"),
        ("step forward x ~ z family quasipoisson by aic", "qaic"),
        ("fit x ~ z; let one = 1; summary cluster one", "at least two clusters"),
        ("fit x ~ rare robust", "row 1 is fitted exactly"),
    ],
)
def test_refusals(script, words):
    assert words in failure(script, d=D)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("fit thirds ~ x", "Separation"),
        ("fit thirds ~ x family ordinal", "Separation"),
        ("fit thirds ~ I(x > 19) + z family ordinal", "Separation"),
        ("fit I(x > 14) ~ x link probit", "Separation"),
        ("fit I(x > 14 or g == 'a') ~ I(x > 14) link cloglog", "Separation"),
        ("fit survival(time, died) ~ g + z", "Separation"),
        ("fit I(died * round(time)) ~ g family negbin", "Separation"),
        ("fit I(x > 14) ~ x link identity", "did not converge"),
        ("fit I(x > 14) ~ x link log", "did not converge"),
        ("fit exp(x / 9) ~ x family gamma", "The fit is perfect"),
        ("fit even ~ x family negbin", "no overdispersion"),
        ("fit rare ~ z; crossvalidate folds 5", 'no other fold has the level "once"'),
        ("fit I(x == 9) ~ z; crossvalidate folds 5", "no other fold has the outcome true"),
        ("fit I(x > 14) ~ x; crossvalidate folds 3", "Separation in 3 folds"),
        ("fit x ~ z cluster g", "only 3 clusters"),
    ],
)
def test_warnings(script, words):
    assert words in said(last(script, d=D))


def test_counts_with_no_overdispersion_get_the_poisson_fit():
    ours, poisson = (last(f"fit even ~ x family {f}", d=D).tables for f in ("negbin", "poisson"))
    pd.testing.assert_frame_equal(ours["coefficients"], poisson["coefficients"])
    assert ours["model"].loglik[0] == pytest.approx(poisson["model"].loglik[0])


def test_a_negbin_search_leaves_the_boundary_when_a_drop_calls_for_it():
    d = D.assign(y=D.even + 20 * (D.g == "a"))
    moves = last("step backward y ~ g + z family negbin", d=d).tables["candidates"]
    assert moves.score[0] == pytest.approx(
        last("fit y ~ z family negbin", d=d).tables["model"].aic[0]
    )


def test_families_of_one_measure_compare_by_aic_but_are_not_nested():
    both = "fit time ~ z as a; fit a family gamma as b; "
    assert last(both + "compare folds 3", d=D).tables["comparison"].delta.notna().all()
    assert "`compare` ranks them" in failure(both + "anova a, b", d=D)
    counts = "fit even ~ z as a; fit a family poisson as b; compare a, b"
    assert "not on one scale" in failure(counts, d=D)
