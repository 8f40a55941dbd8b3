"""A whole run as one document: the script's prose, its statements, and what they gave."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from modeldsl.core.errors import ScriptError
from modeldsl.core.figures import Figure
from modeldsl.core.results import Result
from modeldsl.io.writing import write_atomically
from modeldsl.render import documents
from modeldsl.render.documents import Item, Prose, Source


def write_report(
    path: Path, script: str, results: Sequence[Result], error: ScriptError | None
) -> None:
    placed: list[tuple[float, list[Item]]] = [
        (result.line, [Source(result.source), *documents.items_of(result)]) for result in results
    ]
    last = float("inf")
    if error:
        last = error.line or max((result.line for result in results), default=0)
        placed.append((last, [*([Source(error.span.whole_line)] if error.span else []), error]))
    prose = {line: text for line, text in _prose(script).items() if line < last}
    placed += [(line, [Prose(text)]) for line, text in prose.items()]
    sections = [items for _, items in sorted(placed, key=lambda pair: pair[0])]
    if path.suffix.lower() == ".md":
        text = documents.markdown(
            (item for items in sections for item in items), _FigureFolder(path).store
        )
    else:
        heading = re.search(r"^# +(.+)", "\n".join(prose.values()), re.MULTILINE)
        text = documents.html_page(heading[1] if heading else path.stem, sections)
    write_atomically(path, text.encode(errors="replace"), replace=True)


def _prose(script: str) -> dict[int, str]:
    """Each run of lines that start with ##, by its first line."""
    return {
        script.count("\n", 0, run.start()) + 1: re.sub(r"(?m)^[ \t]*## ?", "", run[0])
        for run in re.finditer(r"(?m)(?:^[ \t]*##.*\n?)+", script)
    }


class _FigureFolder:
    def __init__(self, report: Path) -> None:
        self._folder, self._count = report.with_name(f"{report.stem}-figures"), 0

    def store(self, figure: Figure) -> str:
        self._count += 1
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"figure-{self._count}.png"
        write_atomically(path, documents.png(figure), replace=True)
        return urllib.parse.quote(f"{self._folder.name}/{path.name}")
