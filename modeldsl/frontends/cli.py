"""The command line: arguments and exit codes. What is slow to import waits until it is needed."""

from __future__ import annotations

import argparse
import atexit
import contextlib
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from modeldsl import __version__
from modeldsl.core.errors import ScriptError
from modeldsl.core.process_settings import MANY_OBJECTS
from modeldsl.io.writing import check_free, check_not_input, write

if TYPE_CHECKING:
    from modeldsl.frontends.jobs import Job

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
    parser.add_argument(
        "--hide-statements", action="store_true", help="leave the statements out of the report"
    )
    parser.add_argument(
        "--set",
        dest="params",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="override the default of a `param`",
    )
    parser.add_argument(
        "--watch", action="store_true", help="run again when the script or its data changes"
    )
    parser.add_argument("--version", action="version", version=f"modeldsl {__version__}")
    return parser


def _setting(argument: str) -> tuple[str, str]:
    name, equals, value = _typed(argument).partition("=")
    if not name.strip() or not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {argument!r}")
    return name.strip(), value


def _typed(argument: str) -> str:
    # In the C locale, Python hands over UTF-8 arguments as escaped bytes.
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def main(argv: Sequence[str] | None = None) -> int:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed, as by `>&-`
            setattr(sys, name, stream := Path(os.devnull).open("w"))  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # the locale may lack ² or λ
    gc.set_threshold(MANY_OBJECTS)  # importing the libraries makes many objects and no garbage
    atexit.register(gc.freeze)
    try:
        try:
            return _run(argv)
        finally:  # argparse leaves its words in the buffers
            write(sys.stdout, "")
            _complain("")
    except KeyboardInterrupt:
        _complain("Interrupted.\n")
        return INTERRUPTED
    except OSError as problem:  # the output itself has nowhere to go, as on a full disk
        _complain(f"error: The output could not be written: {problem.strerror}.\n")
        return SCRIPT_ERROR


def _complain(text: str) -> None:
    with contextlib.suppress(OSError):
        write(sys.stderr, text)


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    path = Path(args.script) if args.script not in (None, "-") else None
    has_script = bool(args.script or args.text) or bool(sys.stdin and not sys.stdin.isatty())
    if complaint := _wrong_call(args, path, has_script) or _wrong_report(args, path):
        parser.error(complaint)
    if not has_script:
        from modeldsl.frontends.prompt.loop import repl

        return repl(None, args.strict)

    from modeldsl.frontends.jobs import read_script

    job = _job(args, path)
    try:
        if args.watch and path:
            from modeldsl.frontends.watching import watch

            watch(job, path)
        try:
            text = _typed("\n".join(args.text)) if args.text else read_script(path)
        except OSError as problem:
            parser.error(f"cannot read {path or 'standard input'}: {problem.strerror}")
    except ScriptError as error:
        job.sink.error(error)
        return SCRIPT_ERROR
    if args.check:
        return _check(text, job, args.format == "text")
    status = OK if job.run(text, session := job.session()) else SCRIPT_ERROR
    if not args.interactive:
        return status
    from modeldsl.frontends.prompt.loop import repl

    session.workspace.folder = Path()
    return repl(session, args.strict)


def _wrong_call(args: argparse.Namespace, path: Path | None, has_script: bool) -> str | None:
    if not has_script and (args.check or args.report or args.params or args.format == "json"):
        return "--check, --report, --set and --format json need a script"
    if not sys.stdin and not args.text and not path:
        return "standard input is closed, so name a script"
    if args.check and (args.report or args.interactive):
        return "--check runs nothing, so it does not go with --report or -i"
    if args.watch and not (path and path.is_file()):
        return f"there is no file {path} to watch" if path else "--watch needs a script in a file"
    if args.watch and (args.check or args.interactive):
        return "--watch does not go with --check or -i"
    if args.interactive and not (sys.stdin and sys.stdin.isatty()):
        return "-i needs a terminal on standard input"
    if path and path.suffix.lower() in _DATA_SUFFIXES:
        return f"{args.script} is data, not a script; try: modeldsl -i -e 'load {args.script}'"
    return None


def _wrong_report(args: argparse.Namespace, script: Path | None) -> str | None:
    if not args.report:
        return "--hide-statements needs --report" if args.hide_statements else None
    if args.report.suffix.lower() not in (".html", ".md"):
        return "--report writes .html or .md"
    try:
        check_free(args.report, replace=True)
        check_not_input(args.report, [script or Path("/dev/stdin")])
    except ScriptError as error:
        return f"--report: {error}"
    return None


def _job(args: argparse.Namespace, path: Path | None) -> Job:
    from modeldsl.frontends.jobs import Job
    from modeldsl.render.sinks import JsonSink, TextSink

    sink = JsonSink() if args.format == "json" else TextSink(str(path or ""), echo=True)
    report = None
    if args.report:
        from modeldsl.render.reports import Report

        report = Report(args.report, shows_statements=not args.hide_statements)
    return Job(path, path.parent if path else Path(), sink, args.strict, dict(args.params), report)


def _check(text: str, job: Job, says_so: bool) -> int:
    from modeldsl.binding.scripts import check_script

    try:
        errors = check_script(text, job.params, job.folder)
    except ScriptError as error:  # it is too large to look at
        errors = [error]
    for each in errors:
        job.sink.error(each)
    if says_so and not errors:
        write(sys.stdout, "No errors found.\n")
    return SCRIPT_ERROR if errors else OK
