"""Formats other than delimited text give the values that their own programs show."""

import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import rdata
from conftest import ROOT, failure, last, said
from sample_files import CLEAN, ROWS, assert_clean, loaded, text

import modeldsl


def test_what_r_and_pandas_write():
    assert list(loaded('"a" "b"\n"x" "12\\" pie"\n"y" "v"\n')[0].b) == ['12" pie', "v"]
    assert list(loaded("a b\n3 1.5 2\n8 2.5 3\n")[0].a) == [1.5, 2.5]
    assert list(loaded("# a b\n1.5 2\n2.5 3\n")[0]) == ["a", "b"]
    assert list(loaded('a,b\n$-,TRUE\n"$1,200",#N/A\n$3,FALSE\n')[0].iloc[0]) == [0, "true"]
    CLEAN.set_index("cost").to_parquet("d.parquet")
    CLEAN.to_json("d.json.gz")
    assert_clean(loaded(None, name="d.parquet")[0])
    assert_clean(loaded(None, name="d.json.gz")[0])


def test_the_column_classes_of_r():
    frame = loaded(None, name=ROOT / "tests" / "r" / "classes.rds")[0]
    assert list(frame.iloc[0]) == [3, -1, 10, "m", "b", pd.Timestamp("2020-01-31 23:30"), "1.0 2.0"]
    assert list(frame.iloc[1].isna()) == [False, False, False, True, True, False, False]


def test_workbook():
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Flats")
    for row in (["Costs"], [], list(CLEAN), *ROWS, [4046, 248, "Total"]):
        sheet.append([None, *row])
    book.save("d.xlsx")
    for clauses in ("", "sheet flats", "sheet 2 skip 2"):
        assert_clean(loaded(None, clauses, "d.xlsx")[0])
    assert '"Flats"' in failure("load d.xlsx sheet Houses")
    Path("e.xlsx").write_text(text())
    assert "cannot be read as a workbook" in failure("load e.xlsx")


def test_merged_cells_hold_for_each_of_their_rows():
    frame = pd.DataFrame({"g": list("aabb"), "h": list("xyxy"), "v": [1, 2, 3, 5]})
    frame.set_index(["g", "h"]).to_excel("d.xlsx")
    assert list(loaded(None, name="d.xlsx")[0].g) == list("aabb")


def test_a_labelled_code_can_be_a_gap():
    labels = {"q": {1: "Low", 2: "High", 9: "Refused"}}
    pyreadstat.write_sav(pd.DataFrame({"q": [1, 2, 9]}), "d.sav", variable_value_labels=labels)
    column = loaded(None, "missing 9", "d.sav")[0].q
    assert (list(column.cat.categories), column.isna().sum()) == (["Low", "High"], 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["parquet", "json", "jsonl", "dta", "sav", "rds"])
def test_other_formats(suffix):
    order, path = ["Old Park", "None", "Café"], f"d.{suffix}"
    frame = CLEAN.assign(view=pd.Categorical(CLEAN.view, order))
    coded, labels = frame.assign(view=frame.view.cat.codes), {"view": dict(enumerate(order))}
    {
        "parquet": lambda: frame.to_parquet(path),
        "json": lambda: frame.to_json(path, orient="records"),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "dta": lambda: frame.to_stata(path, write_index=False, version=118),
        "sav": lambda: pyreadstat.write_sav(coded, path, variable_value_labels=labels),
        "rds": lambda: rdata.write_rds(path, frame),
    }[suffix]()
    read = loaded(None, name=path)[0]
    assert_clean(read)
    assert list(read.view.cat.categories) == (order[::-1] if "json" in suffix else order)
    Path(path).write_bytes(Path(path).read_bytes()[:60])
    assert path in failure(f"load {path}")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    Path("d.sav").write_text("")
    assert "pip install pyreadstat" in failure("load d.sav")


def test_frames_of_every_dtype():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 3], "Int64"),
            "truth": pd.array([True, None, False], "boolean"),
            "words": pd.array(["b", None, "A"], "string"),
            "mixed": [1, None, "2.5"],
            "when": pd.to_datetime(["2024-03-01", None, "2024-03-02"], utc=True),
            7: np.float32([0.5, np.nan, 1]),
        },
        index=["p", "q", "r"],
    )
    rows = last("head", d=frame).tables["rows"]
    assert list(rows.iloc[2]) == [3, "r", 3, "false", "A", 2.5, pd.Timestamp("2024-03-02"), 1]
    assert rows.iloc[1, 2:].isna().all()


@pytest.mark.parametrize("name", ["d.dta", "d.parquet"])
def test_a_short_float_is_the_number_that_it_shows(name):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3, np.nan])})
    frame.to_stata("d.dta", write_index=False)
    frame.to_parquet("d.parquet")
    assert last(f"load {name}; filter x > 0.2").tables["data"].rows[0] == 1


def test_two_codes_with_one_label_stay_two_levels():
    labels = {"q": {1: "Yes", 8: "Other", 9: "Other"}}
    pd.DataFrame({"q": [1, 8, 9]}).to_stata("d.dta", write_index=False, value_labels=labels)
    assert list(loaded(None, name="d.dta")[0].q) == ["Yes", "Other (8)", "Other (9)"]


def test_spss_durations_do_not_wrap():
    frame = pd.DataFrame({"took": [3600.0, 90000.0], "day": pd.to_datetime(["2024-03-01", None])})
    pyreadstat.write_sav(frame, "d.sav", variable_format={"took": "TIME8"})
    read = loaded(None, name="d.sav")[0]
    assert list(read.took) == [3600, 90000]
    assert list(read.day) == list(frame.day)


def test_a_column_of_lists_is_text():
    frame = CLEAN.assign(tags=[np.array([1, 2]), np.array([]), None, np.array([3])])
    frame.to_parquet("d.parquet")
    assert_clean(loaded(None, name="d.parquet")[0].drop(columns="tags"))
    assert last("head", d=frame).tables["rows"].tags[0] == "[1, 2]"


def test_an_r_workspace():
    path = ROOT / "tests" / "io" / "workspace.RData"
    assert "odd and plain" in failure(f"load {path}")
    assert list(loaded(None, "sheet plain", path)[0].n.dropna()) == [1, 3]
    frame, result = loaded(None, "sheet odd", path)
    assert (list(frame.x), list(frame.x_2)) == ([1, 2], [3, 4])
    assert list(frame.parts) == [pd.Timestamp("2020-01-31 23:30"), pd.NaT]
    assert list(frame.wide) == [str(2**62 + 1), str(2**62 + 2)]
    assert "this computer's time zone" in said(result)


def test_arff():
    rows = "".join(f"{cost},{area},'{view}'\n" for cost, area, view in ROWS)
    for kind in ("string", "{'Old Park', None, Café}"):
        head = "% Flats\n@relation r\n@attribute cost real\n@attribute area integer\n"
        frame = loaded(f"{head}@attribute view {kind}\n@data\n{rows}", name="d.arff")[0]
        assert_clean(frame)
    assert list(frame.view.cat.categories) == ["Old Park", "None", "Café"]


def test_feather_and_parquet_in_other_guises():
    CLEAN.to_feather("d.feather")
    CLEAN.to_parquet("d.parquet.gzip", compression="gzip")
    CLEAN.assign(year=[1, 1, 2, 2]).to_parquet("parts", partition_cols=["year"])
    Path("parts/_SUCCESS").touch()
    for name in ("d.feather", "d.parquet.gzip"):
        assert_clean(loaded(None, name=name)[0])
    frame = loaded(None, name="parts")[0]
    assert list(frame.pop("year")) == [1, 1, 2, 2]
    assert_clean(frame)


def flats(book):
    sheet = book.create_sheet("Flats")
    for row in (list(CLEAN), *ROWS):
        sheet.append(row)
    return sheet


def test_a_hidden_sheet_is_not_chosen():
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active.sheet_state = "hidden"
    for value in ("y", 5, 6):
        (book["One"] if "One" in book else book.create_sheet("One")).append([value])
    book.active = 1
    book.save("d.xlsx")
    assert loaded(None, name="d.xlsx")[0].to_dict("list") == {"y": [5, 6]}


def test_formulas_with_no_stored_value_are_named():
    book = openpyxl.Workbook()
    flats(book)["B3"] = "=B2*2"
    book.save("d.xlsx")
    assert "no stored value, which are read as gaps: B3" in said(loaded(None, name="d.xlsx")[1])


@pytest.mark.parametrize("cell", ["XFD5000", "XFD1048576", "XFD2", "F3"])
def test_a_stray_cell_far_from_the_table(cell):
    book = openpyxl.Workbook()
    flats(book)[cell] = "oops"
    book.save("d.xlsx")
    assert_clean(loaded(None, name="d.xlsx")[0])


def test_columns_that_arrow_holds():
    table = pa.table({"day": pa.array([19783], pa.date32()), "tags": [[1, 2]]})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    frame = frame.assign(half=np.float16(0.2), sparse=pd.arrays.SparseArray([1.5]))
    row = modeldsl.Session({"d": frame}).data().iloc[0]
    assert list(row) == [pd.Timestamp("2024-03-01"), "[1, 2]", 0.2, 1.5]


def test_sas():
    frame = loaded(None, name=ROOT / "tests" / "io" / "flats.sas7bdat")[0]
    assert list(frame.iloc[0]) == [1250.5, "None", pd.Timestamp("2024-03-01"), 60]
    assert (frame.view[1], frame.sold[2]) == ("Café", pd.Timestamp("1959-12-31"))
    assert list(frame.isna().sum()) == [1, 1, 1, 0]
    assert frame.took[1] == 90000
