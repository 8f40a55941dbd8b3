"""A line on standard error that shows what a slow statement is doing."""

from __future__ import annotations

import itertools
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from modeldsl.core import phrasing, progress

_PATIENCE = 1.0  # seconds before anything is shown


@contextmanager
def showing_activity() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    latest, began, done = ["working"], time.monotonic(), threading.Event()

    def animate() -> None:
        if done.wait(_PATIENCE):
            return
        room = shutil.get_terminal_size().columns - 3  # the terminal may echo ^C
        for spinner in itertools.cycle("|/-\\"):
            text = (
                f"{spinner} {phrasing.printable(latest[0])} ({time.monotonic() - began:.0f} s; "
                "Ctrl-C stops)"
            )
            print(f"\r{text[:room]}\x1b[K", end="", file=sys.stderr, flush=True)
            if done.wait(0.15):
                break
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=animate, daemon=True)
    thread.start()
    try:
        with progress.listening(lambda text: latest.__setitem__(0, text)):
            yield
    finally:
        done.set()
        thread.join()
