"""A model gives from its file what it gave before, and a faulty file is refused."""

import copy
import json
import pickle
import random
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROUNDS, failure, last, said

import modeldsl
from modeldsl.binding.scripts import check_script
from modeldsl.export.stored.files import checksum
from modeldsl.frontends.prompt.suggestions import suggestions
from modeldsl.render.terminal import as_text

SAMPLES = Path(__file__).parent / "samples"
KINDS = {
    "linear": "fit log(y) ~ poly(x, 2) + g * scale(z)",
    "curves": "fit y ~ spline(x, 3) + bspline(z, 0) + day + x^2 + I(x > 5 or z is missing)",
    "steps": """rename z to depth
        fill missing gappy with median
        fill missing g with mode
        let x = log(x)
        let late = (day - min(day)) + x / mean(x)
        let titled = if(contains(who, "Dr") and not g in ("a", "b"), "yes", "no")
        factor site rare 11
        factor g levels c, b, a ordered
        fit y ~ x + depth + gappy + late + titled + site + g + I(g > "b")""",
    "aliased": "let twice = 2 * x\nfit y ~ 0 + g + x + twice",
    "weighted": "fit y ~ x + g weights w robust",
    "clustered": "fit y ~ x cluster site where z > -1",
    "log_link": "fit y ~ x link log",
    "logistic": "fit yes ~ x + g",
    "separated": "fit I(x > 5) ~ x",
    "trials": "fit share ~ x family binomial link probit weights w",
    "quasibinomial": "fit share ~ x family quasibinomial",
    "poisson": "fit visits ~ x + offset(log(w)) family poisson",
    "quasipoisson": "fit visits ~ x family quasipoisson",
    "negbin": "fit visits ~ x family negbin",
    "gamma": "fit y ~ x family gamma link inverse",
    "multinomial": "fit g ~ x + z",
    "ordinal": "factor g levels c, b, a ordered\nfit g ~ x + z",
    "cox": 'fit survival(y, yes == "y") ~ x + g',
    "stepwise": "step backward y ~ x + z + g + w",
    "subsets": "subsets yes ~ x + z + g by bic",
    "lasso": "lasso y ~ x + z + g + w lambda 1se",
    "ridge": "ridge yes ~ x + z + g",
    "pls": "pls y ~ x + z + w components 2",
    "average": "average y ~ x + z + g",
    "logistic_average": "average yes ~ x + z + g",
}
TYPED = "x = (2, 30), z = 0, w = 3, g = b, site = zz, who = Dr, day = 2024-03-01, gappy = 1"
SHRUNK = ("lasso", "ridge", "pls")


def simulated(n, seed):
    draw = np.random.default_rng(seed)
    x, w = draw.uniform(1, 9, n), draw.integers(2, 9, n)
    columns = {
        "x": x,
        "z": draw.normal(size=n),
        "w": w,
        "g": draw.choice(list("abc"), n),
        "site": draw.choice(list("pqrstuvw"), n),
        "who": [f"{'Dr' if k % 3 else 'Mx'} Person{seed}{k}" for k in range(n)],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(300, size=n), "D"),
        "gappy": np.where(np.arange(n) % 9, draw.normal(size=n), np.nan),
        "y": np.exp(0.2 * x + draw.normal(0, 0.3, n)),
        "yes": np.where(draw.random(n) < x / 10, "y", "n"),
        "share": draw.binomial(w, x / 10) / w,
        "visits": draw.negative_binomial(1, 1 / (1 + x)),
    }
    return pd.DataFrame(columns)


TRAIN, NEW = simulated(90, 1), simulated(30, 2)


def saved(kind):
    session = modeldsl.Session({"new": NEW, "train": TRAIN})
    session.run(f"{KINDS[kind]} as m\nsave to m.model replace")
    return session


def uses(kind):
    interval = "" if kind in SHRUNK else "level 90%"
    return [
        "summary m level 80%",
        "explain m",
        f"predict m on new {interval}",
        f"predict m at {TYPED}",
        "predict m on new unseen commonest" + " time 3" * (kind == "cox"),
        "evaluate m on new",
        "compare m on new",
    ]


def scored_by_export(session):
    session.run("save m to scorer.py replace")
    return str(runpy.run_path("scorer.py")["predict"](NEW).to_numpy().tolist())


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_gives_what_it_gave_before(kind):
    before, after = saved(kind), modeldsl.Session({"new": NEW})
    after.run("load m.model")
    for statement in uses(kind):
        (old,), (new,) = before.run(statement), after.run(statement)
        assert list(old.tables) == list(new.tables)
        for name, table in old.tables.items():
            pd.testing.assert_frame_equal(new.tables[name], table, check_exact=True)
        for result in (old, new):  # the file cannot tell a rare level from an unseen one
            result.notes = [note for note in result.notes if "read as Other" not in note.text]
        assert as_text(new) == as_text(old)
    assert scored_by_export(after) == scored_by_export(before)
    after.run("summary; plot to m.svg; save to again.model")
    assert json.loads(Path("again.model").read_bytes()) == json.loads(Path("m.model").read_bytes())
    for session in (before, after):
        assert pickle.loads(pickle.dumps(session.workspace.any_model())).name == "m"


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_still_open(kind):
    """The samples are never written again. Each is beside what it predicted when it was saved."""
    script = f'load "{SAMPLES / kind}.model" as m\n' + "\n".join(uses(kind)[:3])
    found = last(script, new=pd.read_csv(SAMPLES / "simulated.csv", parse_dates=["day"]))
    for name, values in json.loads((SAMPLES / "predictions.json").read_text())[kind].items():
        assert list(found.tables["predictions"][name]) == pytest.approx(values, 1e-8, nan_ok=True)


def test_a_loaded_model_allows_for_the_share_that_training_pooled():
    saved("steps")

    def levels(new):
        notes = last("load m.model; predict on new", new=new).notes
        return [note.level for note in notes if "read as Other" in note.text]

    assert levels(NEW) == ["note"]
    assert levels(NEW.assign(site="zz")) == ["warning"]


def test_the_file_holds_no_rows_and_no_names_that_it_does_not_use():
    saved("steps")
    assert "Person" not in Path("m.model").read_text()
    script = "split test 20%\nfit y ~ x + g\nsave to m.model replace"
    last(script, d=simulated(20_000, 3))
    assert Path("m.model").stat().st_size < 8000
    assert "only one row" in said(last("fit y ~ who\nsave to who.model", d=NEW))


def test_it_has_just_the_statements_that_made_it():
    script = """param most = 4
        load example noise
        load example tips
        filter party < $most
        describe
        fit tip ~ meal as other
        let x = 1
        undo
        step backward tip ~ bill + party as s
        fit s + meal as t
        let later = bill
        save t to t.model"""
    lines = [line.strip() for line in script.splitlines()]
    last(script)
    assert json.loads(Path("t.model").read_text())["statements"] == [
        lines[n] for n in (0, 2, 3, 8, 9)
    ]


def test_a_loaded_model_knows_its_training_file():
    TRAIN.to_csv("d.csv", index=False)
    start = "load d.csv\nsplit test 30%\n"
    last(start + "fit y ~ x\nsave to m.model")
    assert "flatters" in said(last("load m.model\nevaluate on d.csv"))
    assert not said(last(start + "load m.model\nevaluate on test"))


def test_loaded_models_compare_with_others():
    fits = "fit log(y) ~ x as a\nsave to a.model\nfit y ~ x + z as b\n"
    before = last(fits + "compare a, b on new", new=NEW, train=TRAIN)
    script = "load a.model\nfit y ~ x + z as b\ncompare a, b on new"
    assert as_text(last(script, new=NEW, train=TRAIN)) == as_text(before)
    table = last(script, new=NEW, train=TRAIN.head(50)).tables["comparison"]
    assert table.aic.isna().all()
    assert table.test_rmse[0] == before.tables["comparison"].test_rmse[0]
    assert "different rows" in failure(script.removesuffix(" on new"), train=NEW)


@pytest.mark.parametrize(
    "statement",
    ["residuals", "diagnose m", "crossvalidate", "anova", "evaluate", "compare folds 5"],
)
def test_what_needs_the_rows_says_so(statement):
    saved("linear")
    script = f"load m.model\n{statement}"
    assert "needs the training rows, and m was loaded" in failure(script)
    assert "needs the training rows" in check_script(script)[0].message


def test_it_is_listed_used_completed_and_exported():
    saved("linear").run("save to before.sql")
    session = modeldsl.Session()
    script = "load m.model as kept\nuse kept\nsave kept to after.sql\nlist"
    assert not check_script(script)
    assert list(session.run(script)[-1].tables["models"].name) == ["kept"]
    assert "kept" in [each.text for each in suggestions("predict k", session.workspace)]
    assert "b" in [each.text for each in suggestions("predict at g = ", session.workspace)]
    before, after = (Path(f"{name}.sql").read_text() for name in ("before", "after"))
    assert after[after.index("SELECT") :] == before[before.index("SELECT") :]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "x,y\n1,2\n", "not a modeldsl model"),
        (lambda text: "[" * 100_000, "not a modeldsl model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: text.replace('"df": 82', '"df": 83'), "changed since it was saved"),
        (lambda text: text.replace('"shift": [', '"shift": [1, '), "`estimates.shift` should be"),
        (lambda text: text.replace('"scale"', '"eval"'), "no function called `eval`"),
    ],
)
def test_a_faulty_file_is_refused(change, message):
    Path("m.model").write_text(change((SAMPLES / "linear.model").read_text("utf-8")), "utf-8")
    assert message in failure("load m.model")


def test_the_layout_of_the_json_does_not_matter():
    entries = json.loads((SAMPLES / "steps.model").read_bytes())
    Path("m.model").write_text(json.dumps(entries, indent=2, sort_keys=True))
    assert last("load m.model").tables["model"].n[0] == len(TRAIN)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))[:2]
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_under_a_new_checksum_is_no_internal_error(kind):
    whole, draw = json.loads((SAMPLES / f"{kind}.model").read_bytes()), random.Random(kind)
    for _ in range(8 * ROUNDS):
        entries = copy.deepcopy(whole)
        parent, key = draw.choice(list(places(entries)))
        old = parent[key]
        others = [None, "text", "nan", -1, 0, 1e300, True, False, [], {}, [old]]
        parent[key] = draw.choice([old[1:], old * 2] if isinstance(old, list) else others)
        if draw.random() < 0.1:
            del parent[key]
        Path("m.model").write_text(json.dumps(entries | {"checksum": checksum(entries)}))
        session = modeldsl.Session({"new": NEW})
        for statement in ["load m.model", *uses(kind)]:
            try:
                as_text(session.run(statement)[0])
            except modeldsl.ScriptError as error:
                assert type(error).__name__ != "InternalError", (statement, key, old, parent)
