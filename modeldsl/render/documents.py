"""Results as HTML and Markdown, for reports, notebooks and saved tables."""

from __future__ import annotations

import base64
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Figure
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
from modeldsl.render.faults import showing
from modeldsl.render.gathering import blocks_of, gathered

_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_SHOWN_PER_METRE = 3500  # CSS pixels, at which a figure's 10-point labels match a table's text


@dataclass(frozen=True)
class Prose:
    """The author's own Markdown."""

    text: str


@dataclass(frozen=True)
class Source:
    text: str


@dataclass(frozen=True)
class Image:
    """A figure that has been drawn."""

    title: str
    png: bytes

    @classmethod
    def of(cls, figure: Figure) -> Image:
        from modeldsl.render.images import image

        return cls(figure.title, image(figure, "png"))

    @property
    def base64(self) -> str:
        return base64.b64encode(self.png).decode()

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{self.base64}"

    @property
    def width(self) -> int:
        """In CSS pixels. A browser ignores the resolution in the file, and would enlarge it."""
        pixels, per_metre = (
            struct.unpack_from(">I", self.png, self.png.index(chunk) + 4)[0]
            for chunk in (b"IHDR", b"pHYs")
        )
        return round(pixels / per_metre * _SHOWN_PER_METRE)


Item = Block | Image | Note | Prose | Source | ScriptError


class Section(NamedTuple):
    kind: str  # prose, result, explanation or failure
    items: Sequence[Item]


def items_of(result: Result) -> list[Item]:
    with showing(result):
        return [*blocks_of(result), *gathered(result.notes)]


def drawn_items(result: Result) -> list[Item]:
    """With an image in place of each picture."""
    with showing(result):
        return [Image.of(i.figure) if isinstance(i, Picture) else i for i in items_of(result)]


@cache
def templates() -> Any:
    import jinja2
    import pygments
    from markupsafe import Markup, escape
    from pygments.formatters import HtmlFormatter

    from modeldsl.render.highlighting import ModelDslLexer
    from modeldsl.render.prose import prose_html

    def with_code(text: str) -> Markup:
        return Markup(_CODE.sub(r"<code>\1</code>", str(escape(phrasing.printable(text)))))

    formatter = HtmlFormatter(nowrap=True)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("modeldsl.render"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda item: "Error" if isinstance(item, ScriptError) else type(item).__name__,
        "columns": text_columns,
        "rows_left_out": rows_left_out,
        "with_code": with_code,
        "prose": lambda text: Markup(prose_html(text)),
        "highlighted": lambda text: Markup(pygments.highlight(text, ModelDslLexer(), formatter)),
    }
    return environment


def html_items(items: Sequence[Item]) -> str:
    return templates().get_template("items.html").module.show(items)


def html_page(title: str, sections: Sequence[Sequence[Item]]) -> str:
    bodies = [("plain", html_items(items)) for items in sections]
    return templates().get_template("page.html").render(title=title, sections=bodies)


def html_fragment(items: Sequence[Item]) -> str:
    return str(templates().get_template("items.html").module.fragment(items))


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


def _cell_with_code(text: str) -> str:
    return _escaped(text) if "|" in text else _with_code(text)  # readers differ on | in code


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def markdown_table(table: Table) -> str:
    columns = text_columns(table)
    written = _escaped if table.is_data or table.keeps_names else _cell_with_code
    texts = [
        [written(c.heading), *(c.cells if c.is_numeric else map(written, c.cells))] for c in columns
    ]
    heading, *rows = map(list, zip(*texts))
    if table.marked is not None and table.marked < len(rows):
        rows[table.marked] = [cell and f"**{cell}**" for cell in rows[table.marked]]
    rule = ["---:" if column.is_numeric else ":---" for column in columns]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows))
    parts = [table.title and f"**{_with_code(table.title)}**", lines, rows_left_out(table)]
    return "\n\n".join(part for part in parts if part)


def markdown(
    items: Iterable[Item],
    link: Callable[[Image], str] = lambda image: image.address,
    quotes_results: bool = False,
) -> str:
    """`link` gives an image's address. `quotes_results` sets our sentences off from an author's."""
    quote = "> " * quotes_results

    def of(item: Item) -> str:
        match item:
            case Prose(text):
                return text
            case Source(text) | Code(text):
                return _fenced(text, "modeldsl")
            case Heading(text):
                return f"**{_with_code(text)}**"
            case Paragraph(text):
                return quote + _with_code(text)
            case Facts(facts):
                each = (_with_code(f"{label} {value}") for label, value in facts.items())
                return quote + " · ".join(each)
            case Table():
                return markdown_table(item)
            case Image(title):
                return f"![{_escaped(title)}]({link(item)})"
            case Note(level, text):
                return f"> **{level.title()}:** {_with_code(text)}"
        return f"> **Error:** {_with_code(str(item))}"

    return "\n\n".join(map(of, items)) + "\n"


def markdown_of(result: Result) -> str:
    return markdown(items_of(result))
