"""The numbers in the sentences are those of the model's own predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import last, said

import modeldsl


class Explained:
    def __init__(self, script):
        self.session = modeldsl.Session()
        self.sentences = self.session.run(f"load example tips; {script}; explain")[-1].tables[
            "sentences"
        ]

    def about(self, topic):
        return " ".join(self.sentences.text[self.sentences.topic == topic])

    def at(self, values, column="prediction"):
        return self.session.run(f"predict at {values}")[0].tables["predictions"][column].to_numpy()


def number(pattern, text):
    """To the three digits that the sentences give."""
    return pytest.approx(float(re.search(pattern.replace("#", r"([\d.]*\d)"), text)[1]), rel=6e-3)


def test_a_slope_a_share_and_a_search():
    model = Explained("step forward tip_percentage ~ party + bill by adjr2")
    fall = -np.diff(model.at("bill = (20, 21)"))[0]
    assert number("lower by #", model.about("bill")) == fall
    assert number(r"\(# percentage points", model.about("bill")) == 100 * fall
    assert "holding" not in model.about("bill")
    assert f"{100 * model.session.model().rsquared:.1f}% of the variation" in model.about("fit")
    assert "bill beat the runner-up, bill + party" in model.about("search")
    assert "a near tie, within 2 of AIC" in model.about("search")
    assert "outside the data" in model.about("intercept")
    assert "not causes" in model.about("causation")


def test_categories_against_their_baseline():
    model = Explained("factor meal baseline Lunch; fit tip ~ meal + party")
    lunch, dinner = model.at("meal = (Lunch, Dinner), party = 2")
    assert (
        number("baseline Lunch, meal = Dinner goes with a tip higher by #", model.about("meal"))
        == dinner - lunch
    )
    assert "holding party fixed" in model.about("meal")


@pytest.mark.parametrize(
    "script", ["fit log(tip) ~ log(bill)", "let a = log10(tip); let b = log(bill); fit a ~ b"]
)
def test_logarithms_as_percentages(script):
    model = Explained(script)
    before, after = model.at("bill = (20, 20.2)", "original")
    text = " ".join(model.sentences.text)
    assert number("1% rise in bill goes with a typical tip #% higher", text) == 100 * (
        after / before - 1
    )


def test_odds_and_rates():
    model = Explained("fit alcohol ~ party")
    chances = model.at("party = (2, 3)")
    before, after = chances / (1 - chances)
    assert number(r"alcohol = Yes \(an odds ratio of #", model.about("party")) == after / before
    model = Explained("fit party ~ bill family poisson")
    before, after = model.at("bill = (20, 21)")
    assert number("a #% higher expected count", model.about("bill")) == 100 * (after / before - 1)


def test_an_interaction_has_no_lone_main_effect():
    model = Explained("fit tip ~ bill * meal")
    assert "consistent with no such variation" in model.about("bill")
    for meal in ("Dinner", "Lunch"):
        slope = np.diff(model.at(f"meal = {meal}, bill = (20, 21)"))[0]
        assert (
            number(
                f"meal is {meal}, each extra unit of bill goes with a tip higher by #",
                model.about("bill"),
            )
            == slope
        )


@pytest.mark.parametrize(
    "script",
    ["fit tip ~ bill + bill^2", "fit tip ~ poly(bill, 3)", "let sq = bill^2; fit tip ~ bill + sq"],
)
def test_a_curve_has_no_single_slope(script):
    model = Explained(script)
    text = model.about("bill")
    assert "no single slope" in text
    assert "fixed" not in text
    end, start = re.search(r"bill = ([\d.]+) rather than ([\d.]+)", text).groups()
    assert number("higher by #", text) == np.diff(model.at(f"bill = ({start}, {end})"))[0]


def test_ordered_levels_are_trends():
    model = Explained("factor party ordered; fit tip ~ party")
    assert "trends across the levels" in model.about("party")
    assert (
        number("6 rather than 1 goes with a tip higher by #", model.about("party"))
        == np.diff(model.at("party = (1, 6)"))[0]
    )


@pytest.mark.parametrize(
    ("script", "topic", "words"),
    [
        ("lasso tip ~ bill + day lambda 1", "day", "shrinks day to zero"),
        ("ridge tip ~ bill + day", "search", "towards zero"),
        ("subsets tip ~ bill + day", "search", "p-values are too small"),
        ("fit tip ~ 1", "intercept", "same for every row"),
        ("fit tip ~ 0 + meal", "meal", "own starting point"),
        ("fit tip ~ 0 + bill", "fit", "uncentred"),
        ("fit I(bill > 30) ~ bill", "bill", "separation"),
        ("fit party ~ meal + offset(log(bill)) family poisson", "meal", "expected rate"),
        ("fit tip ~ bill + offset(bill)", "bill", "beyond the offset"),
        ("fit tip ~ bill^2", "intercept", "where bill is 0. A value of 0 for bill is outside"),
        ("fit tip ~ meal:alcohol", "intercept", "only the point"),
        (
            "factor party ordered; fit tip ~ party + bill + meal + day + age + alcohol",
            "intercept",
            "party is averaged",
        ),
    ],
)
def test_other_kinds_of_model(script, topic, words):
    assert words in Explained(script).about(topic)


def sentences(script, **columns):
    table = last(script, d=pd.DataFrame(columns)).tables["sentences"]
    return table.groupby("topic").text.agg(" ".join)


def test_no_effect_is_claimed_for_columns_that_move_together():
    a, b, c = np.random.default_rng(0).normal(size=(3, 20)) * [[1e9], [1e9], [1]]
    about = sentences("fit y ~ .; explain", y=np.arange(20), a=a, b=b, c=c, total=a + b)
    assert "cannot tell apart from that of total" in about.a
    assert "on average" in about.c


def test_separation_hides_only_what_the_other_rows_leave_open():
    columns = {"g": list("aaabbbccc"), "y": [0, 0, 0, 0, 1, 1, 0, 0, 1]}
    fit = "fit y ~ g family binomial"
    assert 'in 3 rows, such as those with g = "a"' in said(last(fit, d=pd.DataFrame(columns)))
    about = sentences(f"{fit}; explain", **columns)
    assert (about.g.count("unknown"), about.intercept.count("unknown")) == (2, 1)
    about = sentences(f"factor g baseline b; {fit}; explain", **columns)
    assert (about.g.count("unknown"), about.intercept.count("unknown")) == (1, 0)
    assert "odds ratio of 0.25" in about.g
