"""Every number in a table or a line of facts is its value, rounded at the last digit shown."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS

import modeldsl
from modeldsl.commands.help import catalogue
from modeldsl.core import phrasing
from modeldsl.core.results import Facts, Table
from modeldsl.render.cells import text_columns

NUMBER = re.compile(r"(?<![\w.])[<>]?-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?(?![\w.])")
EXAMPLES = {name: entry.script for name, entry in catalogue()["statements"].items()}
SCRIPTS = [
    "head; describe; describe y by g; correlate",
    "fit y ~ a + b + g as big; summary; anova; diagnose; residuals; evaluate; crossvalidate",
    "fit y ~ a as p; fit y ~ a + b as q; fit y ~ a + b + c; compare; compare folds 3; anova p, q",
    "fit won ~ a + b; summary; evaluate; predict on d; fit n ~ a + g family poisson",
    "step both y ~ a + b + c + g; stability resamples 7; step forward y ~ a + b + c by p",
    "lasso y ~ a + b + c folds 3; ridge y ~ a + b + c folds 3",
    "subsets y ~ a + b + c + g top 16 by bic; subsets y ~ a + b + c each size by adjr2",
]


def is_rounding(text, values):
    """Whether the text is true of any of the values."""
    values = np.asarray(values, float) * (100 if text.endswith("%") else 1)
    shown = Decimal(text.strip("<>%").replace(",", ""))
    if text[0] in "<>":
        return any(values < float(shown) if text[0] == "<" else values > float(shown))
    half_a_unit = 0.5 * 10.0 ** shown.as_tuple().exponent
    return any(abs(values - float(shown)) <= half_a_unit + 4 * np.spacing(abs(float(shown))))


def numbers_in(frames):
    return np.concatenate(
        [[], *(f.select_dtypes("number").astype(float).values.flat for f in frames)]
    )


def cells(table):
    """The column's name, the text and the value of each number shown."""
    for (name, values), column in zip(table.frame.items(), text_columns(table)):
        for text, value in zip(column.cells, values) if column.is_numeric else ():
            if NUMBER.fullmatch(text):
                yield name, text, value
            else:
                assert not np.isfinite(value), text


def check_tables(result):
    """A column that the result's own tables have is held to those, in case the view rounded it."""
    for table in (block for block in result.view() if isinstance(block, Table)):
        for name, text, value in cells(table):
            assert is_rounding(text, [value]), (result.source, name)
            if any(name in frame for frame in result.tables.values()) and value % 1:
                assert is_rounding(text, numbers_in(result.tables.values())), (result.source, name)


@pytest.mark.parametrize("script", EXAMPLES.values(), ids=EXAMPLES)
def test_the_tables_of_every_statement(script):
    for result in modeldsl.run(script):
        check_tables(result)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
@pytest.mark.parametrize("script", SCRIPTS)
def test_data_on_any_scale(script, seed):
    random = np.random.default_rng(seed)
    a, b, c, noise = random.normal(size=(4, 90))
    scales = 10.0 ** random.integers(-7, 9, 4)
    frame = pd.DataFrame({"y": a + b / 5 + noise, "a": a, "b": b, "c": c}) * scales
    frame = frame.assign(g=random.choice(list("uvw"), 90), won=a > noise, n=random.poisson(3, 90))
    for result in modeldsl.run(script, {"d": frame}):
        check_tables(result)
        values = numbers_in(result.tables.values())
        for facts in (block for block in result.view() if isinstance(block, Facts)):
            for text in NUMBER.findall("; ".join(facts.items.values())):
                assert is_rounding(text, values), (result.source, facts)


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_any_column_of_numbers(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=8) * 10.0 ** (random.integers(-14, 16) + random.integers(0, 7, 8))
    names = ["x", "aic", "p_value", "share", "odds_ratio", "asked"]
    frame = pd.DataFrame(dict.fromkeys(names, np.append(values, [0, np.nan, np.inf])))
    for layout in ({}, {"by_row": True}, {"digits": 6, "keeps_names": True}):
        for name, text, value in cells(Table(frame, places={"asked": seed % 12}, **layout)):
            assert is_rounding(text, [value]), (name, text, value)


def test_a_column_can_ask_for_fewer_places():
    table = Table(pd.DataFrame({"delta": [0, 0.531249, 57.0705]}), places={"delta": 2})
    assert text_columns(table)[0].cells == ["0.00", "0.53", "57.07"]


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0%"),
        (5.09e-24, "less than 0.0001%"),
        (0.1234, "12.3%"),
        (0.99996, "99.996%"),
        (1 - 1e-12, "more than 99.9999%"),
        (1, "100%"),
        (1e40, "more than 100,000,000%"),
    ],
)
def test_percent(share, text):
    assert phrasing.percent(share) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.558e50, "more than 1,000,000"),
        (1.23456, "1.235"),
        (2.5e-6, "0.0000025"),
        (3e-40, "less than 0.000001"),
    ],
)
def test_ratio(value, text):
    assert phrasing.ratio(value) == text
