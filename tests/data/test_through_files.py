"""Rows and steps are known again after a trip through a file."""

import numpy as np
import pandas as pd
import pytest
from conftest import failure, last, said

import modeldsl
from modeldsl.core.results import Notes
from modeldsl.data.replay import Preparation

SPLIT = "load example tips; {}; split test 25%; fit {}\n"
SAVE_TEST = "use test; save data to held.csv\n"


def rmse(script):
    return last(script).tables["metrics"].rmse[0]


@pytest.mark.parametrize(
    ("steps", "formula"),
    [
        ("let bill = log(bill)", "tip ~ bill"),
        ("let bill = bill - mean(bill); let tip = sqrt(tip)", "tip ~ bill"),
        ("rename bill to b; let b = log(b)", "tip ~ b"),
        ("let z = log(bill); let bill = bill / 100", "tip ~ z"),
        ('let meal = if(meal == "Lunch", 1, 0)', "tip ~ meal"),
        ("let bill = cut(bill, 20, 40)", "tip ~ bill"),
    ],
)
def test_a_saved_part_gets_no_step_twice(steps, formula):
    start = SPLIT.format(steps, formula)
    assert rmse(start + SAVE_TEST + "evaluate on held.csv") == pytest.approx(
        rmse(start + "evaluate")
    )
    assert "seems to have had `let " in failure(start + "evaluate on held.csv")


def test_a_step_that_changes_nothing_the_second_time_is_not_refused():
    start = SPLIT.format("let meal = lower(meal)", "tip ~ meal")
    expected = rmse(start + SAVE_TEST + "evaluate on test")
    assert rmse(start + "evaluate on held.csv") == pytest.approx(expected)


def test_raw_values_in_the_recoded_range_can_be_vouched_for():
    start = "load example tips; let bill = log(bill); fit tip ~ bill\n"
    pd.DataFrame({"bill": [2.0, 3.0]}).to_csv("small.csv", index=False)
    assert "let bill = log(bill)" in failure(start + "predict on small.csv")
    vouched = last(start + "load small.csv; let bill = log(bill); predict on small")
    typed = last(start + "predict at bill = (2, 3)")
    assert vouched.tables["predictions"].prediction.equals(typed.tables["predictions"].prediction)


def test_recoded_values_inside_the_raw_range_get_a_warning():
    frame = pd.DataFrame({"x": np.arange(40) * 100.0, "y": np.arange(40) % 7})
    script = "let x = x / 1000; fit y ~ x; predict on e"
    assert "seems to have had" in said(last(script, e=frame / 1000, d=frame))
    assert "seems to have had" not in said(last(script, e=frame + 1, d=frame))


def test_one_step_in_other_words_is_applied_once():
    start = "load example tips; let bill = bill / 100; fit tip ~ bill\n"
    modeldsl.run("load example tips; filter party > 2; let tip = tip + 1; save data to other.csv")
    other = "load other.csv; let bill = 0.01 * bill; evaluate on other"
    assert rmse(start + other) == pytest.approx(rmse(start + "evaluate on other.csv"))


def test_a_filled_response_is_not_scored_through_a_file():
    frame = pd.DataFrame({"x": range(8), "y": [1, 3, None, 4, 6, None, 9, 9]})
    session = modeldsl.Session({"d": frame})
    response = Preparation.of(session.workspace.data, ["y"], is_response=True)
    session.run("fill missing y with mean; save data to f.csv; load f.csv")
    assert response.apply(session.workspace.data, Notes()).columns["y"].missing.sum() == 2


def coins(seed, n=200):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"id": range(n), **{k: random.integers(0, 3, n) for k in "xyz"}})


def test_discrete_rows_are_known_in_the_session_that_saved_them():
    script = "fit y ~ x; filter id < 50; save data to some.csv; evaluate on some.csv"
    assert "trained on 50 of these 50" in said(last(script, d=coins(1)))


@pytest.mark.parametrize("n", [8, 30, 200, 3000])
def test_discrete_rows_that_are_equal_by_chance_raise_no_alarm(n):
    assert "trained" not in said(last("fit y ~ x; evaluate on e", e=coins(1, n), d=coins(2, n)))


@pytest.mark.parametrize("step", ["", "let bill = log(bill)"])
def test_measured_rows_are_known_in_a_new_session(step):
    modeldsl.run(f"load example tips; {step}; filter row() <= 30; save data to some.csv")
    script = f"load example tips; {step}; fit tip ~ party; evaluate on some.csv"
    assert "trained on 30 of these 30" in said(last(script))


def test_a_held_out_part_is_not_taken_for_training_rows_in_a_new_session():
    start = SPLIT.format("", "tip ~ bill")
    modeldsl.run(start + SAVE_TEST)
    assert "trained" not in said(last(start + "evaluate on held.csv"))


def test_long_chains_of_steps_are_replayed():
    lets = "".join(f"let x{i + 2} = x{i + 1} / 2 + x{i} / 2\n" for i in range(1500))
    frame = pd.DataFrame({"x0": [1, 2, 4.0], "x1": [1, 2, 4.0], "y": [2, 4, 8.0]})
    result = last(lets + "fit y ~ x1501; predict at x0 = 3, x1 = 3", d=frame)
    assert result.tables["predictions"].prediction[0] == pytest.approx(6)


LOGGED = SPLIT.format("let bill = log(bill)", "tip ~ bill")


@pytest.mark.parametrize(
    ("table", "rows"), [("predict on test", "test"), ("residuals", "train")], ids=["new", "own"]
)
def test_a_saved_table_of_rows_gets_no_step_twice(table, rows):
    saved = f"{LOGGED}{table}; save to rows.csv; evaluate on rows.csv"
    assert rmse(saved) == pytest.approx(rmse(f"{LOGGED}evaluate on {rows}"))


def test_a_model_of_a_saved_file_is_scored_with_the_steps_that_the_file_had():
    again = "save data to train.csv; load train.csv as again; fit tip ~ bill; evaluate on test"
    assert rmse(LOGGED + again) == pytest.approx(rmse(LOGGED + "evaluate"))


def test_a_step_before_and_after_a_file_is_two_steps():
    start = "load example tips; let bill = 2 * bill; save data to twice.csv replace\n"
    start += "load twice.csv; let bill = 2 * bill; fit tip ~ bill\n"
    assert rmse(start + "evaluate on twice.csv") == pytest.approx(rmse(start + "evaluate"))


def test_a_filled_response_is_not_scored_after_a_file():
    frame = modeldsl.run("load example tips; head 130")[-1].tables["rows"][["tip", "bill"]]
    frame.assign(tip=frame.tip.where(frame.index % 5 > 0)).to_csv("gaps.csv", index=False)
    start, end = "load gaps.csv; fill missing tip with mean\n", "fit tip ~ bill; crossvalidate"
    through = start + "save data to filled.csv; load filled.csv\n" + end
    assert last(through).tables["metrics"].n[0] == 104
