"""A script as the command line runs it, once or again and again."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Result
from modeldsl.io.writing import check_not_input, real
from modeldsl.render.sinks import Sink, delivered

if TYPE_CHECKING:
    from modeldsl.render.reports import Report
    from modeldsl.session import Session


def read_script(path: Path | None) -> str:
    """From standard input, if there is no path."""
    from modeldsl.io.decoding import decoded
    from modeldsl.syntax.parser import MAX_SCRIPT_BYTES, check_size

    with path.open("rb") if path else sys.stdin.buffer as file:
        raw = file.read(MAX_SCRIPT_BYTES + 1)
    check_size(len(raw))
    return decoded(raw, str(path or "The input"))[0]


@dataclass(frozen=True)
class Job:
    script: Path | None  # the file that the text came from
    folder: Path
    sink: Sink
    strict: bool = False
    params: Mapping[str, str] = field(default_factory=dict)
    report: Report | None = None

    def session(self) -> Session:
        from modeldsl.session import Session

        session = Session(folder=self.folder, strict=self.strict, params=self.params)
        session.workspace.inputs.update([real(self.script)] if self.script else [])
        return session

    def run(self, text: str, session: Session) -> bool:
        """Show each result and any error, and write the report. Gives whether all went well."""
        results: list[Result] = []
        try:
            inputs = self._before_report(self.report, text, session) if self.report else set()
        except ScriptError as error:  # nothing runs, so the old report stays
            self.sink.error(error)
            return False
        failure = None
        try:
            for result in delivered(session.execute(text), self.sink):
                if self.report:
                    results.append(result)
        except ScriptError as error:
            self.sink.error(failure := error)
        faults = self._write_report(text, results, failure, inputs | session.workspace.inputs)
        for fault in faults:
            self.sink.error(fault)
        return not failure and not faults

    def _before_report(self, report: Report, text: str, session: Session) -> set[Path]:
        """Refuse a wrong call, or a report that would replace an input. Gives the inputs."""
        from modeldsl.binding.scripts import check_declared
        from modeldsl.frontends.inputs import files_now, named_paths
        from modeldsl.syntax.parser import parse

        check_declared(self.params, parse(text))
        inputs = session.workspace.inputs | files_now(named_paths(text, self.params), self.folder)
        check_not_input(report.path, inputs)
        return inputs

    def _write_report(
        self, text: str, results: list[Result], failure: ScriptError | None, inputs: set[Path]
    ) -> list[ScriptError]:
        if not self.report:
            return []
        from modeldsl.syntax.parser import normalized

        try:
            return self.report.write(normalized(text), results, failure, inputs)
        except ScriptError as error:
            return [error]
        except OSError as problem:
            return [ScriptError(f"The report could not be written: {problem}")]
