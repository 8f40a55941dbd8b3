import pickle

import numpy as np
import pandas as pd
import pytest

from modeldsl import Session
from modeldsl.core.results import Notes
from modeldsl.data.replay import Preparation

GAPPY = {"x": [1, 2, None, 4, 10], "y": [1, None, 3, 5, 7], "g": ["a", "b", "b", None, "a"]}


def prepared(script, **columns):
    session = Session()
    session.add("d", pd.DataFrame(columns or GAPPY))
    session.run(script)
    return session.workspace.data


def test_constants_are_learnt_anew_from_rows_that_may_repeat():
    data = prepared("fill missing x with mean; let z = x - mean(x); let r = y - mean(y)")
    again = data.relearnt(np.array([0, 0, 3, 2]), ["z", "r"], ["r"])
    assert again.columns["z"].values.tolist() == [-1, 0, 0, 2, 8]
    assert again.columns["r"].values[0] == -3


def test_nothing_is_learnt_from_a_fill_that_found_no_gap():
    data = prepared("fill missing with mean", x=[1, 2, 3], y=[1, None, 2])
    assert not data.learns(["x"], ["y"])
    assert data.relearnt(np.arange(2), ["x"], ["y"]) is data


def test_a_held_out_row_that_cannot_be_computed_is_a_gap():
    data = prepared("let z = 1 / log(x - min(x) + 2)", x=[1, 2, 3, 4])
    z = data.relearnt(np.array([2, 3]), ["z"], []).columns["z"]
    assert z.missing.tolist() == [True, True, False, False]


def test_rows_can_be_reordered_and_repeated():
    assert prepared("").take(np.array([4, 4, 2, 1, 0])).rows.tolist() == [5, 5, 3, 2, 1]


def test_imputed_rows_are_followed_through_steps():
    data = prepared(
        "fill missing x with median; fill missing with mode; let s = x + y; rename s to t\n"
        "filter row() > 1"
    )
    filled, unnamed = data.imputed(["t"])
    assert (data.rows[filled].tolist(), data.rows[unnamed].tolist()) == ([2, 3], [2])
    assert data.rows[data.imputed(["g"])[1]].tolist() == [4]


def test_no_fill_reaches_the_response_of_new_data():
    data = prepared("fill missing with mean; let r = y * 2")
    response = pickle.loads(pickle.dumps(Preparation.of(data, ["r"], is_response=True)))
    new = pickle.loads(pickle.dumps(data))
    expected = pytest.approx([2, np.nan, 6, 10, 14], nan_ok=True)
    assert response.apply(new, Notes()).columns["r"].values == expected
    assert Preparation.of(data, ["r"]).apply(new, Notes()).columns["r"].values[1] == 8
