"""A file is one table: what is around it is left out, and what could be data is kept."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROUNDS, failure, last, said
from sample_files import BODY, loaded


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
        "SE,1.5,1.41\nMean,4.6,5.68\nRange,8,7.2",
        "count,5,5\nmean,4.6,5.68\nmin,1,2.5\n25%,2,3.1\n50%,4,4.9\nmax,9,9.7",
        "Min,1,2.5\nMax,9,9.7",
        "Max,9,9.7\nMean,4.6,5.68",
        "Median,4,4.9\nIQR,5,5.1\nCV,0.73,0.56",
        ",23,28.4\n,4.6,5.68",
        "Notes:\n1. In mm\n2. Provisional",
        "(a) provisional,,",
        "Downloaded:,2020-01-01,",
        "Insgesamt,23,28.4\n______\n© The office",
        "______\n(C)opyright The office\nStand: 04.01.2021",
        "Mean,4.6,5.68\nS.D.,3.36,3.16",
        "Mittelwert,4.6,5.68\nStandardabweichung,3.36,3.16",
        "Mean,4.6,5.68\nSD,3.36,3.16\nSkewness,0.3,0.4\n95% CI,4.2,3.9",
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
        BODY + "# staff,8,8.5",
        BODY + "Min Lee,1,2.5\nMax Roe,9,9.7",
        BODY + "Star Wars: A New Hope,,\nUp,,",
        "g,x,y\nz,tbd,pending" + BODY[5:],
        BODY + "Di Fox,,\nEd Poe,NA,NA",
        "g,x,y\nz,absent,absent" + BODY[5:],
        "g,x,y\nz,unknown,refused" + BODY[5:],
        "g,x,y\nz,<0.5,<1%" + BODY[5:],
        "Name of student,x,y\nz,absent,absent" + BODY[5:],
        "Country,GDP per capita\nA,NaN\nB,1\nC,2",
        "Country,GDP per capita\nA,..\nB,1\nC,2",
        "id,arm,result\nP1,drug,Partial Response\nP2,none,No Response\nP3,drug,Stable",
        "user,text,mood\na,fine,pos\nb,where is my order?,neg\nc,late,neg\nd,good,pos",
        "school,year,grade,y\nAll Saints,2023,8,91.5\nB,2023,8,56\nC,2023,8,70\nD,2023,8,61",
        "heat,time,y\n160,10,60\n180,10,72\n160,30,54\n180,30,68\n160,10,62\n180,30,70\n170,20,64",
        "g,x,y,z\nz,unknown,not measured,refused\na,1,2,3\nb,2,5,1\nc,4,4,9",
        "g,x,y,z\na,1,2,3\nb,2,5,1\nc,4,4,9\nz,ND,BDL,trace\nd,3,7,2",
        "g,x,y,z\na,1,2,3\nb,2,5,1\nc,4,4,9\nz,ill,away,late",
        "name,,score\nAnn,F,NA\nBob,M,3\nCy,M,4\nDi,F,5",
    ],
)
def test_real_rows_are_kept(content):
    assert len(loaded(content)[0]) == len(content.splitlines()) - 1


@pytest.mark.parametrize(
    ("content", "rows", "words"),
    [
        (BODY + "Mean,4.6,5.68\nTarget,5,6", 6, '"Target" is kept'),
        (BODY + "#f,99,199\ng,3,3\nh,5,5", 8, "Kept line 7"),
        ("g,x,y,z\nAnn,yes,no,maybe\na,1,2,3\nb,2,5,1\nc,4,4,9", 3, "Left out line 2"),
    ],
)
def test_a_row_in_doubt_gets_a_warning(content, rows, words):
    frame, result = loaded(content)
    assert len(frame) == rows
    assert any(words in note.text for note in result.notes if note.level == "warning")


def test_summaries_with_no_label_show_by_their_figures():
    rows = "a,b,c\n1.2,3.4,10\n2.3,4.1,12\n3.1,5.9,15\n4.8,6.2,19\n5.5,7.7,22\n"
    assert len(loaded(rows + "\n3.38,5.46,15.6\n1.76,1.72,4.93")[0]) == 5
    assert len(loaded(rows + ",27.3,78\n,,4")[0]) == 5


def test_a_header_and_its_units_may_both_be_comments():
    frame = loaded("# time,temp,pres\n# s,K,Pa\n1,273.1,100\n2,274.5,103\n3,275.9,104")[0]
    assert (list(frame), len(frame)) == (["time", "temp", "pres"], 3)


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
    frame, result = loaded("Prices,Leeds\n" + rows)
    assert list(frame.Leeds) == [100, 150, 210]
    assert re.search("Left out line 2 .*rooms and price.*`skip`", said(result))


def test_a_level_called_total_is_no_totals_row():
    content = "brand,price\nShell,1.5\nTotal,1.7\nEsso,1.4\nShell,1.6\nTotal,1.8\n"
    assert len(loaded(content)[0]) == 5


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


SECOND = "q,1,2\nr,3,4\n"


@pytest.mark.parametrize(
    "other",
    [
        "\ng,x,y\n" + SECOND,
        ",,\nYearly figures,,\nk,u,v\n" + SECOND,
        "Yearly figures\nk,u,v\n" + SECOND,
        "\nk,2019,2020\n" + SECOND,
        "\nYearly figures\n" + SECOND,
        "\n2020\n" + SECOND,
        "\nk,u\nq,1\nr,3\n",
        "\nk,u,v,w\nq,1,2,7\nr,3,4,7\n",
        "\n,u,v\n" + SECOND,
        "Table 2: winter,,\n" + SECOND,
        "\n\n# second run\n" + SECOND,
        "\nq,1,2,7,7\nr,3,4,7,8\n",
    ],
)
def test_a_second_table_is_never_joined_and_its_skip_reads_it(other):
    frame, result = loaded(BODY + other)
    assert list(frame.y) == [2.5, 3.1, 4.9, 8.2, 9.7]
    (warning,) = (note.text for note in result.notes if note.level == "warning")
    second = loaded(None, re.search(r"`(skip .*?)`", warning)[1])[0]
    assert second.iloc[:, :2].to_numpy().tolist() == [["q", 1], ["r", 3]]


def test_a_second_table_of_words_shows_by_its_header():
    rows = "a,low\nb,high\na,high\nb,low\n" * 3
    assert len(loaded(f"g,level\n{rows}\ncode,meaning\na,apple\n")[0]) == 12
    assert len(loaded(f"g,level\n{rows}\n{rows}")[0]) == 24


def test_a_row_that_is_only_called_a_summary_is_kept_with_a_warning():
    frame, result = loaded(BODY + "Median north,2,3.1\nMedian south,7,8.2\n")
    assert len(frame) == 7
    assert '"Median north" is kept' in said(result)


def test_the_first_table_is_read_though_the_second_is_larger():
    larger = "".join(f"q{i},1,2,3,4,{i},6\n" for i in range(20))
    assert list(loaded(f"{BODY}\nk,a,b,c,d,e,f\n{larger}")[0].g) == list("abcde")


def test_a_block_that_leaves_a_full_column_empty_is_another_table():
    assert len(loaded(BODY + ",,\n,4,4.5\n,2,3\n")[0]) == 5
    assert len(loaded(None, "through 9")[0]) == 7


@pytest.mark.parametrize(
    "more", ["\nf,3,1\ng,5,2\n", "\nf,,1\ng,5,2\n", "\nf,NA,1\ng,NA,2\n", "#f,3,1\n#g,,\n"]
)
def test_blank_rows_and_odd_labels_do_not_end_a_table(more):
    assert len(loaded(BODY + more)[0]) == 7


@pytest.mark.parametrize(
    "last_row", ["Max,9,9.7", "Min,1,2.5", "Zimbabwe,,", "Saint Vincent and the Grenadines,,"]
)
def test_a_last_row_that_could_be_data_is_kept(last_row):
    assert len(loaded(BODY + last_row)[0]) == 6


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("Rate,0.2\nTax,0.1\nFee,3\n\n" + BODY, "lines 1 to 3"),
        ("lat,lon,height,zone\n52.5,13.4,38,GMT\n\n" + BODY, "lines 1 and 2"),
        (BODY.replace("c,4", "# checked, twice, by, Ann\nc,4"), "line 4"),
        ("g,x,y\nGroup,Body mass,Wing\n,kg,mm" + BODY[5:], "lines 2 and 3"),
        ("g,x,y\nunit,mm,mm" + BODY[5:], "line 2"),
        ("g,x,y\nUnits,metres,grams" + BODY[5:], "line 2"),
        ("g,x,y\nGroup,Age in years,Hours of sleep" + BODY[5:], "line 2"),
        ("g,x,y\n(1),(2),(3)" + BODY[5:], "line 2"),
        ("g,x,y\nA,1,2\n,kg,mm" + BODY[5:], "lines 2 and 3"),
        ("g,x,y\nAverage,4.6,5.68" + BODY[5:], "line 2"),
        (BODY.replace("c,4", "# checked, twice, by Ann\nc,4"), "line 4"),
        ("".join(f"key {n},{n}.5\n" for n in range(9)) + "\n" + BODY, "lines 1 to 9"),
        ("g,x,y\n,mass,length" + BODY[5:], "line 2"),
        (BODY + "Figures are provisional.,,\n", "line 7"),
        (BODY + "All figures are provisional, and may, in time, be revised.\n", "line 7"),
        (BODY + "Source: the office, 2020\n* rounded\n", "lines 7 and 8"),
        (BODY + "\nMedian,4,4.9\nQ1,2,3.1\n", "lines 8 and 9"),
        ("Monthly rain data\n" + BODY.replace(",", "  "), "line 1"),
        (BODY.replace(",", "  ").replace("a ", "---  ---  ---\na "), "line 2"),
    ],
)
def test_lines_around_a_table_are_left_out_by_number(content, lines):
    frame, result = loaded(content)
    assert frame.to_dict("list") == loaded(BODY)[0].to_dict("list")
    assert f"Left out {lines} " in said(result)


@pytest.mark.parametrize(
    "content",
    [
        "x,y,,u,v\n1,2,,5,6\n3,4,,7,8\n5,7,,,\n",
        "x,y,,x,y\n1,2,,5,6\n3,4,,7,8\n5,7,,1,1\n",
        "x,y,,u,v\n1,2,,5,6\n3,4,,7,8\n5,7,,1,1\n,,,2,2\n",
        "Prices,,,rate,0.2\nx,y,,tax,0.1\n1,2,,,\n3,4,,,\n5,7,,,\n",
        "x,y,,see the note\n1,2,,\n3,4,,\n5,7,,\n",
        "x,y\n1,2\n3,4,,mean,3\n5,7,,sd,2\n",
        "code,rate,,x,y\nA,0.2,,1,2\n,,,3,4\n,,,5,7\n",
        ",,,x,y\nrate,0.2,,1,2\ntax,0.1,,3,4\n,,,5,7\n",
        "Read me,,x,y,,tax,0.1\n,,1,2,,,\n,,3,4,,,\n,,5,7,,,\n",
        "x y\n1 2\n3 4\n5 7 Provisional\n",
    ],
)
def test_what_stands_beside_a_table_is_left_out_with_a_warning(content):
    frame, result = loaded(content)
    assert frame.to_dict("list") == {"x": [1, 3, 5], "y": [2, 4, 7]}
    assert "warning" in [note.level for note in result.notes]


@pytest.mark.parametrize(
    "first", ["1,?,a,0.4", "1,n.a.,a,*", "?,?,a,?", "1,unknown,a,0.4", "1,,a,0.4"]
)
def test_a_first_row_with_a_gap_is_no_header(first):
    assert len(loaded(f"# By hand\n#\n{first}\n2,151,b,0.1\n3,158,b,0.2\n")[0]) == 3


@pytest.mark.parametrize(
    "header", ["g,400,402,404", "g,1/22/20,1/23/20,1/24/20", "#,a,b,c", "g,paid,pending,refused"]
)
def test_a_header_need_not_be_words(header):
    assert list(loaded(f"{header}\na,.1,.5,.2\nb,.3,.1,.4\n")[0]) == header.split(",")


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
def test_the_clauses_say_where_the_table_is(name):
    frame = pd.DataFrame({"a": [1, 2, 3, 9], "b": [4, 5, 7, 9]})
    (frame.to_csv if "csv" in name else frame.to_excel)(name, index=False)
    read, result = loaded(None, "skip 1 header none through 4", name)
    assert read.to_dict("list") == {"column_1": [1, 2, 3], "column_2": [4, 5, 7]}
    assert not result.notes
    assert len(loaded(None, "header none", name)[0]) == 5


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_a_clean_table_keeps_its_header_and_every_row(seed):
    chance = random.Random(seed)
    makers = [
        lambda: chance.randint(0, 9000),
        lambda: round(chance.gauss(0, 50), 2),
        lambda: chance.choice([1990, 2005, 2019, 2020]),
        lambda: chance.choice(["red", "dark blue", "m", "None", "in town", "very good indeed"]),
        lambda: chance.choice(["12", "7", "A4", "PC 17", "x"]),
        lambda: f"2024-0{chance.randint(1, 9)}-1{chance.randint(0, 9)}",
    ]
    names = ["id", "Body mass (g)", "year", "How old are you?", "x.1", "n", "Name of the town"]
    for _ in range(60):
        kinds, gaps = chance.choices(makers, k=chance.randint(2, 7)), chance.choice([0, 0.1, 0.4])
        rows = [
            [
                make() if not place or chance.random() > gaps else ""
                for place, make in enumerate(kinds)
            ]
            for _ in range(chance.choice([3, 8, 40]))
        ]
        frame = pd.DataFrame(rows, columns=chance.sample(names, len(kinds)))
        content = frame.to_csv(index=False, sep=chance.choice(",;\t"))
        read = loaded(content)[0]
        assert (list(read), len(read)) == (list(frame), len(frame)), content


@pytest.mark.parametrize(("block", "rows"), [("7,\n8,\n", 900), ("7,NA\n8,NA\n", 902)])
def test_far_down_a_file_an_empty_cell_still_differs_from_na(block, rows):
    body = "".join(f"{i},{i % 7}.5\n" for i in range(900))
    assert len(loaded(f"x,y\n{body}\n{block}")[0]) == rows


def warnings_of(content, clauses=""):
    Path("d.txt").write_text(content)
    notes = last(f"load d.txt {clauses}").notes
    return " ".join(note.text for note in notes if note.level == "warning")


def test_a_short_header_over_figures_says_what_it_named():
    rows = "".join(f"{1935 + i}\t{127 + i * i}\t{23 - i}\n" for i in range(6))
    assert "`year` starts with 127" in warnings_of("year\tpop births\n" + rows)


def test_a_first_row_of_words_that_recur_is_data():
    frame = loaded("low,no,left\nhigh,yes,right\nlow,yes,left\nhigh,no,right\nlow,no,right\n")[0]
    assert (frame.shape, frame.column_1[0]) == ((5, 3), "low")


def test_a_title_with_commas_does_not_head_one_column():
    assert loaded("Births in Vienna, 1908, by month\n.47\n.48\n.46\n.49\n")[0].shape == (4, 1)


@pytest.mark.parametrize("row", ["19{0}7 10{0},827 59,35{0}\n", "{0} \t{0}.5 2\n"])
def test_a_header_parted_by_spaces_outweighs_other_marks(row):
    frame = loaded("a b c\n" + "".join(map(row.format, [3, 1, 4, 2, 9, 6, 5] * 3)))[0]
    assert frame.shape == (21, 3)


def test_skipping_to_a_row_of_measurements_warns():
    assert "header none" in warnings_of("Data:\n10.07 77.6\n14.73 114.9\n17.94 141.1\n", "skip 1")


def test_a_subtotal_that_does_not_add_up_is_not_kept_in_silence():
    rows = "a,1,2\nb,3,5\nc,2,1\nSubtotal,6,8\nd,4,4\ne,1,7\nSubtotal,9,3\nf,2,2\n"
    assert '"Subtotal" is kept' in warnings_of("g,x,y\n" + rows)


def test_row_names_can_become_a_column_that_new_files_have_too():
    Path("d.csv").write_text(",y\n1990,1\n1992,2.5\n1993,2\n1997,5\n")
    assert "rename rownames" in failure("load d.csv; fit y ~ rownames")
    found = last("load d.csv; rename rownames to year; fit y ~ year; evaluate on d.csv")
    assert found.tables["metrics"].n[0] == 4


WORDS = "name,town,job\nAnn,Leeds,cook\nBob,York,nurse\nCy,Leeds,cook\nDi,Hull,clerk\n"


@pytest.mark.parametrize("other", ["code,meaning,unit\na,apple,kg\nb,bean,g\n", BODY])
def test_a_table_of_words_is_read_and_not_the_one_below_it(other):
    frame, result = loaded(f"{WORDS}\n{other}")
    assert list(frame.name) == ["Ann", "Bob", "Cy", "Di"]
    assert "`skip 6`" in said(result)


def test_pairs_of_words_above_a_table_may_be_the_table():
    pairs = "name,town\nAnn,Leeds\nBob,York\nCy,Leeds\n"
    assert "`through 4`" in warnings_of(f"{pairs}\n{BODY}")
    assert list(last("load d.txt through 4; head").tables["rows"].town) == [
        "Leeds",
        "York",
        "Leeds",
    ]


def test_a_box_of_one_row_does_not_beat_a_table_with_a_poorer_header():
    frame = loaded("Land,x,y\n,kg,mm\nz,3,1.5\n\n,x,y\n,kg,mm" + BODY[5:])[0]
    assert list(frame.x) == [1, 2, 4, 7, 9]


def test_a_box_may_stand_right_on_top_of_the_header():
    frame = loaded("site,lat,lon,zone\nLeeds,53.8,-1.5,0\ng,x,y,z\na,1,2,3\nb,4,5,7\n")[0]
    assert frame.to_dict("list") == {"g": ["a", "b"], "x": [1, 4], "y": [2, 5], "z": [3, 7]}


def test_a_long_preamble_with_tables_of_its_own_is_not_passed_in_silence():
    preamble = "Certified values\n\nname estimate error\nB0 0.5 0.1\nB1 1.5 0.2\n\n"
    assert "`skip 6`" in warnings_of(preamble + "y x\n1.5 2\n2.5 3\n4.5 7\n")


def test_a_footer_of_scattered_words():
    frame, result = loaded(BODY + "f,3,1\nSome,,\nalso like,,\n,to write,\n,down,here\n")
    assert list(frame.g) == list("abcdef")
    assert "Left out lines 8 to 11 (notes" in said(result)


def test_a_second_header_row_may_hold_digits():
    frame = loaded('g,x,y\n,,"Rate per 100,000"' + BODY[5:])[0]
    assert list(frame.y) == [2.5, 3.1, 4.9, 8.2, 9.7]


def test_the_note_on_a_total_names_its_label():
    assert '(totals: "Total")' in said(loaded("n,g,x\n1,a,4\n2,b,3\n3,c,9\n4,Total,16\n")[1])


def test_a_person_called_max_above_the_total():
    frame = loaded("name,score\nAnn,7\nBob,10\nCy,8\nMax,10\nTotal,35\n")[0]
    assert list(frame.name) == ["Ann", "Bob", "Cy", "Max"]


@pytest.mark.parametrize(
    "content",
    [
        "colour,n\n#ff0000,1\n#00ff00,4\n#abcdef,2\n",
        "name rent area\nAnn 1950 1820\nBob 700 610\nCy 900 750\n",
        "name,rent\n\nAnn,1950\nBob,700\nCy,2010\nDi,1890\nEd,650\n",
        ",x,y\nAnn,sick,sick\nBob,1,2\nCy,4,3\n",
        ",g,h\n0,a,b\n1,c,d\n2,a,d\n",
        "a\\E(,y\nAnn,1\nBob,2\n",
    ],
)
def test_a_first_row_that_is_a_little_odd_is_data(content):
    assert len(loaded(content)[0]) == len(content.split("\n", 1)[1].strip().splitlines())


def test_rows_of_figures_alone_are_not_taken_for_nameless_totals():
    rows = "1,2059\n1,1948\n2,1741\n1,2230\n5,1686\n4,1705\n3,2076\n"
    assert len(loaded(f"x,y\n{rows}\nu,v\n1,2\n3,4\n")[0]) == 7


def test_a_year_among_the_first_rows_is_no_header():
    assert len(loaded("a,3323\nb,1990\nc,793\nd,5928\ne,4778\n")[0]) == 5


def test_one_year_over_the_only_figures_may_be_data():
    assert "`header none`" in warnings_of("Ann,1938\nBob,53\nCy,5530\n")


def test_a_table_in_a_markdown_fence():
    assert loaded(f"```csv\n{BODY}```\n")[0].equals(loaded(BODY)[0])


def test_a_row_with_only_a_label_does_not_hide_the_first_of_a_file_with_no_header():
    assert list(loaded("a,7.5\nb,\nc,6.5\nd,7.25\ne,6.8\n")[0].column_1) == list("abcde")


def test_a_company_called_total_among_smaller_ones():
    rows = "Cairn,2,1\nTullow,3,2\nTotal,260,100\nBP,240,70\nShell,380,90\nEni,130,30\n"
    assert len(loaded(f"firm,sales,staff\n{rows}")[0]) == 6


def test_codes_among_numbers_are_values_and_not_notes():
    assert len(loaded("code,y\nPC 17,\n7,1.5\n12,2\nA4,\nx,3\n7,\nPC 17,\n")[0]) == 7
