"""The pictures of a model, of its search and of its predictions."""

from pathlib import Path

import numpy as np
import pytest
from conftest import failure, last
from statsmodels.duration.hazard_regression import PHReg

import modeldsl
from modeldsl.core.figures import MUTED, Band, Contour, Labels, Line, Points, Ranges
from modeldsl.render.terminal import as_text

START = "load example tips; "
MODELS = [
    "fit tip ~ bill + meal",
    "fit tip ~ bill + meal weights party",
    "fit tip ~ bill + meal family gamma link inverse",
    "fit party ~ bill + meal family poisson",
    "fit party ~ bill + meal family quasipoisson",
    "fit round(tip) ~ bill + meal family negbin",
    "fit alcohol ~ bill + meal",
    "fit alcohol ~ bill + meal family quasibinomial",
]
WITHOUT_LEVERAGE = [
    "fit meal ~ bill",
    "fit meal ~ bill family ordinal",
    'fit survival(tip, payment == "Cash") ~ bill + meal',
    "lasso tip ~ bill + meal",
    "ridge alcohol ~ bill + meal",
    "average tip ~ bill + meal",
    'average survival(tip, payment == "Cash") ~ bill + meal',
]


def figure(script):
    return last(START + script).view()[0].figure


def marks(script, kind, panel=0):
    return [mark for mark in figure(script).panels[panel].marks if isinstance(mark, kind)]


def table(script, name):
    return last(START + script).tables[name]


@pytest.mark.parametrize("model", MODELS + WITHOUT_LEVERAGE)
def test_every_family_has_its_pictures_whatever_ran_last(model):
    session = modeldsl.Session()
    session.run(f"{START}{model} as mine; head")
    for picture in ("residuals", "calibration", "effects bill"):
        assert "mine" in as_text(session.run(f"plot {picture}")[-1])


@pytest.mark.parametrize("model", MODELS)
def test_an_added_variables_slope_is_its_coefficient(model):
    (points,) = marks(f"{model}; plot added bill", Points)
    slope = points.x @ points.y / (points.x @ points.x)
    assert slope == pytest.approx(table(model, "coefficients").estimate[1], rel=1e-5)


def test_a_column_looks_the_same_before_it_enters_as_after():
    (before,), (after,) = (
        marks(f"fit tip ~ meal{more} weights party; plot added bill", Points)
        for more in ("", " + bill")
    )
    assert before.x == pytest.approx(after.x) and before.y == pytest.approx(after.y)


@pytest.mark.parametrize("model", MODELS)
def test_the_rows_past_a_contour_are_those_with_that_cooks_distance(model):
    rows, drawn = table(f"{model}; residuals", "residuals"), figure(f"{model}; plot").panels[-1]
    points, labels = (next(m for m in drawn.marks if isinstance(m, k)) for k in (Points, Labels))
    contour = [mark for mark in drawn.marks if isinstance(mark, Contour)][-2]
    distance = {"D = 4/n": 4 / len(rows), "D = 1": 1}[contour.label]
    is_past = np.abs(points.y) > np.interp(points.x, contour.x, contour.y)
    assert list(is_past) == list(rows.cooks > distance)
    assert labels.texts == [str(row) for row in rows.nlargest(3, "cooks").row]


def test_scaled_schoenfeld_residuals_are_those_of_statsmodels():
    session = modeldsl.Session()
    script = "simulate 80 rows predictors 2; let t = exp(normal(x1, 1)); let e = bernoulli(0.7)"
    drawn = session.run(script + "; fit survival(t, e) ~ x1 + x2; plot")[-1].view()[0].figure
    data = session.data()
    fit = PHReg(data.t, data[["x1", "x2"]], data.e, ties="efron").fit()
    events = np.flatnonzero(data.e)[np.argsort(-data.t[data.e == 1].to_numpy())]
    expected = fit.params + len(events) * fit.schoenfeld_residuals[events] @ fit.cov_params()
    for panel, column in zip(drawn.panels[-2:], expected.T, strict=True):
        assert panel.marks[0].y == pytest.approx(column, abs=1e-5)


@pytest.mark.parametrize(
    ("split", "rows"), [("", "its training rows"), ("split test 30%; ", "test")]
)
def test_roc_and_calibration_are_of_the_rows_that_evaluate_scores(split, rows):
    script = f"{split}fit alcohol ~ bill; "
    auc = table(script + "evaluate auc", "metrics").auc[0]
    assert figure(script + "plot roc").title == f"m1 on {rows}: ROC, AUC {auc:.3f}"
    assert figure(script + "plot calibration").title.startswith(f"m1 on {rows}:")


@pytest.mark.parametrize("search", ["forward", "backward", "both"])
def test_a_stepwise_plot_has_every_move_that_lost(search):
    script = f"step {search} tip ~ bill + meal + day + party"
    tables = last(START + script).tables
    *lost, taken, _ = marks(script + "; plot", Points)
    assert lost[0].color == MUTED
    drawn = np.concatenate([*(each.x for each in lost), taken.x[1:]])
    assert sorted(drawn) == pytest.approx(sorted(tables["candidates"].score))


@pytest.mark.parametrize("listing", ["each size", "top 7"])
def test_the_map_has_each_models_terms(listing):
    script = f"subsets tip ~ I(party + bill^2 + 1) + bill^2 + bill + meal {listing}"
    panel = figure(script + "; plot").panels[1]
    for place, row in enumerate(table(script, "subsets").itertuples(), 1):
        cells = [at for m in panel.marks for at, low in zip(m.at, m.low) if round(low) == place]
        names = sorted((panel.y.names[at] for at in cells), key=row.formula.rindex)
        assert len(names) == row.size and " + ".join(names) == row.formula.partition("~ ")[2]


@pytest.mark.parametrize("response", ["tip", "alcohol"])
def test_standardized_coefficients_have_one_scale_in_the_table_and_both_plots(response):
    script = f"ridge {response} ~ bill + party"
    standardized = table(script, "coefficients").set_index("term").standardized
    (points,) = marks(script + "; summary; plot", Points)
    assert points.x == pytest.approx(standardized[1:].to_numpy())
    path = figure(script + "; plot")
    *lines, chosen = path.panels[1].marks
    for line in lines:
        height = line.y[np.abs(line.x - chosen.at).argmin()]
        assert height == pytest.approx(standardized[path.legend[line.color]], rel=1e-3)


def test_predictions_run_along_the_number_that_varies():
    script = (
        "fit tip ~ bill + meal; predict at meal = (Lunch, Dinner), bill = (30, 10, 20) level 90%"
    )
    rows, drawn = table(script, "predictions").sort_values("bill"), figure(script + "; plot")
    assert (drawn.panels[0].x.label, drawn.legend) == ("bill", ["meal = Lunch", "meal = Dinner"])
    line, band = (marks(script + "; plot", kind)[1] for kind in (Line, Band))
    assert list(line.x) == [10, 20, 30]
    assert list(line.y) == list(rows.prediction[rows.meal == "Dinner"])
    assert list(band.high) == list(rows.high[rows.meal == "Dinner"])


def test_predictions_at_levels_are_listed_by_name():
    script = "fit tip ~ meal; predict at meal = (Lunch, Dinner) level 90%"
    (ranges,), names = marks(script + "; plot", Ranges), figure(script + "; plot").panels[0].y.names
    rows = table(script, "predictions")
    assert {names[int(at)]: low for at, low in zip(ranges.at, ranges.low)} == dict(
        zip(rows.meal, rows.low)
    )


def test_no_backtick_is_drawn():
    Path("d.csv").write_text("my y,an x\n1,1\n3,2\n2,3\n5,4\n")
    for script in ("plot", "plot added", "summary; plot", "plot `my y` ~ log(`an x`) line"):
        assert "`" not in as_text(last(f"load d.csv; fit `my y` ~ log(`an x`); {script}"))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        *((f"{model}; plot added bill", "no added-variable plot") for model in WITHOUT_LEVERAGE),
        ("fit tip ~ bill; plot added tip", "is in m1's response"),
        ("fit tip ~ bill; let twice = 2 * bill; plot added twice", "adds nothing"),
        ("fit tip ~ bill; plot roc", "is a linear model"),
        ("fit tip ~ bill; plot residuals m1", "takes no names"),
        ("plot calibration", "no model yet"),
    ],
)
def test_refusals(script, message):
    assert message in failure(START + script)
