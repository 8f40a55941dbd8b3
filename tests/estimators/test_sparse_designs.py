"""A design of many levels is kept sparse, and gives what a dense one gives."""

import numpy as np
import pandas as pd
import pytest

import modeldsl
from modeldsl.formula import design


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    d = pd.DataFrame(random.normal(size=(900, 3)), columns=list("xyz"))
    d["g"] = [f"g{code}" for code in random.integers(0, 40, 900)]
    d["nested"], d["most"] = d.g.str[:2], np.where(d.z > -1, "b", "a")
    return d.assign(x=d.x + 1e3, w=random.integers(1, 4, 900), k=random.poisson(3, 900))


@pytest.mark.parametrize(
    "script",
    [
        "fit y ~ x + g + most weights w; summary robust; crossvalidate folds 3",
        "fit y ~ 0 + g + z:g + offset(z); anova",
        "factor w ordered; fit y ~ g * poly(z, 2) + w + most:g",
        "fit y ~ g + nested",
        "fit I(y > 0) ~ x + g cluster g; residuals; crossvalidate folds 3",
        "step backward k ~ x + z + g + most family poisson by cv folds 3",
        "fit k ~ z + g family negbin; predict on d",
        "fit w ~ z + g family multinomial; crossvalidate folds 3",
    ],
)
def test_sparse_equals_dense(data, script, monkeypatch):
    dense = modeldsl.run(script, {"d": data})
    monkeypatch.setattr(design, "_FEW_COLUMNS", 20)
    monkeypatch.setattr(design, "_FEW_VALUES", 0)
    monkeypatch.setattr(design, "_MOST_DENSITY", 0.5)
    session = modeldsl.Session({"d": data})
    for ours, theirs in zip(session.run(script), dense):
        for name, table in ours.tables.items():
            pd.testing.assert_frame_equal(table, theirs.tables[name], rtol=1e-6, atol=1e-8)
    assert session.workspace.model().recipe.problem().sparse is not None
