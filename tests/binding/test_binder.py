"""`--check` agrees with a run; defined names win over keywords; parameters; `expect`."""

from pathlib import Path

import pandas as pd
import pytest
from conftest import failure, last

import modeldsl
from modeldsl.binding.scripts import check_script

TIPS = "load example tips; "


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("load example tips as m1; fit tip ~ bill; summary m2", None),
        ("load example tips as m1; fit tip ~ bill; summary m1", "is a data set"),
        (TIPS + "fit tip ~ bill; plot tip ~ bill line nosuch", "no model called `nosuch`"),
        (TIPS + "plot tip ~ bill line", "no model yet"),
        (TIPS + "fit nosuch - bill", "must start with a model's name"),
        (TIPS + "use train", "Nothing is called"),
        (TIPS + "split test 20%; fit tip ~ bill; use test; evaluate on train", None),
        (TIPS + "fit tip ~ bill; evaluate on test", "no data set or file"),
        (TIPS + "fit tip ~ bill; residuals as left; use left; summary left", "is a data set"),
        (TIPS + "fit tip ~ bill as a; split test 20% as a, b; summary a", "is a data set"),
        (TIPS + "head $n", "no parameter called `$n`"),
        (TIPS + "param n = many; head $n", "`head` takes a whole number"),
        (TIPS + "quit; summary", None),
    ],
)
def test_check_agrees_with_a_run(script, error):
    found = [str(each) for each in check_script(script, folder=Path())]
    assert found == ([failure(script)] if error else [])
    assert error in found[0] if error else modeldsl.run(script)


def test_a_column_wins_over_a_new_keyword():
    frame = pd.DataFrame({"replace": [1.0, 2, 4]})
    figure = last("plot replace", d=frame).view()[0].figure
    assert figure.title == "Distribution of replace"
    assert not check_script("load a.csv; plot replace")
    assert "is for a file" in failure("plot replace", d=frame.rename(columns={"replace": "x"}))


def test_parameters_stand_for_numbers_columns_text_and_paths():
    script = """param y = tip; param least = 10; param meal = "Lunch"; param name = a
        param name_2 = b; load example tips; filter bill > $least and meal != $meal
        fit $y ~ bill; save to $name_2-$name-$other.csv"""
    results = modeldsl.run(script, params={"least": 30, "y": "party", "meal": "Dinner"})
    typed = last(TIPS + 'filter bill > 30 and meal != "Dinner"; fit party ~ bill')
    assert results[-2].tables["coefficients"].equals(typed.tables["coefficients"])
    assert Path("b-a-$other.csv").exists()


def test_a_value_is_never_parsed():
    with pytest.raises(modeldsl.ScriptError, match=r"no column called `bill \+ party; quit`"):
        modeldsl.run("param x = a; " + TIPS + "fit tip ~ $x", params={"x": "bill + party; quit"})


def test_an_unknown_override_stops_the_script_before_it_runs():
    script = "param most = 1; " + TIPS + "save data to out.csv"
    with pytest.raises(modeldsl.ScriptError, match="Did you mean `most`"):
        modeldsl.run(script, params={"mots": 2})
    assert not Path("out.csv").exists()
    assert "no parameter called `mots`" in str(check_script(script, {"mots": "2"})[0])


def test_expect_reads_the_last_result_and_then_the_data():
    scored = TIPS + "fit tip ~ bill; evaluate; expect rmse < 5; expect bill > 0; "
    assert "rmse is 1." in failure(scored + "expect rmse < 1")
    assert last(scored + "save metrics to out.csv")


def test_expect_names_the_rows_and_fails_on_a_gap():
    frame = pd.DataFrame({"x": [1, 2, None, 4, 5], "y": [1, 3, 2, 5, 4]})
    script = "fit y ~ x; filter row() > 1; predict on d; expect prediction > 0"
    assert "row 3 of the table `predictions`" in failure(script, d=frame)
