import csv
import errno
import json
from pathlib import Path

import matplotlib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import failure, last

import modeldsl
from modeldsl.core.figures import Figure
from modeldsl.render.images import undrawable

AWKWARD = pd.DataFrame(
    {
        "x": [-1.5, 1 / 3, np.nan, 1e-300, 0.1 + 0.2, 1.234],
        "=name": ["=1+1", "+x", "-y", "@z", "'=kept", 'a, "b"\n<script>&_%|'],
        "when": pd.to_datetime(["2024-03-01 00:00", None, *["2024-01-02 03:04"] * 4]),
        "truth": [True, False] * 3,
    },
    index=list("abcdef"),
)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "json"])
def test_saved_data_loads_back_equal(suffix):
    session = modeldsl.Session({"d": AWKWARD})
    session.run(f"save data to out.{suffix}; load out.{suffix}")
    pd.testing.assert_frame_equal(session.data("out"), session.data("d"), check_exact=True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_old_dates_and_a_row_of_gaps_load_back(suffix):
    frame = pd.DataFrame(
        {"x": [1 / 3, None, 2], "when": pd.to_datetime(["1850-01-02", None, "2024-03-01"])}
    )
    session = modeldsl.Session({"d": frame})
    session.run(f"save data to out.{suffix}; load out.{suffix}")
    pd.testing.assert_frame_equal(session.data("out"), session.data("d"), check_exact=True)


def test_a_last_row_that_looks_like_a_total_survives_parquet():
    frame = pd.DataFrame({"a": [1, 2, 3, 6], "b": [2, 2, 1, 5]})
    assert last("save data to d.parquet; load d.parquet", d=frame).tables["data"].rows[0] == 4


def test_text_is_never_a_formula_or_markup():
    for suffix in ("csv", "xlsx", "html", "md", "tex"):
        last(f"save data to out.{suffix}", d=AWKWARD)
    with Path("out.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows[1][1] == "-1.5"
    assert not [row[2] for row in rows if row[2][0] in "=+-@"]
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["B2"].value, sheet["C2"].value) == (-1.5, "=1+1")
    assert {cell.data_type for cell in sheet["C"]} == {"s"}
    assert "&lt;script&gt;&amp;" in Path("out.html").read_text(encoding="utf-8")
    assert r"\<script\>\&\_%\|" in Path("out.md").read_text(encoding="utf-8")
    assert r"\textgreater{}\&\_\%" in Path("out.tex").read_text(encoding="utf-8")


def test_main_and_named_tables():
    last("load example tips; fit tip ~ bill; plot; save to a.json; save model to b.json")
    assert [row["term"] for row in json.loads(Path("a.json").read_text())] == [
        "(Intercept)",
        "bill",
    ]
    assert json.loads(Path("b.json").read_text())[0]["n"] == 130
    assert "coefficients and model" in failure(
        "load example tips; fit tip ~ bill; save path to c.csv"
    )


def test_overwrites_only_with_replace():
    Path("out.csv").write_text("old")
    assert "`replace`" in failure("save data to out.csv", d=AWKWARD)
    assert "no folder" in failure("save data to absent/out.csv", d=AWKWARD)
    assert Path("out.csv").read_text() == "old"
    last("save data to out.csv replace", d=AWKWARD)
    assert Path("out.csv").read_text() != "old"


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_whole(fault, monkeypatch):
    def fail(descriptor):
        raise fault

    Path("out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises((modeldsl.ScriptError, KeyboardInterrupt)):
        last("save data to out.csv replace", d=AWKWARD)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.csv", "old")]


def test_a_saved_script_runs_from_its_own_folder():
    Path("scripts").mkdir()
    session = modeldsl.Session()
    last("load example tips; save data to my.csv")
    session.run("load my.csv; fit tip ~ bill +\n  meal  # two lines")
    with pytest.raises(modeldsl.ScriptError):
        session.run("fit tip ~ nothing")
    (wanted,) = session.run("evaluate on my.csv")
    session.run("save script to scripts/a.mdsl")
    results = modeldsl.run(Path("scripts/a.mdsl").read_text(), folder="scripts")
    assert [result.statement for result in results] == ["load", "fit", "evaluate"]
    assert results[-1].tables["metrics"].equals(wanted.tables["metrics"])


def test_any_text_survives_a_workbook():
    texts = ["a_x0041_b", "x\uffffy", "c\x01d", "_x005F_", "one\r\ntwo", '<&>"', "😀"]
    session = modeldsl.Session({"d": pd.DataFrame({"_x0042_": texts, "y": [np.inf, *range(6)]})})
    session.run("save data to out.xlsx; load out.xlsx")
    assert session.data().to_dict("list") == {"_x0042_": texts, "y": [np.inf, *range(6)]}


def test_a_long_workbook_is_what_openpyxl_reads(monkeypatch):
    monkeypatch.setattr("modeldsl.render.workbooks._BATCH_CELLS", 1)
    days = pd.date_range("2024-03-01 02:03:04", periods=450).as_unit("s")
    frame = pd.DataFrame({"x": np.arange(450) / 7, "when": days})
    last("save data to out.xlsx", d=frame)
    rows = list(openpyxl.load_workbook("out.xlsx").active.values)
    assert rows == [("x", "when"), *frame.itertuples(index=False, name=None)]


def test_tex_needs_no_package():
    last("save data to out.tex", d=pd.DataFrame({"λ": ["≥65", "é", "東京"]}))
    written = Path("out.tex").read_text(encoding="utf-8")
    for part in (r"\lambda}", r"\geq}65", "é", r"\ifdefined\Umathcode{東京}\else{[U+6771 U+4EAC]}"):
        assert part in written


def test_a_picture_ignores_the_host_s_style():
    script = "plot truth to {}.png"
    last(script.format("plain"), d=AWKWARD)
    with matplotlib.rc_context({"axes.facecolor": "black", "savefig.bbox": "tight"}):
        last(script.format("styled"), d=AWKWARD)
        assert matplotlib.rcParams["axes.facecolor"] == "black"
    assert Path("styled.png").read_bytes() == Path("plain.png").read_bytes()


def test_a_label_gets_a_font_that_has_it_or_is_reported():
    # Of the fonts that come with matplotlib, only STIX has the script g. None has U+0378.
    assert undrawable(Figure("é λ \u210a \u0378", [])) == "\u0378"
