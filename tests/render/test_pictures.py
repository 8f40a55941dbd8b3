"""Figures, in the terminal, as files and in reports."""

from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from conftest import failure, last
from markdown_it import MarkdownIt
from pygments.lexers import get_lexer_for_filename
from pygments.token import Keyword

import modeldsl
from modeldsl.core.figures import Box, Line
from modeldsl.frontends.cli import main
from modeldsl.render.terminal import as_text

START = "load example tips; "


@pytest.mark.parametrize(
    ("script", "label"),
    [
        ("fit tip ~ bill; plot", "Leverage"),
        ("fit tip ~ bill + meal; summary; plot", "meal[Lunch]"),
        ("step forward tip ~ bill + meal; plot", "add bill"),
        ("subsets tip ~ bill + meal + day each size; plot", "Terms"),
        ("subsets tip ~ bill + meal + day each size; crossvalidate; plot", "Held-out RMSE"),
        ("fit tip ~ bill; evaluate; plot", "Predicted tip"),
        ("fit alcohol ~ bill; evaluate; plot", "Sensitivity"),
        ("fit tip ~ bill; fit tip ~ party; compare; plot", "BIC (lower is better)"),
        ("lasso tip ~ bill + meal; plot", "Standardized coefficient"),
        ("step forward tip ~ bill + meal; stability resamples 9; plot", "Share of resamples"),
        ("correlate; plot", "w_tip"),
        ("plot tip ~ bill color party facet alcohol, meal", "alcohol: Yes, meal: Lunch"),
        ("plot tip ~ meal color alcohol", "Late Night"),
        ("plot alcohol ~ meal", "Share of rows"),
        ("plot meal", "Late Night"),
        ("plot tip, bill, meal", "bill"),
        ('plot tip binwidth 0.5 title "In $ and $"', "In $ and $"),
    ],
)
def test_each_plot_in_the_terminal_and_as_a_file(script, label):
    drawn, _ = modeldsl.run(f"{START}{script}; {script.rpartition('; ')[2]} to a.svg")[-2:]
    assert label in as_text(drawn)
    assert f">{label}</text>" in Path("a.svg").read_text(encoding="utf-8")


def test_formats():
    last(START + "plot tip to a.png; plot tip to a.png; plot tip to a.PDF")
    assert Path("a.png").read_bytes()[:4] == b"\x89PNG"
    assert Path("a.PDF").read_bytes()[:4] == b"%PDF"
    assert "`head` has no picture" in failure(START + "head; plot")


def marks(script):
    return last(START + script).view()[0].figure.panels[0].marks


def test_the_marks_are_where_the_data_is():
    session = modeldsl.Session()
    session.run(START)
    tips = session.data()
    (bars,) = marks("plot tip_percentage binwidth 0.05")
    edges = np.append(bars.at - 0.025, bars.at[-1] + 0.025)
    assert list(bars.high) == list(np.histogram(tips.tip_percentage, edges)[0])
    medians = [mark.five[2] for mark in marks("plot tip ~ meal") if isinstance(mark, Box)]
    assert medians == list(tips.groupby("meal", observed=True).tip.median())


def test_a_line_is_the_model_on_the_plots_own_scale():
    model = "let size = log(bill); fit log(tip) ~ size * alcohol; "
    lines = [
        mark
        for mark in marks(model + "plot tip ~ bill color alcohol line")
        if isinstance(mark, Line)
    ]
    for line, level in zip(lines, ["No", "Yes"], strict=True):
        table = last(f"{START}{model}predict at bill = {line.x[40]}, alcohol = {level}").tables[
            "predictions"
        ]
        assert line.y[40] == pytest.approx(table.original[0])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_a_report_keeps_text_as_text_and_stops_at_the_failing_line(suffix):
    level, name = "<img src=x onerror=alert(1)>", "<script>a|b</script>"
    Path("d.csv").write_text(f"y,{name}\n1,{level}\n2,{level}\n4,[x](y)\n7,[x](y)\n")
    Path("a.mdsl").write_text(
        "## # Title\n"
        "## Some *prose*.\n"
        "load d.csv\n"
        "fit y ~ .\n"
        "explain; head\n"
        f"plot `{name}`\n"
        "fit y ~ z\n"
        "## Unreached\n"
    )
    assert main(["a.mdsl", "--report", f"out.{suffix}"]) == 1
    text = Path(f"out.{suffix}").read_text(encoding="utf-8")
    page = Page(text if suffix == "html" else MarkdownIt().enable("table").render(text))
    tags = [tag for tag, _ in page.tags]
    assert {"h1", "em", "table", "code"} <= set(tags)
    assert not {"script", "a", "link"} & set(tags)
    (source,) = (attributes["src"] for tag, attributes in page.tags if tag == "img")
    assert source.startswith("data:image/png") if suffix == "html" else Path(source).exists()
    assert all(words in page.text for words in (level, name, "There is no column called z"))
    assert "Unreached" not in page.text


def test_the_lexer_is_a_plug_in_and_tells_keywords_from_columns():
    tokens = get_lexer_for_filename("a.mdsl").get_tokens(
        "step forward by ~ step + max by aic # fit"
    )
    assert [text for kind, text in tokens if kind in Keyword] == ["step", "forward", "by"]
