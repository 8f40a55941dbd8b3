"""Tiny scripts, with what each line should give written on the line.

fit y ~ x    # model.n = 40 | coefficients.term = (Intercept), x | warns gaps | says hello
fit y ~ z    # fails no column

scripts/ has a folder for each topic and a file for each idea. Each runs in a session of its own,
in a folder that starts with a copy of scripts/files/.
"""

import shutil

import pandas as pd
import pytest
from conftest import ROOT

import modeldsl

FOLDER = ROOT / "tests" / "scripts"
SCRIPTS = {path.relative_to(FOLDER).as_posix(): path for path in sorted(FOLDER.rglob("*.mdsl"))}


def check(result, expectation):
    verb, _, words = expectation.partition(" ")
    if verb in ("warns", "says"):
        level = "warning" if verb == "warns" else "note"
        assert any(n.level == level and words in n.text for n in result.notes), result.notes
    elif verb == "quiet":
        assert not [note for note in result.notes if note.level == "warning"]
    else:
        table, _, column = verb.partition(".")
        values, wanted = list(result.tables[table][column]), words.removeprefix("= ").split(", ")
        assert len(values) == len(wanted), values
        for value, text in zip(values, wanted):
            if pd.isna(value):
                assert text == "null", values
            elif isinstance(value, float):
                assert value == pytest.approx(float(text), rel=1e-4, abs=1e-9), values
            else:
                assert str(value) == text, values


@pytest.mark.parametrize("path", SCRIPTS.values(), ids=SCRIPTS)
def test_script(path, tmp_path):
    shutil.copytree(FOLDER / "files", tmp_path, dirs_exist_ok=True)
    session = modeldsl.Session(folder=tmp_path)
    for line in path.read_text(encoding="utf-8").splitlines():
        statement, _, comment = line.partition("  # ")
        print(line)
        if comment.startswith("fails "):
            with pytest.raises(modeldsl.ScriptError) as caught:
                session.run(statement)
            assert comment.removeprefix("fails ") in str(caught.value)
            continue
        results = session.run(statement)
        for expectation in filter(None, comment.split(" | ")):
            check(results[-1], expectation)
