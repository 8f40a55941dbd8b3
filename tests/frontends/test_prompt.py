"""The prompt, through a real pseudo-terminal; and its completions, without one."""

import os
import time
from pathlib import Path

import pexpect
import pyte
import pytest
from conftest import COMMAND

import modeldsl
from modeldsl.frontends.prompt.clause_summaries import CLAUSES
from modeldsl.frontends.prompt.suggestions import suggestions
from modeldsl.syntax.vocabulary import all_words, statement_words


class Prompt:
    def __init__(self, *arguments, columns=80, **environment):
        self.screen = pyte.Screen(columns, 60)
        self.stream, self.raw = pyte.Stream(self.screen), ""
        environment = os.environ | {"TERM": "xterm"} | environment
        self.child = pexpect.spawn(
            COMMAND[0],
            [*COMMAND[1:], *arguments],
            dimensions=(60, columns),
            env=environment,
            encoding="utf-8",
        )
        self.screen.write_process_input = self.child.send
        self.ready()

    def _until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "\n".join(self.screen.display)
            if self.child.expect([r"(?s).+", pexpect.TIMEOUT], timeout=0.1) == 0:
                self.raw += self.child.after
                self.stream.feed(self.child.after)

    def ready(self):
        self._until(lambda: self.screen.display[self.screen.cursor.y].strip() == "mdsl>")

    def type(self, keys, shows):
        self.child.send(keys)
        self._until(lambda: any(shows in line for line in self.screen.display))

    def run(self, keys, shows):
        self.type(keys + "\r", shows)
        self.ready()

    def leave(self, keys="\x04"):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert "Traceback" not in self.raw + self.child.before
        return self.child.exitstatus


def test_a_session_at_the_prompt():
    prompt = Prompt()
    assert "load example tips" in prompt.raw
    prompt.run("load example tips", "data tips (130 rows)")
    prompt.type("fit tip_p\t", "fit tip_percentage")
    prompt.type(" ~ bill +\r", " ...>")
    prompt.run("meal", "model m1: tip_percentage ~ bill + meal")
    prompt.run("fit tip ~ bil", "Did you mean `bill`?")
    prompt.run("plot bill binwidth 1e308", "binwidth 1e308")
    prompt.run("list", "Formula")
    prompt.type("half a line", "half a line")
    prompt.child.send("\x03")
    prompt.ready()
    prompt.run(
        "\x1b[200~let a = 1\r# pasted\rstep forward tip ~ bill + meal brief\x1b[201~", "model m2"
    )
    prompt.type("stability resamples 100000\r", "Ctrl-C stops")
    prompt.type("\x03", "changed nothing")
    prompt.ready()
    prompt.run("describe a", "Median")
    assert prompt.leave() == 0

    prompt = Prompt()
    prompt.type("stab", "stability resamples 100000")  # suggested from the last session
    prompt.child.send("\x03")
    prompt.ready()
    prompt.type("\x12tip_p", "fit tip_percentage ~ bill +")
    prompt.child.terminate(force=True)


def test_staying_after_a_script_in_a_narrow_terminal_without_colour_or_a_home():
    Path("file").write_text("")
    prompt = Prompt(
        "-i",
        "-e",
        "load example tips",
        columns=40,
        NO_COLOR="1",
        XDG_STATE_HOME=str(Path("file").resolve()),
    )
    prompt.run("fit tip ~ bill", "model m1")
    assert not any(
        char.fg != "default" for line in prompt.screen.buffer.values() for char in line.values()
    )
    assert prompt.leave("quit\r") == 0


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("cro", ["crossvalidate"]),
        ("step ", ["backward", "both", "forward"]),
        ("step forward tip ~ bill by a", ["aic", "aicc", "adjr2"]),
        ("step forward tip ~ bill k", ["keep"]),
        ("fit tip ~ bill + gif", ["gift_card"]),
        ("fit tip ~ log(bill_", ["bill", "`bill each`"]),
        ("describe `bill e", ["`bill each`"]),
        ("fit tip ~ spl", ["spline("]),
        ("evaluate sm", ["small"]),
        ("evaluate small m", ["mae", "mse", "mape"]),
        ("evaluate chance a", ["accuracy", "auc"]),
        ("evaluate on ti", ["tips"]),
        ("predict at meal = L", ['"Late Night"', "Lunch"]),
        ('filter meal == "D', ['"Dinner"']),
        ("factor meal levels Lunch, D", ["Dinner"]),
        ("load data/", ['"data/my file.csv"', "data/plain.csv"]),
        ("load example dia", ["diabetes"]),
        ("save coe", ["coefficients"]),
        ("head; help overf", ["overfitting"]),
        ("head # st", []),
    ],
)
def test_completion(typed, offered):
    Path("data").mkdir()
    for name in ("plain.csv", "my file.csv"):
        Path("data", name).touch()
    session = modeldsl.Session()
    session.run("load example tips; let `bill each` = bill / party")
    session.run("fit alcohol ~ bill as chance; fit tip ~ bill + meal as small")
    found = suggestions(typed, session.workspace)
    assert [suggestion.text for suggestion in found] == offered
    assert all(suggestion.about for suggestion in found)


def test_every_clause_has_a_line():
    assert set(all_words()) - set(statement_words()) <= set(CLAUSES)
