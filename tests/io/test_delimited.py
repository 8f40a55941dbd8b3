"""A file as people save it gives what a clean one gives, or a message that names the cause."""

import gzip
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS, failure, last, said
from sample_files import assert_clean, continental, loaded, text

import modeldsl
from modeldsl.io.decoding import decoded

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
    "units with a dash": text(header="cost,area,view\n$,-,"),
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


def test_separators_that_commas_could_hide():
    assert list(loaded("a,b\t2019\t2020\nx,y\t1\t2\nx,z\t3\t4\n")[0]) == ["a,b", "2019", "2020"]
    assert list(loaded("weight\n65,5\n70\n81,25\n")[0].weight) == [65.5, 70, 81.25]


def test_a_quoted_cell_may_hold_lines_but_not_rows():
    assert len(loaded('n,note\n1,"wet,\ncold, and dark"\n2,dry\n')[0]) == 2
    Path("d.csv").write_text('name,town,y\nA,Leeds,1\nB,",2\nC,",3\nD,York,4\n')
    assert "line 3 of d.csv is closed only on line 4" in failure("load d.csv")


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


@pytest.mark.parametrize("script", ["load d.csv\nfit y ~ a+b+c\n\n", 'filter age != "≥65"', "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_texts_are_decoded_as_written(script, encoding):
    assert decoded(script.encode(encoding), "a.mdsl")[0] == script


def test_a_named_encoding_is_used_or_refused():
    content = "g,y\nŁódź,1\n".encode("cp1250")
    assert loaded(content, "encoding cp1250")[0].g[0] == "Łódź"
    assert "not text in utf-8" in failure("load d.csv encoding utf-8")
    assert "not text in klingon" in failure("load d.csv encoding klingon")


@pytest.mark.parametrize("rows", [3, 3000])
def test_a_late_nan_is_a_word_unless_it_marks_gaps(rows):
    content = "x,y\n" + "".join(f"{i}.5,{i % 7}\n" for i in range(rows)) + "nan,1\n2.5,3\n"
    assert loaded(content)[0].x.isna().sum() == 1
    assert f'"nan" in row {rows + 1}' in failure('load d.csv missing ""; fit y ~ x')


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\nMazda RX4\t1.5\t2\nFiat\t2.5\t3\n",
        "a,b\nMazda,1.5,2\nFiat,2.5,3\n",
        '"a","b"\n"7",1.5,2\n"3",2.5,3\n',
        "a;b\n1;1,5;2\n2;2,5;3\n",
    ],
)
def test_r_writes_no_header_over_row_names(content):
    assert loaded(content)[0][["a", "b"]].to_numpy().tolist() == [[1.5, 2], [2.5, 3]]


def test_columns_lined_up_with_spaces():
    frame = loaded("City name    Body mass\nNew York     1.5\nLeeds        2.5\n")[0]
    assert frame.to_dict("list") == {"City name": ["New York", "Leeds"], "Body mass": [1.5, 2.5]}
    assert loaded('1.5   20.\t"a b"\n2.5   31.\t"c d"\n')[0].shape == (2, 3)


def test_long_cells_and_cells_of_many_lines_cross_pieces(monkeypatch):
    monkeypatch.setattr("modeldsl.io.delimited._PIECE_BYTES", 4096)
    notes = ["word, " * 50_000 + "end", *["wet,\n\ncold"] * 2000]
    frame = pd.DataFrame({"n": range(len(notes)), "note": notes})
    assert list(loaded(frame.to_csv(index=False))[0].note) == notes


@pytest.mark.parametrize("foot", ["", "\nSource: the office\n"])
def test_lines_of_spaced_cells_stay_apart_between_pieces(foot, monkeypatch):
    monkeypatch.setattr("modeldsl.io.delimited._PIECE_BYTES", 4096)
    rows = "".join(f"  {i}   {i % 7}.5\n" for i in range(3000))
    assert list(loaded(f"n x\n{rows}{foot}")[0].n) == list(range(3000))


def test_a_wide_table():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3000))).add_prefix("x")
    assert loaded(frame.to_csv(index=False))[0].equals(frame)


@pytest.mark.parametrize("raw", [b"", b"\xef\xbb\xbf"])
def test_no_bytes_are_no_text(raw):
    assert decoded(raw, "a.mdsl")[0] == ""
