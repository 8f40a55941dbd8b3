"""A column gets the type that its cells show, or a doubt that names the remedy."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from conftest import failure, last
from sample_files import loaded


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
    assert words.removesuffix("x)") in failure("load d.csv; let z = x; fit y ~ z")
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


def test_a_percentage_is_the_number_that_it_spells():
    assert list(loaded("p,y\n12.3%,1\n1e1%,2\n")[0].p) == [0.123, 0.1]


def test_numbers_with_a_letter_for_thousands_are_refused_in_a_model():
    Path("d.csv").write_text("y,volume\n1,57.3K\n2,1.2M\n4,57.3K\n3,88.0K\n")
    assert '"57.3K" in row 1' in failure("load d.csv; fit y ~ volume")


def test_many_numbers_with_a_unit_are_refused_but_a_few_doses_are_levels():
    rows = "".join(f"{n % 7},{n}.5 mm,{n % 3}.5 mg\n" for n in range(20))
    Path("d.csv").write_text("y,length,dose\n" + rows)
    assert '"0.5 mm" in row 1' in failure("load d.csv; fit y ~ length")
    assert len(last("load d.csv; fit y ~ dose").tables["coefficients"]) == 3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", ["d.csv", "d.json", "d.parquet"])
def test_long_whole_numbers_stay_apart_beside_a_gap(name, sign):
    codes = [sign * (2**53 + 1), sign * 2**53, None, 7]
    Path("d.csv").write_text("id,y\n" + "".join(f"{code or ''},1\n" for code in codes))
    Path("d.json").write_text(json.dumps([{"id": code, "y": 1} for code in codes]))
    pyarrow.parquet.write_table(pa.table({"id": codes}), "d.parquet")
    assert list(loaded(None, name=name)[0].id.dropna()) == [str(code) for code in codes if code]
