"""Times work in this process, in R, and as a whole process."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

REPEATS = 5
PEER_PATIENCE = 100  # seconds
PEERS_R = Path(__file__).with_name("peers.R")
MODELDSL = str(Path(sys.executable).with_name("modeldsl"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    chosen: frozenset[str] | None = None  # the terms
    peak_bytes: int = 0
    finished: bool = True


def best_of(work: Callable[[], Timing]) -> Timing:
    """The fastest of a few runs. Slow work is repeated less."""
    runs = [work()]
    while len(runs) < REPEATS and sum(run.seconds for run in runs) < 10:
        runs.append(work())
    return min(runs, key=lambda run: run.seconds)


def in_process(work: Callable[[], frozenset[str]]) -> Timing:
    def once() -> Timing:
        began = time.perf_counter()
        chosen = work()
        return Timing(time.perf_counter() - began, chosen)

    return best_of(once)


def in_r(workload: str, frame: pd.DataFrame, folder: Path) -> Timing | None:
    """With the data already in memory. None if R or the package is absent."""
    if not shutil.which("Rscript"):
        return None
    frame.to_csv(path := folder / "data.csv", index=False)
    command = ["Rscript", PEERS_R, workload, path, str(REPEATS)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PEER_PATIENCE)
    except subprocess.TimeoutExpired:
        return Timing(PEER_PATIENCE, finished=False)
    if done.returncode == 3:
        return None
    done.check_returncode()
    seconds, *chosen = done.stdout.split()
    return Timing(float(seconds), frozenset(chosen))


# A child starts with its parent's peak memory, so a small process stands in between.
_LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def whole_process(
    command: list[str | Path], terms: Callable[[str], frozenset[str]] | None = None
) -> Timing | None:
    def once() -> Timing:
        launch = [sys.executable, "-c", _LAUNCHER, *command]
        *output, last = subprocess.check_output(
            launch, text=True, stdin=subprocess.DEVNULL
        ).splitlines()
        seconds, peak, status = last.split()
        if status not in ("0", "3"):
            raise RuntimeError(f"{command} failed")
        chosen = terms("\n".join(output)) if terms and status == "0" else None
        unit = 1 if sys.platform == "darwin" else 1024
        return Timing(float(seconds), chosen, int(peak) * unit, status == "0")

    timing = best_of(once) if shutil.which(command[0]) else None
    return timing if timing and timing.finished else None


def first_prompt(folder: Path) -> Timing:
    import pty

    def once() -> Timing:
        ours, theirs = pty.openpty()
        began, seen = time.perf_counter(), b""
        environment = os.environ | {"TERM": "xterm", "XDG_STATE_HOME": str(folder)}
        with subprocess.Popen(
            [MODELDSL], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        ) as repl:
            while b"mdsl>" not in seen:
                seen += os.read(ours, 4096)
            seconds = time.perf_counter() - began
            repl.kill()
        os.close(ours)
        os.close(theirs)
        return Timing(seconds)

    return best_of(once)
