"""Results and errors for a terminal, or as plain text when piped."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import IO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Code, Facts, Heading, Paragraph, Picture, Result, Table
from modeldsl.io.writing import write
from modeldsl.render.faults import showing
from modeldsl.render.gathering import blocks_of, gathered
from modeldsl.render.wrapping import CODE, wrapped

PLAIN_WIDTH = 80


class Terminal:
    def __init__(self, stream: IO[str]) -> None:
        self._stream, is_terminal = stream, stream.isatty()
        width = None if is_terminal else PLAIN_WIDTH
        self._console = Console(
            file=stream, force_terminal=is_terminal, force_jupyter=False, width=width
        )

    @property
    def _width(self) -> int:
        return max(self._console.width, 20)

    def _print(self, lines: Sequence[Text]) -> None:
        for line in lines:
            line.rstrip()
        with self._console.capture() as styled:
            self._console.print(Text("\n").join(lines), soft_wrap=True)
        write(self._stream, styled.get())

    def show(self, result: Result, echo: bool = False) -> None:
        lines: list[Text] = []
        if echo:
            lines += self._wrapped(
                " ".join(result.source.split()), Text("> ", "bold cyan"), "bold cyan"
            )
        with showing(result):
            was_spaced = False
            for place, block in enumerate(blocks_of(result)):
                is_spaced = isinstance(block, Table | Code | Picture) or getattr(
                    block, "spaced", False
                )
                if place and (is_spaced or was_spaced or isinstance(block, Heading)):
                    lines.append(Text())
                lines += self._block(block)
                was_spaced = is_spaced
        if was_spaced and bool(result.notes):
            lines.append(Text())
        for note in gathered(result.notes):
            style = "bold magenta" if note.level == "warning" else "cyan"
            lines += self._wrapped(note.text, Text(f"{note.level}: ", style))
        if lines:
            self._print([*lines, Text()])

    def _wrapped(self, text: str, lead: Text | None = None, style: str = "") -> list[Text]:
        lead, body = lead or Text(), Text(phrasing.printable(text), style)
        body.highlight_regex(CODE, "bold")
        if cell_len(body.plain) + lead.cell_len <= self._width:
            return [lead + body]
        indent = min(lead.cell_len, 12)
        first, *rest = wrapped((lead + body)[indent:], self._width - indent, self._console)
        return [lead[:indent] + first, *(Text(" " * indent) + line for line in rest)]

    def _block(self, block: Block) -> Iterator[Text]:
        match block:
            case Heading(text):
                yield from self._wrapped(text, style="bold")
            case Paragraph(text):
                yield from self._wrapped(text)
            case Code(text):
                for line in text.splitlines():
                    yield from self._wrapped(line, Text("  "), "green")
            case Facts(items):
                yield from self._facts(list(items.items()))
            case Table():
                yield from self._table(block)
            case Picture(figure, saved=False):
                from modeldsl.render.text_plots import text_plot

                yield from text_plot(figure, self._width)

    def _facts(self, items: list[tuple[str, str]]) -> Iterator[Text]:
        if len(items) == 1:
            yield from self._wrapped(
                items[0][1], Text(phrasing.printable(items[0][0]) + " ", "cyan")
            )
            return
        line = Text()
        for label, value in items:
            fact = Text.assemble((label, "cyan"), " ", value)
            if line and line.cell_len + fact.cell_len > self._width:
                yield line
                line = Text()
            line += fact + Text("   ")
        yield line

    def _table(self, table: Table) -> Iterator[Text]:
        from modeldsl.render.cells import rows_left_out
        from modeldsl.render.text_tables import table_lines

        if table.title:
            yield from self._wrapped(table.title, style="bold")
        yield from table_lines(table, self._console, self._width)
        if more := rows_left_out(table):
            yield from self._wrapped(more)

    def show_error(self, error: ScriptError, source: str = "") -> None:
        lines = self._wrapped(error.message, Text("error: ", "bold red"))
        if span := error.span:
            gutter = len(str(span.line))
            if source:
                lines.append(
                    Text(
                        f"{' ' * gutter}--> {phrasing.printable(source)}:{span.line}:{span.column}"
                    )
                )
            line = span.whole_line.replace("\t", " ")
            before, at = line[: span.column - 1], line[span.column - 1 :][: span.end - span.start]
            after, room = line[len(before) + len(at) :], self._width - gutter - 4
            if len(before) + len(at) > room and len(before) > room // 3:  # scroll to the place
                before = "…" + before[-(room // 3) :]
            before, at, after = map(phrasing.printable, (before, at, after))
            shown = Text(before + at + after)
            shown.truncate(room, overflow="ellipsis")
            carets = "^" * max(1, min(cell_len(at), room - cell_len(before)))
            lines.append(Text(f"{span.line} | ", "cyan") + shown)
            lines.append(
                Text.assemble(
                    (f"{' ' * gutter} | ", "cyan"), " " * cell_len(before), (carets, "bold red")
                )
            )
        if error.hint:
            lines += self._wrapped(error.hint, Text("hint: ", "bold green"))
        self._print(lines)


def as_text(outcome: Result | ScriptError) -> str:
    terminal = Terminal(stream := io.StringIO())
    if isinstance(outcome, Result):
        terminal.show(outcome)
    else:
        terminal.show_error(outcome)
    return stream.getvalue().rstrip()
