from pathlib import Path

import pexpect
import pytest
from conftest import COMMAND

SCRIPT = "load d.csv; describe y; save to out.csv\n"


@pytest.fixture
def watch():
    children = []

    def watch(script):
        Path("d.csv").write_text("y\n1\n2\n")
        Path("a.mdsl").write_text(script)
        arguments = [*COMMAND[1:], "--watch", "a.mdsl", "--report", "a.html", "--format", "json"]
        children.append(pexpect.spawn(COMMAND[0], arguments, encoding="utf-8", timeout=60))
        return children[0]

    yield watch
    children[0].close(force=True)


def next_run(child):
    child.expect(r"Watching [^\n]*\n")
    return child.before


def save(name, text):
    """As editors do: the new text takes the old file's name."""
    Path("draft").write_text(text)
    Path("draft").replace(name)


def test_it_follows_the_script_and_its_data_through_faults(watch):
    child = watch(SCRIPT)
    assert '"mean": 1.5' in next_run(child)

    save("d.csv", "y\n10\n25\n")
    assert '"error"' not in next_run(child)  # it may replace what it saved itself
    assert all("17.5" in Path(name).read_text() for name in ("a.html", "out.csv"))

    save("a.mdsl", "fit y ~")
    assert '"error"' in next_run(child)
    assert "17.5" in Path("a.html").read_text()

    Path("a.mdsl").unlink()
    assert "cannot be read" in next_run(child)

    save("a.mdsl", SCRIPT.replace("d.csv", "later/*.csv"))
    assert '"error"' in next_run(child)
    Path("later").mkdir()
    Path("out.csv").write_text("mine now")
    save("later/1.csv", "y\n7\n8\n")
    assert '"mean": 7.5' in next_run(child)
    assert Path("out.csv").read_text() == "mine now"

    child.sendintr()
    child.expect(pexpect.EOF)
    assert (child.wait(), "Traceback" in child.before) == (130, False)


def test_its_own_output_sets_nothing_off(watch):
    child = watch("load d.csv; let y = y + 1; save data to d.csv replace")
    next_run(child)
    save("a.mdsl", "load d.csv; describe y")
    assert '"mean": 2.5' in next_run(child)
