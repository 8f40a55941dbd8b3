"""`plot Y ~ X` and its clauses."""

from pathlib import Path

import numpy as np
import pytest
from conftest import failure, last
from statsmodels.nonparametric.smoothers_lowess import lowess

import modeldsl
from modeldsl.core.figures import Band, Box, Labels, Line, Points
from modeldsl.plots.curves import neighbours, trend
from modeldsl.render.terminal import as_text
from modeldsl.render.text_plots import text_plot

START = "load example tips; "


def figure(script):
    return last(START + script).view()[0].figure


def marks(script, kind):
    return [mark for mark in figure(script).panels[0].marks if isinstance(mark, kind)]


def tips():
    session = modeldsl.Session()
    session.run(START)
    return session.data()


@pytest.mark.parametrize("rows", [30, 1000])
def test_the_trend_is_statsmodels_lowess_from_end_to_end(rows):
    x, noise = np.random.default_rng(1).uniform(size=(2, rows))
    y = np.sin(5 * x) + noise
    curve = trend(x, y)
    assert (curve.x[0], curve.x[-1]) == (x.min(), x.max())
    expected = lowess(y, x, neighbours(rows) / rows, it=0, xvals=curve.x)
    assert curve.y == pytest.approx(expected.clip(y.min(), y.max()))


def test_the_trend_follows_a_thin_tail():
    x = np.random.default_rng(1).exponential(size=50_000)
    curve = trend(x, np.minimum(x**2, 16))
    assert curve.y[curve.x > 6] == pytest.approx(16, abs=1)
    assert np.interp(2, curve.x, curve.y) == pytest.approx(4, abs=0.3)


def test_a_trends_band_covers_a_straight_line_under_uneven_spread():
    random, covered = np.random.default_rng(1), []
    for _ in range(100):
        x = random.uniform(size=120)
        curve = trend(x, x + random.normal(0, 0.2 + x), band=True)
        covered.append(np.mean((curve.low < curve.x) & (curve.x < curve.high)))
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("model", ["tip ~ bill", "alcohol ~ bill", "party ~ bill family poisson"])
def test_a_band_is_the_confidence_interval_that_predict_gives(model):
    (band,) = marks(f"fit {model}; plot {model.split()[0]} ~ bill band", Band)
    script = f"{START}fit {model}; predict at bill = {band.x[50]} interval confidence"
    row = last(script).tables["predictions"].iloc[0]
    assert (band.low[50], band.high[50]) == pytest.approx((row.low, row.high))


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_several_levels_get_a_curve_each(family):
    script = f"fit meal ~ bill family {family}; "
    drawing = script + "plot meal ~ bill line"
    lines, legend = marks(drawing, Line), figure(drawing).legend
    row = last(f"{START}{script}predict at bill = {lines[0].x[30]}").tables["predictions"].iloc[0]
    assert [line.y[30] for line in lines] == pytest.approx([row[f"p[{n}]"] for n in legend])


def test_jitter_is_repeatable_and_never_reaches_the_next_value():
    (one,), (again,) = (marks("plot tip ~ party jitter", Points) for _ in range(2))
    assert list(one.x) == list(again.x) and len(set(one.x)) == len(one.x)
    assert list(np.round(one.x)) == list(tips().party)
    (every,) = marks("plot tip ~ meal jitter", Points)
    assert list(every.x) == list(tips().tip)


def test_labels_name_their_own_points_and_the_outlier_first():
    Path("d.csv").write_text("y,x,who\n1,1,a\n,9,b\n2,2,c\n3,3,\n4,4,d\n0,3,odd\n5,5,e\n")
    (labels,) = marks("load d.csv; plot y ~ x label who", Labels)
    assert labels.texts[0] == "odd"
    assert dict(zip(labels.texts, labels.y)) == {"a": 1, "c": 2, "d": 4, "odd": 0, "e": 5}


def test_limits_crop_the_points_but_not_the_trend():
    result = last(START + "plot tip ~ bill smooth xlim 10, 30")
    points, line = result.view()[0].figure.panels[0].marks
    assert len(points.x) == tips().bill.between(10, 30).sum()
    assert f"{len(tips()) - len(points.x)} points outside" in as_text(result)
    (whole,) = marks("plot tip ~ bill smooth", Line)
    assert list(line.y) == list(whole.y[np.isin(whole.x, line.x)])


def test_y_is_the_response_even_when_boxes_lie_on_their_sides():
    panel = figure('plot tip ~ meal ylabel "Tip ($)" ylim 0, 30').panels[0]
    assert isinstance(panel.marks[0], Box)
    assert (panel.x.label, panel.x.limits, panel.y.label) == ("Tip ($)", (0, 30), "meal")


def test_every_box_has_a_line_of_its_own_in_the_terminal():
    script = "plot tip ~ meal color day"
    assert as_text(last(START + script)).count("┃") == len(marks(script, Box))


def test_a_models_figures_are_columns():
    (points,) = marks("fit tip ~ bill; plot residuals ~ fitted", Points)
    assert points.x + points.y == pytest.approx(tips().tip.to_numpy())


def test_a_name_wins_over_a_new_keyword():
    assert figure("let roc = tip; plot roc").title == "Distribution of roc"
    assert not marks("fit tip ~ bill as band; plot tip ~ bill line band", Band)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("plot tip ~ bill band", "no model yet for `band`"),
        ("plot tip ~ meal smooth", "needs numbers across"),
        ("plot alcohol ~ meal jitter", "no point for each row"),
        ("plot meal ~ bill smooth color day", "already use the colours"),
        ("lasso tip ~ bill + party; plot tip ~ bill band", "no standard errors"),
        ("fit meal ~ bill; plot tip ~ bill line", "predicts `meal`, not `tip`"),
        ("fit alcohol ~ bill; plot meal ~ bill line", "predicts `alcohol`, not `meal`"),
        ("fit tip ~ bill; let bill = log(bill); plot tip ~ bill line", "another scale"),
        ("fit tip ~ bill; let tip = 100 * tip; plot tip ~ bill line", "another scale"),
        ("plot tip xlim 1", "a lower and an upper limit"),
        ("plot tip xlim 5, 1", "lower limit first"),
        ("plot tip xlim 0, much", "is not a number"),
        ("plot tip xlim 0, 1e308", "can reach"),
        ("plot tip ~ meal xlim 0, 1", "`ylim`"),
    ],
)
def test_refusals(script, message):
    assert message in failure(START + script)


def test_a_matrix_too_wide_for_the_terminal_has_each_pair_once_with_its_names():
    text = "\n".join(line.plain for line in text_plot(figure("plot tip, bill, party"), 80))
    assert text.count("┌") == 6
    assert [text.count(name) for name in ("tip", "bill", "party", "Rows")] == [3, 3, 3, 3]
