"""A model's residuals and the like, used as columns."""

from pathlib import Path

import pytest
from conftest import failure, last

START = "load example tips; fit tip ~ bill; "


def summary(script):
    return last(script).tables["summary"]


def test_they_are_the_figures_that_residuals_lists():
    rows = last(START + "residuals").tables["residuals"]
    found = summary(START + "summarize a = max(Cooks), b = sum(leverage), c = sd(residual)")
    assert list(found.iloc[0]) == pytest.approx([rows.cooks.max(), 2, rows.residual.std()])


def test_they_follow_their_rows_through_a_sort_and_a_filter():
    rows = last(START + "residuals").tables["residuals"]
    found = summary(START + "sort bill; filter party > 2; summarize a = sum(residual * bill)")
    assert found.a[0] == pytest.approx((rows.residual * rows.bill)[rows.party > 2].sum())


def test_a_row_that_was_not_used_has_a_gap_and_a_real_column_wins():
    Path("d.csv").write_text("y,x,Leverage\n1,1,9\n5,,9\n2,2,9\n4,3,9\n")
    script = "load d.csv; fit y ~ x; summarize a = sum(fitted), b = min(leverage)"
    assert list(summary(script).iloc[0]) == pytest.approx([7, 9])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (START + "simulate 9 rows predictors 1; summarize sd(residual)", "has none of them"),
        (START + "lasso tip ~ bill + party; summarize max(cooks)", "has no `cooks`"),
        ("load example tips; summarize sd(residual)", "no column called `residual`"),
    ],
)
def test_refusals(script, message):
    assert message in failure(script)
