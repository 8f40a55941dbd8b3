"""A report as one HTML page, with its title and contents."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from modeldsl.render.documents import Section, Source, html_items, templates

_FEWEST_HEADINGS = 3  # for contents
_MANY_SECTIONS = 20  # with this many and too few headings, the contents list the models
_AUTHORS_HEADING = re.compile(r"<h([1-3])>(.*?)</h\1>", re.DOTALL)
_RESULTS_HEADING = re.compile(r"<h(4)>(.*?)</h4>", re.DOTALL)


class _Entry(NamedTuple):
    level: int
    text: str
    anchor: str


def report_page(name: str, sections: Sequence[Section]) -> str:
    """The title is the first top heading of the prose, or else `name`."""
    sections = [section for section in sections if section.items]
    bodies = [str(html_items(section.items)) for section in sections]
    entries = _anchored(bodies, _AUTHORS_HEADING)
    title = next((entry.text for entry in entries if entry.level == 1), name)
    is_titled = bool(entries) and entries[0].level == 1 and sections[0].kind == "prose"
    entries = entries[is_titled:]
    if len(entries) < _FEWEST_HEADINGS and len(sections) >= _MANY_SECTIONS:
        entries = _anchored(bodies, _RESULTS_HEADING)
    # The contents go before the first heading that they list, or else after the opening prose.
    opening = ""
    if is_titled:
        place = bodies[0].find(f' id="{entries[0].anchor}"') if entries else -1
        cut = place - len("<h2") if place >= 0 else len(bodies[0])
        opening, bodies[0] = bodies[0][:cut], bodies[0][cut:]
    return (
        templates()
        .get_template("page.html")
        .render(
            title=title,
            opening=Markup(opening),
            contents=entries if len(entries) >= _FEWEST_HEADINGS else [],
            has_statements=any(
                isinstance(s.items[0], Source) and s.kind != "failure" for s in sections
            ),
            sections=[(s.kind, Markup(body)) for s, body in zip(sections, bodies) if body.strip()],
        )
    )


def _anchored(bodies: list[str], heading: re.Pattern[str]) -> list[_Entry]:
    """Give each heading in `bodies` an anchor, and list them."""
    entries, numbers = [], itertools.count(1)

    def anchor(found: re.Match[str]) -> str:
        level, inner = found.groups()
        entries.append(_Entry(int(level), Markup(inner).striptags(), f"h{level}-{next(numbers)}"))
        return f'<h{level} id="{entries[-1].anchor}">{inner}</h{level}>'

    bodies[:] = [heading.sub(anchor, body) for body in bodies]
    return entries
