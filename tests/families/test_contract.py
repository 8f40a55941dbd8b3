"""Every statement serves every family, or refuses it with the reason; with or without kernels."""

import contextlib
import pickle

import numpy as np
import pandas as pd
import pytest

import modeldsl
from modeldsl.core.errors import InternalError
from modeldsl.estimators import kernels
from modeldsl.families import FAMILIES
from modeldsl.render.terminal import as_text

RESPONSES = {
    "gaussian": "amount",
    "binomial": "yes",
    "poisson": "count",
    "gamma": "amount",
    "quasipoisson": "count",
    "quasibinomial": "share",
    "negbin": "count",
    "multinomial": "grade",
    "ordinal": "grade",
    "cox": "survival(amount, yes)",
}
KINDS = [(name, link.name) for name, family in FAMILIES.items() for link in family.links]
STATEMENTS = [
    "summary level 90%",
    "summary robust",
    "summary cluster firm",
    "explain",
    "residuals",
    "diagnose",
    "anova",
    "anova type 2",
    "anova small, m",
    "compare small, m on new folds 3",
    "evaluate",
    "evaluate on new",
    "predict on new interval confidence",
    "predict at a = (0, 1), b = 0, g = q",
    "predict on new interval prediction",
    "predict on new time 2",
    "crossvalidate folds 3",
    "fit m robust as r; anova type 2",
    "step both m + c",
    "step backward m + c by p",
    "step forward m + c by p cluster firm",
    "step forward m + c by cv folds 3",
    "subsets m + c top 4",
    "subsets small + c by cv folds 3",
    "step backward small + c; crossvalidate folds 3",
    "step backward small + c; stability resamples 3",
    "lasso m lambda 0.02 folds 3",
    "pcr m components 2",
    "boxcox",
]
# The statements that only some families take, and for those the test of whether one does.
ONLY = {
    "predict on new interval prediction": lambda family: family.is_linear,
    "predict on new time 2": lambda family: family.name == "cox",
    "lasso m lambda 0.02 folds 3": lambda f: f.is_canonical and "aic" in f.criteria,
    "pcr m components 2": lambda family: family.is_linear,
    "boxcox": lambda family: family.is_linear,
}


def simulated(seed, n=240):
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.uniform(-1, 1, size=(n, 3)), columns=list("abc"))
    d["g"], d["firm"] = random.choice(list("pqr"), n), random.integers(0, 25, n)
    eta = 0.5 * d.a + 0.15 * d.b + 0.2 * (d.g == "q")
    return d.assign(
        amount=random.gamma(6, np.exp(eta) / 2),
        count=random.negative_binomial(3, 3 / (3 + 6 * np.exp(eta))),
        yes=(random.random(n) < 0.4 + eta / 6).astype(int),
        share=random.beta(4 * np.exp(eta), 5),
        grade=np.digitize(2 * eta + random.logistic(size=n), [-1, 0, 1]),
    )


def session_for(family, link):
    session = modeldsl.Session({"new": simulated(1, 40), "d": simulated(0)})
    fit = f"fit {RESPONSES[family]} ~ a family {family} link {link} as small"
    session.run(f"{fit}; fit small + b + g as m")
    return session


def run(session, statement):
    session.run("use m")
    return session.run(statement)


def test_every_family_has_a_response_here():
    assert set(RESPONSES) == set(FAMILIES)


@pytest.mark.parametrize(("family", "link"), KINDS)
def test_every_statement_serves_or_refuses(family, link):
    session = session_for(family, link)
    model = session.workspace.models["m"]
    for statement in STATEMENTS:
        if not ONLY.get(statement, bool)(model.family):
            with pytest.raises(modeldsl.ScriptError, match=f"{model.family.kind} model"):
                run(session, statement)
            continue
        result = run(session, statement)[-1]
        assert "nan" not in as_text(result).lower().split(), statement
        assert all(
            len(table)
            for name, table in result.tables.items()
            if name not in ("influential", "tests")
        )
        if result.figure:
            assert as_text(session.run("plot")[0])
    with pytest.raises(modeldsl.ScriptError) as refusal:
        session.run("evaluate m " + ("rmse" if "rmse" not in model.family.metrics else "auc"))
    assert not isinstance(refusal.value, InternalError)
    results = pickle.loads(pickle.dumps(session.model("m")))
    ours = session.run("predict m on new")[0].tables["predictions"]
    ours = ours.filter(like="p[") if model.family.levels else ours.prediction
    np.testing.assert_allclose(results.predict(session.data("new").iloc[:, ::-1]), ours)
    assert pickle.loads(pickle.dumps(model)).predictor.formula == model.formula


@pytest.mark.parametrize(("family", "link"), KINDS)
def test_statsmodels_alone_gives_the_same_answers(family, link):
    is_default = link == FAMILIES[family].link.name
    tables = []
    for switch in (contextlib.nullcontext, kernels.turned_off):
        with switch():
            session = session_for(family, link)
            takes = session.workspace.models["m"].family
            chosen = [s for s in STATEMENTS if ONLY.get(s, bool)(takes)]
            chosen = chosen if is_default else ["summary", "step both m + c"]
            tables.append({s: run(session, s)[-1].tables for s in chosen})
    for statement, ours in tables[0].items():
        for name in ours.keys() - {"sentences"}:
            pd.testing.assert_frame_equal(
                ours[name], tables[1][statement][name], rtol=2e-4, atol=1e-6, obj=statement
            )


@pytest.mark.parametrize("family", FAMILIES)
def test_without_kernels_every_fit_is_statsmodels(family, monkeypatch):
    from statsmodels.base.model import LikelihoodModel
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import RegressionModel

    def refuse(*_, **__):
        raise modeldsl.ScriptError("statsmodels was asked")

    for backend in (LikelihoodModel, GLM, RegressionModel):
        monkeypatch.setattr(backend, "fit", refuse)
    is_reported_by_it = FAMILIES[family].has_leverage  # even with the kernels on
    switch = contextlib.nullcontext if is_reported_by_it else kernels.turned_off
    with switch(), pytest.raises(modeldsl.ScriptError, match="statsmodels was asked"):
        session_for(family, FAMILIES[family].link.name)
