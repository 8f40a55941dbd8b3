"""Each scorer is run, and held to `predict`. R and PostgreSQL take part where they are at hand."""

import io
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import modeldsl
from modeldsl.export.scorers import scorer_source
from modeldsl.expressions.functions import FUNCTIONS, TERM_FUNCTIONS

ODD = ["it's", 'say "hi"', "two\nlines", "a -- b /* c", "# x \\", "{0} %s", "'); DROP TABLE data;"]
ODD_NAME = 'it\'s "a" -- /* #\\ {0}'


def simulated(rows, seed, is_new=False):
    random = np.random.default_rng(seed)
    reach = 2.5 if is_new else 1  # past the knots

    def levels(*usual, new):
        return random.choice([*usual, *([new] if is_new else [])], rows).astype(object)

    frame = pd.DataFrame(
        {
            "x": (reach * random.normal(size=rows)).round(2),
            "z": random.uniform(0.2, 4 * reach, rows).round(3),
            "n": random.integers(1, 5 + is_new, rows).astype(float),
            "g": levels("a", "b", "c", new="d"),
            "h": levels("lo", "mid", "hi", new="top"),
            "town": levels(*["Évry", "Oslo", "ΒΟΛΟΣ"] * 9, "Bath", "Cork", new="ÉVRY"),
            "flag": random.random(rows) < 0.5,
            "day": pd.Timestamp("2023-11-01")
            + pd.to_timedelta(random.integers(0, 200 * reach, rows), "D"),
            "when": pd.Timestamp("1969-06-01")
            + pd.to_timedelta(random.integers(0, 10**9, rows), "s"),
            "stamp": 1.7e12 + random.integers(0, 200, rows),
            ODD_NAME: levels(*ODD, new="new'"),
        }
    )
    if not is_new:
        frame.loc[(frame.g == "c") & (frame.h == "hi"), "h"] = "lo"
        signal = 0.4 * frame.x + 0.2 * frame.z + 0.3 * (frame.g == "b")
        noisy = signal + random.logistic(size=rows)
        frame["y"] = 5 + signal + (frame.stamp - 1.7e12) / 200 + random.normal(0, 0.5, rows)
        frame["won"] = np.where(noisy > 0.5, "yes", "no")
        frame["count"] = random.negative_binomial(2, 2 / (2 + np.exp(signal)))
        frame["grade"] = pd.cut(noisy, [-99, -1, 0.5, 2, 99], labels=ODD[:4]).astype(str)
    for name in ("x", "z", "n", "g", "h", "town", "day"):
        frame[name] = frame[name].mask(random.random(rows) < (0.06 if is_new else 0.02))
    return frame


TRAINING, NEW = simulated(400, 1), simulated(150, 2, is_new=True)


def in_sqlite(source, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        return added(pd.read_sql(source, database), frame)


def in_duckdb(source, frame):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("data", frame.assign(place=range(len(frame))))
        return added(database.execute(source).df().sort_values("place"), frame, 1)


def in_postgresql(source, frame):
    """MODELDSL_TEST_POSTGRES is the address of a database to make a temporary table in."""
    types = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}
    columns = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), types.get(cells.dtype.kind, "text"))
        for name, cells in frame.items()
    )
    frame.to_csv("new.csv", index=False, header=False)
    script = f"CREATE TEMP TABLE data ({columns});\n\\copy data FROM new.csv CSV\n{source}"
    command = ["psql", "-qX", "--csv", "-vON_ERROR_STOP=1", os.environ["MODELDSL_TEST_POSTGRES"]]
    return added(pd.read_csv(io.StringIO(output_of(command, script))), frame)


def added(table, frame, spare=0):
    assert list(table)[: frame.shape[1]] == list(frame)
    return table.iloc[:, frame.shape[1] + spare :]


def in_python(source, frame):
    module = {}
    exec(compile(source.encode(), "scorer.py", "exec"), module)
    table = pd.DataFrame(module["predict"](frame))
    assert table.index.equals(frame.index)
    if "original=False" in source:
        table["original"] = module["predict"](frame, original=True)
    return table


def in_r(source, frame):
    Path("scorer.R").write_text(source, "utf-8")
    frame.to_csv("new.csv", index=False)
    script = """source("scorer.R", encoding = "UTF-8")
        data <- read.csv("new.csv", encoding = "UTF-8")
        table <- predict_model(data)
        if (!is.data.frame(table)) table <- data.frame(prediction = table)
        if (length(formals(predict_model)) > 1) table$original <- predict_model(data, TRUE)
        write.csv(table, row.names = FALSE)"""
    return pd.read_csv(io.StringIO(output_of(["Rscript", "-"], script)))


def output_of(command, script):
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, input=script, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


RUNNERS = [(".sql", in_sqlite), (".sql", in_duckdb), (".py", in_python)]
if os.environ.get("MODELDSL_TEST_R") and shutil.which("Rscript"):
    RUNNERS.append((".r", in_r))
if os.environ.get("MODELDSL_TEST_POSTGRES"):
    RUNNERS.append((".sql", in_postgresql))


def fitted(script, training=TRAINING):
    session = modeldsl.Session({"training": training})
    session.run(script)
    return session


def source_of(session, suffix, origin=""):
    return scorer_source(session.workspace.model(None).predictor, suffix, origin)


def predictions(session, new):
    session.add("new", new, current=False)
    table = session.run("predict on new")[-1].tables["predictions"]
    return table[[c for c in table if c in ("prediction", "original") or c.startswith("p[")]]


def assert_scores(session, new, expected, runners=RUNNERS, origin=""):
    for suffix, run in runners:
        found = run(source_of(session, suffix, origin), new)
        assert list(found) == list(expected), run.__name__
        for name, column in expected.items():
            if column.dtype.kind == "f":
                numbers = found[name].to_numpy(float, na_value=np.nan)
                np.testing.assert_allclose(numbers, column, 1e-9, 1e-12, err_msg=run.__name__)
            else:
                texts = [list(each.astype(object).fillna("")) for each in (found[name], column)]
                assert texts[0] == texts[1], run.__name__


TERMS = [
    "1",
    "x + z + g",
    "0 + x:g",
    "g * h + x:g:h",
    "x * z + x^2 + z^3",
    "flag + factor(n) + factor(n):g",
    f"`{ODD_NAME}` * x",
    "poly(x, 3) + poly(z, 8)",
    "spline(x, 4) + spline(n, 3) + spline(day, 2)",
    "bspline(x, -1, 0.5) * g",
    "poly(x, 2):spline(z, 3):flag",
    "stamp + x",
    "log(z) + log2(z + 1) + log10(z + 2) + log1p(n) + exp(x) + sqrt(z) + abs(x)",
    "I(log1p(z / 1e9) * 1e9) + round(x, 1) + round(z * 50, -1) + round(n / 2)",
    "center(x) + scale(z) + I(n / mean(n) - sd(x) * quantile(z, 0.3) + cor(x, z) / count())",
    "I(z^x) + I(2^x) + I(z^-1) + I(z^0.5) + I((-z)^n) + I(- -x - (z - n) / (z * 2) - -3)",
    "cut(x, -1, 0, median(z)) + offset(log(z)) + offset(n)",
    '(x > 0) + (0.5 >= z) + (n != 2) + (g == "a") + ("lo" != h) + (flag == true) + (x < z)',
    '(g in ("a", "d")) + (n not in (1, 2)) + (not flag) + (n in (3, round(z)))',
    '(x > 0 and g == "a") + (z > 2 or n == 1 or not (x < 1 and flag))',
    "(x is missing) + (g is not missing) + if(z is missing, 0, z) + if(x > 0, log(x), 0)",
    'if(x > 0, g, if(z > 1, "far", h)) + number(flag) + I((x > 1) * z)',
    'lower(town) + contains(h, "i") + (g == lower(g)):x',
    "day + when + year(when) + factor(month(when)) + weekday(day) + weekday(when)",
    'I(day - when) + (day > "2024-01-15") + I(max(day) - day) + number(when) + year(day)',
    "x + I(2 * x) + g + (g == 'b')",
]
SCRIPTS = [
    *(f"fit y ~ {terms}" for terms in TERMS),
    "rename x to w\nlet w = w - mean(w)\nlet v = w * z\nlet z = log(z)\nfit y ~ v + w + z",
    'fill missing x, z with median\nfill missing g with mode\nfill missing h with "none"\n'
    "fill missing day with mode\nfit y ~ x + log(z) + g + h + day",
    "factor town rare 30\nfactor n rare 95\nfit y ~ town + n",
    'factor n\nfill missing n with "none"\nfit y ~ n',
    "factor n\nfill missing n with 2\nlet m = number(n)\nfit y ~ m + (n == 3)",
    "factor h levels lo, mid, hi ordered\nfactor n ordered\nfit y ~ h * x + n",
    'factor h levels lo, mid, hi ordered\nfit y ~ (h > "lo") + (h <= "mid"):x',
    'let big = x > 0\nlet kind = if(big, "it\'s", g)\nlet one = 1\nfit y ~ big + kind + I(one * z)',
    "let late = if(x > 0, day, when)\nfit y ~ month(late) + factor(n > 2)",
    "factor n ordered\nfill missing n with 2\nlet v = n > 2\nlet w = n < 2\nfit y ~ v + w",
    "factor n levels 3\nfactor n ordered\nlet v = n > 1\nfit y ~ v",
    'fit y ~ (if(x > 0, factor(n), true) in (2, "true"))',
    "let noise = normal(0, 1)\nlet z = uniform(1, 2)\nfit y ~ log(z)",
    *(f"fit {f}(y) ~ x + g" for f in ("log", "log2", "log10", "log1p", "sqrt")),
    "let y = log(y)\nfit y ~ x",
    *(f"fit won ~ x + g link {link}" for link in ("logit", "probit", "cloglog")),
    *(f"fit won ~ flag link {link}" for link in ("log", "identity")),
    "fit won ~ x family quasibinomial",
    *(f"fit count ~ x + offset(log(z)) family {f}" for f in ("poisson", "quasipoisson", "negbin")),
    *(f"fit y ~ x family {f} link {k}" for f in ("gamma", "gaussian") for k in ("log", "inverse")),
    "fit grade ~ x + g",
    "fit grade ~ 1",
    "fit won ~ x family multinomial",
    *(f"fit grade ~ x + g family ordinal link {k}" for k in ("logit", "probit", "cloglog")),
    'fit survival(y, won == "yes") ~ x + g',
    "fit y ~ x + g weights z",
    "step forward y ~ x + z + n + g * h by bic",
    "lasso y ~ x + z + n + g + h + flag lambda 0.05",
    "ridge won ~ x + g * h lambda 0.1",
    "average y ~ x + z + g + n",
    "fill missing z with median\naverage won ~ x + log(z) + g + n",
    "average count ~ x + g + n + offset(log(z)) family poisson",
    "average grade ~ x + flag + n",
    "average grade ~ x + flag + n family ordinal",
    "pcr y ~ x + z + g components 2",
    "pls y ~ x + z + g components 2",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_scorer_agrees_with_predict(script):
    session = fitted(script)
    expected = predictions(session, NEW)
    assert expected["prediction"].notna().sum() > 30
    assert_scores(session, NEW, expected, origin=script)


@pytest.mark.parametrize(
    "script", ['fit y ~ (h > "lo")', 'fit y ~ ("hi" > h)', 'let v = h >= "mid"\nfit y ~ v']
)
def test_a_level_outside_the_order_gets_no_prediction(script):
    session = fitted(f"factor h levels lo, mid, hi ordered\n{script}")
    new = pd.DataFrame({"h": ["lo", "typo", "hi"]})
    expected = predictions(session, new)
    assert list(expected.prediction.isna()) == [False, True, False]
    assert_scores(session, new, expected)


@pytest.mark.parametrize(
    "script",
    [
        "fit y ~ log(z) + sqrt(z) + I(1 / z) + I(z^0.5) + I(z^x) + exp(z)",
        "let v = log(z)\nfill missing v with 0\nfit y ~ v",
        "fill missing z with median\nfit y ~ z + (x > 5 or 1 / z > 1)",
        "let v = if(x > 0, sqrt(z), 0)\nfit y ~ (v is missing) + x",
        "let v = z^x\nfill missing v with 0\nfit y ~ v",
    ],
)
def test_a_row_that_predict_refuses_gets_none(script):
    session = fitted(script)
    new = pd.DataFrame({"z": [2, 0, -1, np.nan, 800] * 3, "x": np.repeat([0.5, -1, 6], 5)})

    def alone(row):
        try:
            return predictions(session, new.iloc[[row]]).prediction[0]
        except modeldsl.ScriptError:
            return np.nan

    expected = pd.DataFrame({"prediction": map(alone, new.index)})
    assert 0 < expected.prediction.count() < len(new)
    assert_scores(session, new, expected)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_chances_far_into_the_tails(link):
    new = pd.DataFrame({"x": [*np.linspace(-60, 60, 241), -1e4, 1e4, 2000, -2000]})
    for response in ("won ~ x", "grade ~ x family ordinal", "grade ~ x")[: 2 + (link == "logit")]:
        session = fitted(f"fit {response} link {link}")
        assert_scores(session, new, predictions(session, new))


def test_every_day_has_its_year_month_and_weekday():
    days = [pd.date_range(f"{year}-12-25", periods=1500) for year in (1897, 1967, 1997, 2097)]
    new = pd.DataFrame({"when": np.concatenate(days) + np.timedelta64(86_399, "s")})
    session = fitted("fit y ~ year(when) + month(when) + weekday(when) + when")
    assert_scores(session, new, predictions(session, new))


def test_cells_are_read_as_load_reads_them():
    training = TRAINING.assign(code=TRAINING.n.map("{:02.0f}".format), x=TRAINING.x.fillna(-999))
    training.to_csv("training.csv", index=False)
    session = modeldsl.Session()
    session.run(
        "load training.csv missing -999, nan\nfactor code\nfill missing with mode\n"
        "fit y ~ x + code + g + flag + day"
    )
    new = pd.DataFrame(
        {
            "x": [-999, 1, 2, 3],
            "code": [1, 2, np.nan, 7],
            "g": [" a ", "", "nan", "b"],
            "flag": ["TRUE", "False", "true", "true"],
            "day": ["2024-01-02", "2024-01-02T10:30", "", "2024-02-29 23:59:59"],
        }
    )
    new.to_csv("file.csv", index=False)
    expected = session.run("predict on file.csv")[-1].tables["predictions"][["prediction"]]
    assert expected.prediction.count() == 3
    assert_scores(session, new, expected)


@pytest.mark.filterwarnings("ignore:No prediction where")
def test_text_that_is_no_number_or_date_is_not_filled_or_guessed_at():
    session = fitted("fill missing x, day with mode\nfit y ~ x + day")
    good = pd.DataFrame({"x": ["1.5", "NA", "", " n/a"], "day": ["2024-01-02", "NA", "", None]})
    bad = pd.DataFrame(
        {"x": ["1,250", "1", "1", "1"], "day": [None, "2024-13-01", "1/2/2024", "2023-02-29"]}
    )
    expected = predictions(session, good).reindex(range(8))
    loosely_typed = [pair for pair in RUNNERS if pair[1] not in (in_duckdb, in_postgresql)]
    assert_scores(session, pd.concat([good, bad], ignore_index=True), expected, loosely_typed)


@pytest.mark.parametrize("script", ["fit y ~ g:h + spline(x, 2) + day", "fit grade ~ lower(g)"])
def test_one_row_no_rows_and_an_empty_column(script):
    session = fitted(script)
    expected = predictions(session, NEW)
    for rows in (1, 0):
        assert_scores(session, NEW.head(rows), expected.head(rows))
    assert_scores(session, NEW.assign(g=np.nan), expected.mask(np.ones(expected.shape, bool)))


def test_names_and_the_origin_stay_text():
    names = ["data", "frame", "np", "x_1", "eta_1", "select", "größe", "日本", "1st", "stage1"]
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, len(names) + 1)), columns=["y", *names])
    origin = "coding: rot13\n'''\"\"\" */ \\\nstop()\rstop()\u2028stop()\0\x1a; DROP TABLE data;"
    session = fitted("fit y ~ .", frame)
    assert_scores(session, frame, predictions(session, frame), origin=origin)


def test_wide_models_and_deep_expressions():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(20, 330))).add_prefix("x").assign(y=range(20))
    nested = "".join(f"if(x0 < {k / 5 - 2:.1f}, abs(x{k}), " for k in range(16)) + "0" + ")" * 16
    chain = " + ".join(f"x{k}" for k in range(330))
    steps = "let x1 = sqrt(abs(x1) + x1^2)\n" * 30
    session = fitted(f"let a = {nested}\nlet b = {chain}\n{steps}ridge y ~ . lambda 1", frame)
    assert_scores(session, frame, predictions(session, frame))


@pytest.mark.parametrize(
    ("script", "suffix", "named"),
    [
        ("fit y ~ I(x + row())", ".py", "`row()`"),
        ('let v = number(if(x > 0, "1", if(z > 2, "$3", "2")))\nfit y ~ v', ".r", "`number(if("),
        ("average won ~ x + z + n + g + h + flag + day + when + stamp", ".py", "512 models"),
    ],
)
def test_what_cannot_be_exported_is_named(script, suffix, named):
    session = fitted(script)
    with pytest.raises(modeldsl.ScriptError, match="cannot be exported") as caught:
        source_of(session, suffix)
    assert named in str(caught.value)


def test_sql_refuses_names_that_differ_only_in_case():
    session = fitted("fit y ~ x + X", TRAINING.assign(X=TRAINING.z))
    with pytest.raises(modeldsl.ScriptError, match="`x` beside `X`"):
        source_of(session, ".sql")


def test_a_missing_column_is_an_error():
    session = fitted("fill missing x with 0\nfit y ~ x")
    for suffix, run in RUNNERS:
        with pytest.raises(Exception, match=r"column.*\bx\b"):
            run(source_of(session, suffix), NEW.drop(columns="x"))


def test_every_function_is_exported_or_refused_on_purpose():
    used = set(re.findall(r"(\w+)\(", " ".join(SCRIPTS)))
    per_row = {name for name, f in FUNCTIONS.items() if f.reads_rows and not f.is_random}
    assert {*per_row, *TERM_FUNCTIONS} - used == {"row"}


def test_numbers_among_words():
    cells = ["020", "-1.5", ".5", "7.", "none", "<5", "12", "3"]
    training = TRAINING.assign(dose=np.resize(cells, len(TRAINING)))
    session = fitted("let d = number(dose)\nfill missing d with 0\nfit y ~ d", training)
    new = pd.DataFrame({"dose": [*cells, "0.25", "unknown", "", "--", "$3", "1-2"], "x": 0})
    expected = predictions(session, new)
    expected.iloc[-2:] = np.nan  # they may be numbers, which a scorer cannot read
    assert_scores(session, new, expected)


@pytest.mark.parametrize("script", [s for s in SCRIPTS if "\n" in s or "spline" in s])
def test_a_loaded_model_exports_as_it_did(script):
    fitted(f"{script}\nsave to before.py\nsave to kept.model")
    modeldsl.run("load kept.model\nsave to after.py")
    before, after = (Path(name).read_text("utf-8") for name in ("before.py", "after.py"))
    pd.testing.assert_frame_equal(in_python(after, NEW), in_python(before, NEW))
