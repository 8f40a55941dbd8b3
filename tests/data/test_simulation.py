import pickle

import numpy as np
import pytest
from conftest import failure, last

import modeldsl


def simulated(script):
    session = modeldsl.Session()
    session.run(script)
    return session


@pytest.mark.parametrize("r", [0, 0.7, -0.3, 1])
def test_predictors_are_standard_and_equally_correlated(r):
    frame = simulated(f"simulate 20000 rows predictors 4 correlation {r}").data()
    assert frame.cov().to_numpy() == pytest.approx(r + (1 - r) * np.eye(4), abs=0.04)


def test_draws_go_on_from_one_stream_which_failure_and_undo_leave_alone():
    session = simulated("simulate 5 rows predictors 2 seed 7; let a = normal(0, 1); undo")
    with pytest.raises(modeldsl.ScriptError):
        session.run("let a = normal(0, 1) + bernoulli(2)")
    session.run("let a = normal(x1, 3); let b = uniform(1, 2); let c = poisson(4)")
    random, frame = np.random.default_rng(7), session.data()
    assert (frame[["x1", "x2"]].to_numpy() == random.standard_normal((5, 2))).all()
    assert (frame.a == random.normal(frame.x1, 3)).all()
    assert (frame.b == random.uniform(1, 2, 5)).all()
    assert (frame.c == random.poisson(4, 5)).all()


@pytest.mark.parametrize("first", ["", "let w = x1 * 2;"])
def test_a_drawn_column_is_data(first):
    script = f"simulate 50 rows predictors 1; {first} let w = x1 + normal(0, 1)\n"
    script += "let y = w + normal(0, 1); fit y ~ .\n"
    assert last(script).tables["model"].formula[0] == "y ~ x1 + w"
    assert last(script + "predict at x1 = 0, w = 1").tables["predictions"].prediction[0] > 0.5
    assert "needs a value for `w`." in failure(script + "predict at x1 = 0")


def test_redrawn_data_has_had_the_same_statements():
    session = simulated(
        "simulate 400 rows predictors 2; let y = x1 + normal(0, 1); let z = x2 - mean(x2)\n"
        "split test 25%; let c = y - max(y); filter x1 > 0; sort y; drop x2"
    )
    data = pickle.loads(pickle.dumps(session.workspace.data))
    again = data.redrawn(np.random.default_rng(1))
    values = {name: column.values for name, column in again.columns.items()}
    assert list(values) == ["x1", "y", "z", "c"]
    assert 100 < len(again) < 200
    assert values["x1"].min() > 0
    assert (np.diff(values["y"]) > 0).all()
    assert not np.isin(values["y"], data.columns["y"].values).any()
    assert again.steps[0].constants != data.steps[0].constants
    assert len(session.workspace.datasets["test"].redrawn(np.random.default_rng(1))) == 100


def test_the_parts_of_a_split_draw_different_numbers():
    session = simulated("simulate 8 rows; split test 50%; let e = normal(0, 1)")
    session.run("use test; let e = normal(0, 1)")
    assert not set(session.data("train").e) & set(session.data("test").e)


def test_loaded_data_is_not_drawn_again():
    data = simulated("load example tips").workspace.data
    with pytest.raises(modeldsl.ScriptError, match="not simulated"):
        data.redrawn(np.random.default_rng(1))
