"""Runs a script again whenever it changes, or a file that it reads does.

The system's events only wake us. What decides is whether a file's stamp differs from the one that
it had when it was read, so it does not matter how an editor saves, a change during a run is not
missed, and the script's own output sets nothing off.
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import watchfiles

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.frontends.inputs import files_now, named_paths
from modeldsl.frontends.jobs import Job, read_script
from modeldsl.io.writing import Stamp, real, rewriting, stamp, write

_QUIET_MS = 10  # a burst of events is over after this long without one
_LOOK_ANYWAY_MS = 500  # for a network drive, or a folder that is not there yet

Stamps = dict[Path, Stamp]


def watch(job: Job, script: Path) -> NoReturn:
    """Ends only by an interrupt, or if the system will not watch."""
    with rewriting() as written:
        while True:
            before = dict(written)
            paths, seen = _run(job, script)
            fresh = {path: mark for path, mark in written.items() if mark != before.get(path)}
            seen |= {path: fresh[path] for path in _stamps(job, script, paths) if path in fresh}
            others = f" and {phrasing.count(len(seen) - 1, 'file')}" if len(seen) > 1 else ""
            _say(f"Watching {script}{others}. Ctrl-C stops.")
            gc.collect()  # the last run's data, while there is nothing else to do
            gc.freeze()
            changed = _wait(job, script, paths, seen)
            names = phrasing.listing((path.name for path in changed), 3)
            _say(f"{time.strftime('%H:%M:%S')} {names} changed.", rule=True)


def _run(job: Job, script: Path) -> tuple[list[str], Stamps]:
    """Gives the paths that the script names, and the stamps from before anything was read."""
    paths: list[str] = []
    seen = _stamps(job, script, paths)
    try:
        text = read_script(script)
        paths = named_paths(text, job.params)
    except ScriptError as error:
        job.sink.error(error)
    except OSError as problem:
        job.sink.error(ScriptError(f"{script} cannot be read: {problem.strerror}."))
    else:
        seen = _stamps(job, script, paths) | seen
        job.run(text, session := job.session())
        paths += map(str, session.workspace.inputs - seen.keys())
        seen |= {path: stamp(path) for path in session.workspace.inputs - seen.keys()}
    return paths, seen


def _stamps(job: Job, script: Path, paths: list[str]) -> Stamps:
    return {path: stamp(path) for path in (real(script), *files_now(paths, job.folder))}


def _wait(job: Job, script: Path, paths: list[str], seen: Mapping[Path, Stamp]) -> list[Path]:
    """Gives the files that have changed, come or gone."""

    def changed() -> list[Path]:
        now = _stamps(job, script, paths)
        return [path for path in {**seen, **now} if now.get(path) != seen.get(path)]

    while not (found := changed()):
        try:
            for events in watchfiles.watch(
                *{next(filter(Path.is_dir, path.parents)) for path in seen},
                watch_filter=None,
                recursive=False,
                step=_QUIET_MS,
                rust_timeout=_LOOK_ANYWAY_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                # An editor may move the script aside before it writes the new one.
                if (found := changed()) and (script.exists() or not events):
                    return found
        except FileNotFoundError:  # a folder went before it could be watched
            continue
        except (OSError, RuntimeError) as problem:
            raise ScriptError(
                f"The files cannot be watched: {problem}.",
                "Set WATCHFILES_FORCE_POLLING=1 to look at them at intervals instead.",
            ) from None
    return found


def _say(text: str, rule: bool = False) -> None:
    text = phrasing.printable(text)
    write(sys.stderr, f"\n{f'--- {text} ':-<79}\n\n" if rule else f"{text}\n")
