"""Results as HTML and Markdown, for reports, notebooks and saved tables."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Figure
from modeldsl.core.quiet import quietly
from modeldsl.core.results import (
    Block,
    Code,
    Facts,
    Heading,
    Note,
    Paragraph,
    Picture,
    Result,
    Table,
)
from modeldsl.render.cells import rows_left_out, text_columns

_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")


@dataclass(frozen=True)
class Prose:
    """The author's own Markdown."""

    text: str


@dataclass(frozen=True)
class Source:
    text: str


Item = Block | Note | Prose | Source | ScriptError


def items_of(result: Result) -> list[Item]:
    with quietly():
        return [*result.view(), *result.notes]


def png(figure: Figure) -> bytes:
    from modeldsl.render.images import image

    with quietly():
        return image(figure, "png")


@cache
def _templates() -> Any:
    import jinja2
    import pygments
    from markdown_it import MarkdownIt
    from markupsafe import Markup, escape
    from pygments.formatters import HtmlFormatter

    from modeldsl.render.highlighting import ModelDslLexer

    def with_code(text: str) -> Markup:
        return Markup(_CODE.sub(r"<code>\1</code>", str(escape(phrasing.printable(text)))))

    # Prose may not hold raw HTML, and a report fetches nothing from elsewhere.
    markdown = MarkdownIt("commonmark", {"html": False}).disable("image")
    formatter = HtmlFormatter(nowrap=True)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("modeldsl.render"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "kind": lambda item: "Error" if isinstance(item, ScriptError) else type(item).__name__,
        "columns": text_columns,
        "rows_left_out": rows_left_out,
        "with_code": with_code,
        "markdown": lambda text: Markup(markdown.render(text)),
        "highlighted": lambda text: Markup(pygments.highlight(text, ModelDslLexer(), formatter)),
        "png": lambda figure: base64.b64encode(png(figure)).decode(),
    }
    return templates


def html_page(title: str, sections: Sequence[Sequence[Item]]) -> str:
    return _templates().get_template("page.html").render(title=title, sections=sections)


def html_fragment(items: Sequence[Item]) -> str:
    return _templates().get_template("items.html").module.fragment(items)


def _escaped(text: str) -> str:
    text = re.sub(
        r"[\\`*\[\]<>|#$&!]|~(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//)",
        r"\\\g<0>",
        phrasing.printable(text),
    )
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))", r"\1\\\2", text)


def _with_code(text: str) -> str:
    parts = _CODE.split(phrasing.printable(text))
    return "".join(f"`{part}`" if i % 2 else _escaped(part) for i, part in enumerate(parts))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def markdown_table(table: Table) -> str:
    columns = text_columns(table)
    texts = [
        [_escaped(c.heading), *(c.cells if c.is_numeric else map(_escaped, c.cells))]
        for c in columns
    ]
    heading, *rows = map(list, zip(*texts))
    if table.marked is not None and table.marked < len(rows):
        rows[table.marked] = [cell and f"**{cell}**" for cell in rows[table.marked]]
    rule = ["---:" if column.is_numeric else ":---" for column in columns]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows))
    parts = [table.title and f"**{_escaped(table.title)}**", lines, rows_left_out(table)]
    return "\n\n".join(part for part in parts if part)


def markdown(items: Iterable[Item], link: Callable[[Figure], str]) -> str:
    """`link` stores a figure, and gives its address."""

    def of(item: Item) -> str:
        match item:
            case Prose(text):
                return text
            case Source(text) | Code(text):
                return _fenced(text, "modeldsl")
            case Heading(text):
                return f"**{_with_code(text)}**"
            case Paragraph(text):
                return _with_code(text)
            case Facts(facts):
                return " · ".join(_with_code(f"{label} {value}") for label, value in facts.items())
            case Table():
                return markdown_table(item)
            case Picture(figure):
                return f"![{_escaped(figure.title)}]({link(figure)})"
            case Note(level, text):
                return f"> **{level.title()}:** {_with_code(text)}"
        return f"> **Error:** {_with_code(str(item))}"

    return "\n\n".join(map(of, items)) + "\n"


def markdown_of(result: Result) -> str:
    return markdown(items_of(result), lambda figure: "")
