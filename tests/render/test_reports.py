import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import COMMAND, last

import modeldsl
from modeldsl.core.results import Note
from modeldsl.frontends.cli import main
from modeldsl.render import images, text_plots

START = "load example tips\n"


def report(script, *options, status=0):
    Path("a.mdsl").write_text(script, encoding="utf-8")
    assert main(["a.mdsl", "--report", "out.html", *options]) == status
    return BeautifulSoup(Path("out.html").read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize(
    "script",
    [
        "load d.md",
        "load example tips; fit y ~ nothing; load d.md",
        'load example tips; quit; load "./d.md"',
        "load example tips; fit y ~ nothing; predict on d.md",
        "use nothing; load *.md",
        "use nothing; load link.csv",
        "param name = other; use nothing; load $name.md",
    ],
)
def test_a_report_never_replaces_an_input(script, capsys):
    Path("d.md").write_text("y,x\n1,2\n")
    Path("link.csv").symlink_to("d.md")
    options = ["--set", "name=d"] * script.startswith("param")
    assert main(["-e", script, "--report", "d.md", *options]) == 1
    assert "is loaded or run here" in capsys.readouterr().err
    assert Path("d.md").read_text() == "y,x\n1,2\n"


@pytest.mark.parametrize("argument", ["a.md", "-"])
def test_a_report_never_replaces_the_script(argument):
    Path("a.md").write_text(START)
    with Path("a.md").open() as script:
        done = subprocess.run([*COMMAND, argument, "--report", "a.md"], stdin=script)
    assert (done.returncode, Path("a.md").read_text()) == (2, START)


def test_a_script_that_does_not_parse_leaves_the_old_report():
    old = report(START + "fit tip ~ bill")
    assert report(START + "fit tip ~", status=1) == old


@pytest.mark.parametrize("drawer", [(images, "image"), (text_plots, "text_plot")])
def test_a_fault_in_drawing_is_an_error_in_the_report(drawer, monkeypatch, capsys):
    monkeypatch.setattr(*drawer, lambda *_: 1 / 0)
    page = report(START + "fit tip ~ bill\nplot tip", status=1)
    assert "could not be shown" in page.select_one(".failure .error").text
    assert "Residual SE" in page.text
    assert "3 | plot tip\n" in capsys.readouterr().err


def test_prose_results_and_explanations_are_told_apart():
    page = report("## My *own* words.\n" + START + "fit tip ~ bill; explain")
    kinds = [section["class"][0] for section in page.select("section")]
    assert kinds == ["prose", "result", "result", "explanation"]
    assert not page.nav


def test_mathematics_is_mathml_and_money_is_not():
    page = report(
        "## From $5 to $10, $\\hat\\beta_1 < 2$.\n##\n## $$\\frac{a}{b}$$\n##\n"
        "## $\\text{<b>bold</b>} \\href{elsewhere}{x}$ and $\\left(x^$\n"
    )
    assert "From $5 to $10, β^1<2." in page.text
    assert page.select("math[display=block] mfrac")
    assert not page.select("b, [href], script, link")
    assert page.code.text == "\\left(x^"


def test_contents_lead_to_the_headings_or_else_to_the_models():
    page = report("## # *Tips*\n## Opening.\n## ## One\n" + START + "## ## Two\n## ### Three\n")
    assert page.title.text == "Tips"
    assert [page.select_one(a["href"]).text for a in page.select("nav a")] == [
        "One",
        "Two",
        "Three",
    ]
    assert page.nav.find_previous("p").text == "Opening."
    page = report(START + "fit tip ~ bill\n" * 20)
    assert page.select("nav a")[-1].text == "m20: tip ~ bill"


def test_hidden_statements_leave_only_the_one_that_failed():
    page = report(START + "fit tip ~ bill\nuse nothing", "--hide-statements", status=1)
    assert [source.text.strip() for source in page.select(".source")] == ["use nothing"]
    assert "Residual SE" in page.text


def test_names_lose_their_backticks_and_data_keeps_its_own():
    Path("d.csv").write_text("y,the x,g\n1,1,`a`\n3,2,`a`\n4,4,b\n7,5,b\n")
    page = report("load d.csv; step forward y ~ `the x`; compare; plot y", "--hide-statements")
    assert page.select_one("h4 code").text == "the x"
    assert "`" not in page.body.text
    assert 400 < int(page.img["width"]) < 700
    assert "`a`" in report("load d.csv; head").table.text


def test_wide_data_keeps_to_about_a_screen():
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(30, 300))).add_prefix("x")
    levels = pd.DataFrame(random.choice(["a", "b"], (30, 300))).add_prefix("g")
    for text in (str(last("head", d=numbers)), str(last("describe", d=levels))):
        assert len(text.splitlines()) < 64
        assert text.endswith("`save` writes them all.")
    assert "x299" in str(last("head", d=numbers))


def test_notes_that_differ_only_in_names_and_figures_are_gathered():
    notes = [Note("warning", f"`x{n}` is outside {n}.5 to 9.") for n in range(6)]
    text = str(modeldsl.Result(notes=[*notes, Note("warning", "`y` is constant.")]))
    assert " ".join(text.split()) == (
        "warning: `x0` is outside 0.5 to 9. There are 5 more like this, about `x1`, `x2`, `x3`, "
        "`x4` and `x5`. warning: `y` is constant."
    )


@pytest.mark.skipif(os.name != "posix", reason="makes a link")
def test_a_loop_of_links_as_a_target(capsys):
    for name in ("a.csv", "a.png", "a.html"):
        Path(name).symlink_to(name)
    assert main(["-e", START + "save data to a.csv replace"]) == 1
    assert main(["-e", START + "plot tip to a.png"]) == 1
    with pytest.raises(SystemExit):
        main(["-e", START, "--report", "a.html"])
    assert capsys.readouterr().err.count("leads back to itself") == 3
