"""Where a run's results and errors go: to people, or to a program."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Protocol

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Result
from modeldsl.io.writing import write
from modeldsl.render import json_lines
from modeldsl.render.activity import showing_activity
from modeldsl.render.faults import showing


class Sink(Protocol):
    def result(self, result: Result) -> None: ...

    def error(self, error: ScriptError) -> None: ...


class TextSink:
    def __init__(self, source: str = "", echo: bool = False) -> None:
        """`source` names the script in errors. With `echo`, each result follows its statement."""
        self._source, self._echo = source, echo

    def result(self, result: Result) -> None:
        from modeldsl.render.terminal import Terminal

        Terminal(sys.stdout).show(result, self._echo)

    def error(self, error: ScriptError) -> None:
        from modeldsl.render.terminal import Terminal

        Terminal(sys.stderr).show_error(error, self._source)


class JsonSink:
    def result(self, result: Result) -> None:
        with showing(result):
            line = json_lines.result_line(result)
        write(sys.stdout, line + "\n")

    def error(self, error: ScriptError) -> None:
        write(sys.stdout, json_lines.error_line(error) + "\n")


def delivered(results: Iterator[Result], sink: Sink) -> Iterator[Result]:
    """Show each result as it comes, and a line of progress while one is slow."""
    while True:
        with showing_activity():
            result = next(results, None)
        if result is None:
            return
        sink.result(result)
        yield result
