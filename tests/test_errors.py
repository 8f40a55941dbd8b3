"""Whole error messages, as a user sees them. MODELDSL_UPDATE=1 rewrites the snapshot."""

import os

import pytest
from conftest import ROOT

import modeldsl
from modeldsl.render.terminal import as_text

SNAPSHOT = ROOT / "tests" / "errors.txt"


def message_for(script):
    session = modeldsl.Session()
    session.run("load example tips; fit tip ~ bill + meal")
    with pytest.raises(modeldsl.ScriptError) as caught:
        session.run(script.replace("⏎", "\n"))
    return as_text(caught.value)


def test_messages():
    recorded = SNAPSHOT.read_text(encoding="utf-8")
    scripts = [line[2:] for line in recorded.splitlines() if line.startswith("> ")]
    text = "\n".join(f"> {script}\n{message_for(script)}\n" for script in scripts)
    if os.environ.get("MODELDSL_UPDATE"):
        SNAPSHOT.write_text(text, encoding="utf-8")
    assert text == recorded
