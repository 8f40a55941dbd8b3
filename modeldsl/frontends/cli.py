"""The command line: arguments and exit codes. What is slow to import waits until it is needed."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from modeldsl import __version__

if TYPE_CHECKING:
    from modeldsl.render.sinks import Sink
    from modeldsl.session import Session

OK, SCRIPT_ERROR, INTERRUPTED = 0, 1, 130  # argparse exits with 2 for a wrong call
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="modeldsl",
        description="Choose and judge regression models. With no script, it starts the prompt, "
        "or runs what is piped in.",
        epilog="Try: modeldsl -e 'load example tips; fit tip ~ bill; explain'",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("script", nargs="?", help="a .mdsl file, or - for standard input")
    source.add_argument(
        "-e", dest="text", action="append", metavar="TEXT", help="statements to run"
    )
    parser.add_argument(
        "-i", dest="interactive", action="store_true", help="stay at the prompt afterwards"
    )
    parser.add_argument("--check", action="store_true", help="find errors without reading any data")
    parser.add_argument("--strict", action="store_true", help="treat a warning as an error")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="of the output")
    parser.add_argument(
        "--report", type=Path, metavar="PATH", help="also write an .html or .md report"
    )
    parser.add_argument("--version", action="version", version=f"modeldsl {__version__}")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # the locale may lack ² or λ
    gc.set_threshold(200_000)  # importing the libraries makes many objects and no garbage
    atexit.register(gc.freeze)
    try:
        return _run(argv)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except OSError as problem:  # the output itself has nowhere to go, as on a full disk
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"error: The output could not be written: {problem.strerror}.", file=sys.stderr)
        return SCRIPT_ERROR


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    has_script = bool(args.script or args.text) or bool(sys.stdin and not sys.stdin.isatty())
    _check_call(parser, args, has_script)
    if not has_script:
        from modeldsl.frontends.prompt.loop import repl

        return repl(None, args.strict)

    from modeldsl.core.errors import ScriptError
    from modeldsl.render.sinks import JsonSink, TextSink

    path = Path(args.script) if args.script not in (None, "-") else None
    sink = JsonSink() if args.format == "json" else TextSink(str(path or ""), echo=True)
    try:
        text = _typed(args.text) if args.text else _read(path, parser)
        if args.check:
            return _check(text, sink, args.format == "text")
    except ScriptError as error:
        sink.error(error)
        return SCRIPT_ERROR

    from modeldsl.session import Session

    session = Session(folder=path.parent if path else ".", strict=args.strict)
    status = _execute(session, text, sink, args.report)
    if not args.interactive:
        return status
    from modeldsl.frontends.prompt.loop import repl

    session.workspace.folder = Path()
    return repl(session, args.strict)


def _check_call(
    parser: argparse.ArgumentParser, args: argparse.Namespace, has_script: bool
) -> None:
    if not has_script and (args.check or args.report or args.format == "json"):
        parser.error("--check, --report and --format json need a script")
    if not sys.stdin and not args.text and args.script in (None, "-"):
        parser.error("standard input is closed, so name a script")
    if args.check and (args.report or args.interactive):
        parser.error("--check runs nothing, so it does not go with --report or -i")
    if args.interactive and not (sys.stdin and sys.stdin.isatty()):
        parser.error("-i needs a terminal on standard input")
    if args.report and args.report.suffix.lower() not in (".html", ".md"):
        parser.error("--report writes .html or .md")
    if args.report and not args.report.parent.is_dir():
        parser.error(f"there is no folder {args.report.parent} for the report")
    if args.report and args.script and args.report.resolve() == Path(args.script).resolve():
        parser.error("the report would overwrite the script")
    if args.script and Path(args.script).suffix.lower() in _DATA_SUFFIXES:
        parser.error(
            f"{args.script} is data, not a script; try: modeldsl -i -e 'load {args.script}'"
        )


def _typed(parts: Sequence[str]) -> str:
    # In the C locale, Python hands over UTF-8 arguments as escaped bytes.
    return "\n".join(parts).encode(errors="surrogateescape").decode(errors="replace")


def _read(path: Path | None, parser: argparse.ArgumentParser) -> str:
    from modeldsl.io.decoding import decoded
    from modeldsl.syntax.parser import MAX_SCRIPT_BYTES, check_size

    try:
        with path.open("rb") if path else sys.stdin.buffer as file:
            raw = file.read(MAX_SCRIPT_BYTES + 1)
    except OSError as problem:
        parser.error(f"cannot read {path}: {problem.strerror}")
    check_size(len(raw))
    return decoded(raw, str(path or "The input"))[0]


def _check(text: str, sink: Sink, says_so: bool) -> int:
    from modeldsl.binding.scripts import check_script

    errors = check_script(text)
    for error in errors:
        sink.error(error)
    if says_so and not errors:
        print("No errors found.")
    return SCRIPT_ERROR if errors else OK


def _execute(session: Session, text: str, sink: Sink, report: Path | None) -> int:
    from modeldsl.core.errors import ScriptError
    from modeldsl.render.sinks import delivered

    results, failure = [], None
    try:
        for result in delivered(session.execute(text), sink):
            if report:
                results.append(result)
    except ScriptError as error:
        sink.error(failure := error)
    if report:
        from modeldsl.render.reports import write_report
        from modeldsl.syntax.parser import normalized

        try:
            write_report(report, normalized(text), results, failure)
        except ScriptError as error:
            sink.error(failure := error)
        except OSError as problem:
            sink.error(failure := ScriptError(f"The report could not be written: {problem}"))
    return SCRIPT_ERROR if failure else OK
