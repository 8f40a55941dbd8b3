"""Every code block in the docs, and every example in `help`, runs."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT, last

import modeldsl
from modeldsl.commands.help import catalogue
from modeldsl.commands.help_topics import SYNONYMS
from modeldsl.frontends.cli import main
from modeldsl.render.terminal import as_text

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOPICS = [entry for entries in catalogue().values() for entry in entries.values()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, capsys):
    """A page's `modeldsl` blocks share a session. An `output` block quotes the block before it."""
    shutil.copytree(ROOT / "examples", "examples")
    text, session, shown = page.read_text(encoding="utf-8"), modeldsl.Session(), ""
    for kind, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        assert kind in ("modeldsl", "python", "sh", "output", "text"), code
        if kind == "modeldsl":
            shown = "\n".join(map(as_text, session.run(code)))
        elif kind == "python":
            exec(code, {})
        elif kind == "sh":  # .ci/run runs the lines that install and test
            for command in re.findall(r"(?m)(?:^|/)modeldsl (.+)", code):
                assert main(shlex.split(command, comments=True)) == 0
                shown = capsys.readouterr().out
        elif kind == "output":
            for line in code.splitlines():
                assert line == "…" or line in ["", *shown.splitlines()]
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("entry", TOPICS, ids=lambda entry: entry.topic)
def test_help(entry):
    shown = as_text(last(f"help {entry.topic}"))
    assert entry.summary.split()[0] in shown
    assert entry.script.splitlines()[-1].split()[0] in shown
    assert len(modeldsl.run(entry.script)) == len(entry.script.splitlines())


def test_every_synonym_leads_to_a_topic():
    assert all(as_text(last(f"help {word}")) for word in SYNONYMS)


def test_the_reference_names_every_statement_criterion_metric_and_function():
    reference = "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])
    for kind in ("statements", "criteria", "metrics", "functions"):
        assert not [
            name for name in catalogue()[kind] if not re.search(rf"[`|]{name}\b", reference)
        ]
