"""A whole run as one document: the script's prose, its statements, and what they gave."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Result
from modeldsl.io.writing import check_not_input, write_atomically
from modeldsl.render import documents, pages
from modeldsl.render.documents import Image, Prose, Section, Source
from modeldsl.render.faults import showing


@dataclass(frozen=True)
class Report:
    path: Path
    shows_statements: bool = True

    def write(
        self,
        script: str,
        results: Sequence[Result],
        error: ScriptError | None,
        inputs: Collection[Path],
    ) -> list[ScriptError]:
        """Gives the faults met in drawing. Each stands in the report in place of its result."""
        check_not_input(self.path, inputs)
        placed: list[tuple[float, Section]] = [(r.line, self._section(r)) for r in results]
        faults = [i for _, section in placed for i in section.items if isinstance(i, ScriptError)]
        last = float("inf")
        if error:
            last = error.line or max((result.line for result in results), default=0)
            source = [Source(error.span.whole_line)] if error.span else []
            placed.append((last, Section("failure", [*source, error])))
        placed += [(line, section) for line, section in _prose(script) if line < last]
        sections = [section for _, section in sorted(placed, key=lambda pair: pair[0])]
        if self.path.suffix.lower() == ".md":
            text = _markdown(sections, _FigureFolder(self.path, inputs))
        else:
            text = pages.report_page(self.path.stem, sections)
        write_atomically(self.path, text.encode(errors="replace"), replace=True)
        return faults

    def _section(self, result: Result) -> Section:
        source = [Source(result.source)] if self.shows_statements else []
        try:
            with showing(result):
                items = documents.drawn_items(result)
                documents.html_fragment(items)  # a table that cannot be set fails here, by name
        except ScriptError as fault:
            return Section("failure", [Source(result.source), fault])
        kind = "explanation" if result.statement == "explain" else "result"
        return Section(kind, [*source, *items])


def _prose(script: str) -> Iterator[tuple[int, Section]]:
    """Each run of lines that start with ##, and its first line."""
    for run in re.finditer(r"(?m)(?:^[ \t]*##.*\n?)+", script):
        text = re.sub(r"(?m)^[ \t]*## ?", "", run[0])
        yield script.count("\n", 0, run.start()) + 1, Section("prose", [Prose(text)])


def _markdown(sections: Sequence[Section], figures: _FigureFolder) -> str:
    items = (item for section in sections for item in section.items)
    return documents.markdown(items, figures.store, quotes_results=True)


class _FigureFolder:
    def __init__(self, report: Path, inputs: Collection[Path]) -> None:
        self._folder, self._count = report.with_name(f"{report.stem}-figures"), 0
        self._inputs = inputs

    def store(self, image: Image) -> str:
        self._count += 1
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"figure-{self._count}.png"
        check_not_input(path, self._inputs)
        write_atomically(path, image.png, replace=True)
        return urllib.parse.quote(f"{self._folder.name}/{path.name}")
