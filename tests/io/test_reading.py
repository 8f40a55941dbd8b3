"""A file as people save it gives what a clean one gives, or a message that names the cause."""

import contextlib
import gzip
import http.server
import random
import sys
import threading
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from conftest import ROOT, ROUNDS, failure, last, said

import modeldsl

ROWS = [
    (1250.5, 52, "None"),
    (-980.25, 38, "Café"),
    (2100.0, 88, "Old Park"),
    (1675.75, 70, "None"),
]
CLEAN = pd.DataFrame(ROWS, columns=["cost", "area", "view"])


def text(separator=",", number=str, header="cost,area,view", end="\n", before="", after=""):
    lines = [header.replace(",", separator)]
    lines += [separator.join([number(cost), str(area), view]) for cost, area, view in ROWS]
    return before + end.join(lines) + end + after


def continental(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def loaded(content, clauses="", name="d.csv"):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    session = modeldsl.Session()
    (result,) = session.run(f"load {name} {clauses}")
    return session.data(), result


def assert_clean(frame):
    assert list(frame.columns) == ["cost", "area", "view"]
    assert list(frame.itertuples(index=False, name=None)) == ROWS


SAME = {
    "plain": text(),
    "no final newline": text()[:-1],
    "crlf and bom": "\ufeff" + text(end="\r\n"),
    "old mac": text(end="\r"),
    "tabs": text("\t"),
    "bars": text("|"),
    "padded": text(" , "),
    "spaces": text("   ").replace("Old Park", '"Old Park"'),
    "quotes after spaces": text(", ").replace("Café", '"Café"'),
    "continental": text(";", continental).encode("cp1252"),
    "quoted decimal commas": text(number=lambda v: f'"{continental(v)}"'),
    "french": text(";", lambda v: continental(v).replace(".", "\u202f") + " €"),
    "swiss": text(";", lambda v: f"CHF {v:,.2f}".replace(",", "’")),
    "accounting": text(number=lambda v: f'"${v:,.2f}"' if v > 0 else f"(${-v})"),
    "typographic minus": text().replace("-", "−"),
    "wide digits": text().replace("52", "５２"),
    "scientific": text(number=lambda v: f"{v:+.6E}"),
    "utf-16": text("\t").encode("utf-16"),
    "gzip": gzip.compress(text().encode()),
    "excel's sep line": text(";", before="sep=;\n"),
    "titles": text(before="Costs of March\nExported,2024-04-02\n\n"),
    "a title as wide as the table": text(before="Costs, areas and views, flats of March\n"),
    "padded titles": text(before="Costs,,\n,,\n"),
    "comments": text(before="# cost, area, and view, by flat\n"),
    "blank rows": text(end="\n\n", after=",,\n , ,\n"),
    "trailing separators": text(end=",\n"),
    "empty first column": "".join(f",{line}\n" for line in text().splitlines()),
    "units": text(header="cost,area,view\n(EUR),m2,"),
    "totals": text(after="4046,248,Total\n"),
    "totals with the label among numbers": text(after="Total,248,\n"),
    "totals with no label": text(after="4046,248,\n"),
    "totals on top": text(header="cost,area,view\n4046,248,Total"),
    "subtotals": text().replace("2100.0", "270.25,90,North total\n2100.0"),
    "means and a footnote": text(after="1011.5,62,Average\n\nSource: the council\n"),
    "header again": text().replace("2100.0", "cost,area,view\n2100.0"),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(name):
    assert_clean(loaded(SAME[name])[0])


@pytest.mark.parametrize("name", ["continental", "titles", "units", "totals", "subtotals"])
def test_says_what_it_assumed(name):
    word = {"continental": "decimal commas", "titles": "2 title rows", "subtotals": "totals"}
    assert word.get(name, name) in said(loaded(SAME[name])[1])


BODY = "g,x,y\na,1,2.5\nb,2,3.1\nc,4,4.9\nd,7,8.2\ne,9,9.7\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Mean,4.6,5.68\nSD,3.36,3.16",
        "Average,4.6,5.68\nMin,1,2.5\nMax,9,9.7",
        "Average,4.6,5.68\nConfidential",
        "Total,23,28.4\nCount,5,5",
        "Total,24,28.5",
        "Total,9999,9999",
        ",4.6,5.68",
        "Moyenne,4.6,5.68",
        "All regions,23,5.68",
        "Total sales,23,1.7",
        "Gesamtergebnis,23,1.7",
        "All,23,1.7",
        "United States,23,28.4",
        "Insgesamt,23,28.4\n______\n© The office",
    ],
)
def test_summaries_under_a_table_are_left_out(foot):
    assert list(loaded(BODY + foot)[0].g) == list("abcde")
    assert len(loaded(None, "every row")[0]) == 5 + len(foot.splitlines())


@pytest.mark.parametrize(
    "content",
    [
        "dose,y\n0,0\n5,11\n10,19\n15,30",
        "x,y\n1,2\n2,4\n3,6\n4,8\n10,20",
        "dose,y,z\n0,2.1,1\n5,3.9,4\n10,6.2,2\n15,8.1,7\n30,9.9,",
        "x,y\n0,\n10,\n20,\n30,",
        "g,n,v\nA,1,2.5\nB,2,3.5\nC,4,1.5\nD,7,2.5",
        "cereal,shelf,cal\nA,1,110\nKix,2,110\nTotal Corn Flakes,3,110\nTrix,2,120",
        BODY + "Average,3,4",
        BODY + "Total,8,4",
        BODY + "Di Fox,,\nEd Poe,NA,NA",
        "g,x,y\nz,absent,absent" + BODY[5:],
        "g,x,y\nz,unknown,refused" + BODY[5:],
        "g,x,y\nz,<0.5,<1%" + BODY[5:],
        "Name of student,x,y\nz,absent,absent" + BODY[5:],
        "Country,GDP per capita\nA,NaN\nB,1\nC,2",
        "Country,GDP per capita\nA,..\nB,1\nC,2",
        "name,,score\nAnn,F,NA\nBob,M,3\nCy,M,4\nDi,F,5",
    ],
)
def test_real_rows_are_kept(content):
    assert len(loaded(content)[0]) == len(content.splitlines()) - 1


def test_totals_at_either_end_show_by_their_sums():
    assert len(loaded("g,x,y\nWorld,23,28.4" + BODY[5:])[0]) == 5
    assert len(loaded("x,y\n1,1\n2,4\n3,9\n4,16\n5,25\n\n15,55\n")[0]) == 5
    frame, result = loaded(BODY + "f,23,1.7")
    assert (len(frame), result.notes[0].level) == (6, "warning")


def test_rows_around_the_header():
    survey = 'Q0,Q1,Q2\nQ0,How old?,How happy?\n"{""Id"":0}","{""Id"":1}","{""Id"":2}"'
    frame = loaded(survey + BODY[5:])[0]
    assert (list(frame), frame.Q1.sum()) == (["Q0", "Q1", "Q2"], 23)
    rows = "rooms,price\n1,100\n2,150\n4,210\n"
    assert list(loaded("Table 1,Prices\n" + rows)[0]) == ["rooms", "price"]
    loaded("Prices,Leeds\n" + rows)
    assert "`skip`" in failure("load d.csv; fit Leeds ~ Prices")


def test_separators_that_commas_could_hide():
    assert list(loaded("a,b\t2019\t2020\nx,y\t1\t2\nx,z\t3\t4\n")[0]) == ["a,b", "2019", "2020"]
    assert list(loaded("weight\n65,5\n70\n81,25\n")[0].weight) == [65.5, 70, 81.25]


def test_a_quoted_cell_may_hold_lines_but_not_rows():
    assert len(loaded('n,note\n1,"wet,\ncold, and dark"\n2,dry\n')[0]) == 2
    Path("d.csv").write_text('name,town,y\nA,Leeds,1\nB,",2\nC,",3\nD,York,4\n')
    assert "line 3 of d.csv is closed only on line 4" in failure("load d.csv")


@pytest.mark.parametrize(
    ("cells", "clause", "first"),
    [(("1,250", "2,5"), "", 1.25), (("1.250", "2.500"), 'decimal ","', 1250)],
)
def test_number_reads_a_column_of_mostly_words_with_its_decimal_mark(cells, clause, first):
    content = "x;y\n" + "".join(f"{cell};1\n" for cell in (*cells, *["k.A."] * 3))
    Path("d.csv").write_text(content)
    assert last(f"load d.csv {clause}; let x = number(x); head").tables["rows"].x[0] == first
    if clause:
        assert "thousands or decimals" in failure("load d.csv; let x = number(x)")


def test_a_decimal_mark_carries_over_to_a_file_that_does_not_show_its_own():
    Path("a1.txt").write_text("x\ty\n1.500\t2,5\n900\t3\n2.000\t1\n")
    Path("a2.txt").write_text("x\ty\n1.125\t2\n2.375\t3\n")
    assert list(loaded(None, name="a*.txt")[0].x) == [1500, 900, 2000, 1125, 2375]
    assert list(last("load a1.txt; fit y ~ x; predict on a2.txt").tables["predictions"].x) == [
        1125,
        2375,
    ]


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


def test_a_level_called_total_is_no_totals_row():
    content = "brand,price\nShell,1.5\nTotal,1.7\nEsso,1.4\nShell,1.6\nTotal,1.8\n"
    assert len(loaded(content)[0]) == 5


@pytest.mark.parametrize(
    ("cells", "words", "remedy", "values"),
    [
        (["1", "2", "about 3", "4"], '"about 3" in row 3', "; let x = number(x)", [1, 2, None, 4]),
        (["01", "02", "30", "04"], '"01" in row 1', "; let x = number(x)", [1, 2, 30, 4]),
        (
            ["15%", "15", "7%", "9%"],
            '"15%" in row 1 beside "15"',
            "; let x = number(x)",
            [0.15, 15, 0.07, 0.09],
        ),
        (
            ["1,234", "2,500", "3,100", "400"],
            "thousands or decimals",
            'decimal ","',
            [1.234, 2.5, 3.1, 400],
        ),
        (
            ["1.234", "2.500", "3.100", "400"],
            "thousands or decimals",
            'decimal ","',
            [1234, 2500, 3100, 400],
        ),
        (
            ["..", "..", "1", "2", "..", "4"],
            '".." in row 1',
            "; let x = number(x)",
            [None, None, 1, 2, None, 4],
        ),
        (
            ["2024-01-05", "soon", "2024-02-05", "2024-03-05"],
            '"soon" in row 2',
            "missing soon; let x = month(x)",
            [1, None, 2, 3],
        ),
        (["$1", "€2", "$3", "$4"], "mixes the currencies", "; let x = number(x)", [1, 2, 3, 4]),
        (["a", "A", "b", "b"], "lower(x)", "; let x = lower(x)", ["a", "a", "b", "b"]),
        (
            ["a", "a.", "b", "a"],
            "final stop",
            '; let x = if(x == "a.", "a", x)',
            ["a", "a", "b", "a"],
        ),
        (
            ["01/02/2024", "03/02/2024", "1/1/24", ""],
            "dates dmy",
            "dates dmy; let x = month(x)",
            [2, 2, 1, None],
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_settled(cells, words, remedy, values):
    Path("d.csv").write_text("x;y\n" + "".join(f"{cell};{i * i}\n" for i, cell in enumerate(cells)))
    assert words in failure("load d.csv; fit y ~ x")
    assert words in failure('load d.csv; let z = x == "b"; fit y ~ z')
    assert last("load d.csv; factor x; fit y ~ x").tables["model"].n[0] >= 3
    rows = last(f"load d.csv {remedy}; fit y ~ x; head").tables["rows"]
    assert [None if pd.isna(value) else value for value in rows.x] == values


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-03-01", "2024-12-31"], "2024-03-01"),
        (["01/03/2024", "31/12/2024"], "2024-03-01"),
        (["3/1/24 2:30 PM", "12/31/24 9:00 AM"], "2024-03-01 14:30"),
        (["1 Mar 2024", "31-Dec-24"], "2024-03-01"),
        (["1-Mar-70", "NaT"], "1970-03-01"),
        (["2024/03/01 1:02:03 PM GMT+1", "2024/03/02 9:00:00 AM GMT+1"], "2024-03-01 13:02:03"),
        (["01.03.2024", "13.03.2024"], "2024-03-01"),
        (["1/3/2024 10:00 UTC", "13/3/2024 10:00 UTC"], "2024-03-01 10:00"),
        (["2024-03-01T10:00:00+02:00", "2024-03-01T10:00:00Z"], "2024-03-01 10:00"),
    ],
)
def test_dates(cells, first):
    assert loaded("when,y\n" + "".join(f"{cell},1\n" for cell in cells))[0].when[0] == pd.Timestamp(
        first
    )


def test_the_order_of_day_and_month_carries_over_to_a_test_file():
    Path("a.csv").write_text("d,y\n13/01/2024,1\n14/02/2024,2\n15/03/2024,3.1\n")
    Path("b.csv").write_text("d,y\n01/04/2024,4\n")
    assert last("load a.csv; fit y ~ d; predict on b.csv").tables["predictions"].d[0].month == 4


def test_levels_are_in_the_order_of_a_dictionary():
    levels = ["9", "10", "eau", "École", "Fuß", "Futter", "zèbre"]
    frame, _ = loaded("g,y\n" + "".join(f"{level},1\n" for level in reversed(levels)))
    assert list(frame.g.cat.categories) == levels


def test_case_is_compared_by_the_rules_of_each_script():
    Path("d.csv").write_text("y,g\n1,ΝΟΜΟΣ\n2,νομος\n4,b\n3,b\n", encoding="utf-8")
    assert "differ only in case" in failure("load d.csv; fit y ~ g")


def test_long_identifiers_keep_every_digit():
    codes = [str(1234567890123456789 + i) for i in range(600)]
    Path("d.csv").write_text("id,y\n" + "".join(f"{code},1\n" for code in codes))
    pd.DataFrame({"id": map(int, codes)}).to_parquet("d.parquet")
    for name in ("d.csv", "d.parquet"):
        assert list(loaded(None, name=name)[0].id) == codes


def test_gaps_depend_on_the_type_of_the_column():
    content = "x,g\n1,None\n?,NA\n#DIV/0!,-\n-999,\n2,null\n3,null\n"
    assert list(loaded(content)[1].tables["columns"].missing) == [2, 2]
    assert list(loaded(content, 'missing ?, -999, "#DIV/0!"')[1].tables["columns"].missing) == [
        3,
        1,
    ]


def test_a_test_file_is_read_as_the_training_file_was():
    Path("a.csv").write_text("y,g,x\n1,NA,5%\n2,b,7%\n3,NA,8%\n5,b,1%\n")
    Path("b.csv").write_text("X;G;Y\n5,0%;NA;1\n7,0%;b;2\n8,0%;NA;3\n1,0%;b;5\n")
    Path("c.csv").write_text("y,g,x\n1,NA,5\n")
    start = 'load a.csv missing ""; fit y ~ g + x; evaluate '
    assert last(start + "on b.csv").tables["metrics"].equals(last(start).tables["metrics"])
    assert "percent signs only in a" in failure(start + "on c.csv")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "Line 4"),
        ("a,b\n1,5,2\n2,5,3\n3,5,9\n", "Line 2"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3"),
        ("<!DOCTYPE html><p>a,b", "web page"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(text().encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_refused(content, words):
    Path("d.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert words in failure("load d.csv")


def test_headers():
    Path("d.csv").write_text("y,x,x,\n1,2,3,4\n2,3,5,1\n4,1,1,1\n3,3,3,9\n")
    assert "one of 2 headed `x`" in failure("load d.csv; fit y ~ x")
    assert "has no header" in failure("load d.csv; drop x, x_2; fit y ~ .")
    assert last("load d.csv; rename x_2 to z; fit y ~ z").tables["model"].n[0] == 4
    frame, result = loaded("1.5,2\n2.5,3\n")
    assert (list(frame), len(frame), result.notes[0].level) == (
        ["column_1", "column_2"],
        2,
        "warning",
    )
    assert list(loaded("Output,,\nSource: UN,Tonnes,\nland,2019,2020\na,1,2\nb,3,4\n")[0]) == [
        "land",
        "2019",
        "2020",
    ]
    assert list(loaded('"a" "b"\n"1" 5 6\n"2" 7 8\n')[1].tables["columns"].name) == ["a", "b"]
    assert list(loaded("city\nNew York\nSan Jose\n")[0].city) == ["New York", "San Jose"]
    assert list(loaded("x y\nz\na,b\n1,2\n", "skip 2")[0]) == ["a", "b"]


@pytest.mark.parametrize(
    ("surprise", "words"),
    [
        ("007,1.5,a", "leading zeros"),
        ("7,oops,a", "oops"),
        ("7,1.5,a,9", "Line 3002"),
        ('7,1.5,"a', "quote"),
    ],
)
def test_a_surprise_far_down_a_large_file(surprise, words, monkeypatch):
    monkeypatch.setattr("modeldsl.io.delimited._PIECE_BYTES", 4096)
    monkeypatch.setattr("modeldsl.io.arrow_csv._BLOCK_BYTES", 4096)
    rows = "".join(f"{i},{i / 8},g{i % 3}\n" for i in range(1, 3001))
    Path("d.csv").write_text(f"n,x,g\n{rows}{surprise}\n{rows}")
    assert words in failure("load d.csv; fit x ~ n")
    frame = loaded(f"n,x,g\n{rows}2.5,?,é\n,,\n{rows}".encode("cp1252"))[0]
    assert (len(frame), frame.n[3000], frame.x.isna().sum(), frame.g[3000]) == (6001, 2.5, 1, "é")
    assert (
        list(loaded(gzip.compress(f"n,x,g\n{rows * 3}".encode()))[0].x)
        == [i / 8 for i in range(1, 3001)] * 3
    )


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


def test_stacking():
    Path("m1.csv").write_text("cost,area,view\n1250.5,52,None\n-980.25,38,Café\n")
    Path("m2.csv").write_text("VIEW;Area;Cost\nOld Park;88;2100\nNone;70;1675,75\n")
    assert_clean(loaded(None, name="m*.csv")[0])
    Path("m3.csv").write_text("cost,view\n1,a\n")
    assert "m3.csv has none" in failure("load m*.csv")
    assert "No file matches" in failure("load z*.csv")


@pytest.mark.parametrize(
    ("first", "second", "words", "values"),
    [
        (["1,234", "2,345"], ["1", "2"], "In m1.csv", None),
        (["1,5", "2,25"], ["1,234", "2,345", "k.A."], "k.A.", [1.5, 2.25, 1.234, 2.345]),
        (["1.5", "2.25"], ["1,234", "2,5", "k.A."], "k.A.", [1.5, 2.25, 1.234, 2.5]),
        (["$1", "$2"], ["€3", "€4"], "currencies", [1, 2, 3, 4]),
    ],
)
def test_stacking_keeps_every_doubt_and_each_file_s_decimal_mark(first, second, words, values):
    for name, cells in (("m1.csv", first), ("m2.csv", second)):
        Path(name).write_text("x;y\n" + "".join(f"{c};{i}\n" for i, c in enumerate(cells)), "utf-8")
    assert words in failure("load m*.csv; fit y ~ x")
    if values:
        assert list(last("load m*.csv; let x = number(x); head").tables["rows"].x[:4]) == values


def test_addresses(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(1 if "slow" in self.path else 0)
            body = text().encode()
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", len(body) + ("short" in self.path))
            with contextlib.suppress(ConnectionError):  # the slow answer comes too late
                self.end_headers()
                self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("modeldsl.io.downloads.TIMEOUT_SECONDS", 0.5)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        frame, result = loaded(None, name=f"{site}/flats.csv?raw=1")
        assert_clean(frame)
        assert result.tables["data"].name[0] == "flats"
        assert "404" in failure(f"load {site}/absent.csv")
        assert "cut short" in failure(f"load {site}/short.csv")
        assert "no answer in 0.5 seconds" in failure(f"load {site}/slow.csv")
        server.shutdown()
    assert "could not be fetched" in failure(f"load {site}/flats.csv")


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


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_mangled_files_load_or_are_refused(seed):
    chance, pieces = random.Random(seed), [*b',;"\n\r\t .-%$0\xff\0', *b"e9NA"]
    for _ in range(100):
        content = chance.choice(list(SAME.values()))
        content = bytearray(content if isinstance(content, bytes) else content.encode())
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 1, 1, 20])] = chance.choices(
                pieces, k=chance.randint(0, 3)
            )
        Path("d.csv").write_bytes(content)
        try:
            assert len(last("load d.csv; describe; head").tables["rows"])
        except modeldsl.ScriptError as error:
            assert error.__cause__ is None or content[:2] == b"\x1f\x8b", (content, error.__cause__)
