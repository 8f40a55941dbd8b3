"""An author's Markdown as HTML. Mathematics becomes MathML, which browsers set unaided."""

from __future__ import annotations

import html
import re
from functools import cache
from typing import Any
from xml.etree import ElementTree

from markdown_it import MarkdownIt


def prose_html(text: str) -> str:
    return _markdown().render(text)


@cache
def _markdown() -> MarkdownIt:
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    # Prose may not hold raw HTML, and a report fetches nothing from elsewhere.
    markdown = MarkdownIt("commonmark", {"html": False}).disable("image").enable("table")
    # Pandoc's rule, so that "from $5 to $10" is money.
    rule = {"allow_space": False, "allow_digits": False, "allow_labels": False}
    return markdown.use(dollarmath_plugin, **rule, double_inline=True, renderer=_mathml)


def _mathml(latex: str, options: dict[str, Any]) -> str:
    from latex2mathml.converter import convert_to_element

    try:
        formula = convert_to_element(
            re.sub(r"(?<=\\begin\{)aligned|(?<=\\end\{)aligned", "align*", latex),
            display="block" if options["display_mode"] else "inline",
        )
    except Exception:  # the library's errors share no base class
        return f"<code>{html.escape(latex)}</code>"
    # Its own `convert` would let the markup in a \text{...} through, and \href's links.
    for element in formula.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib.pop("href", None)
    return ElementTree.tostring(formula, encoding="unicode")
