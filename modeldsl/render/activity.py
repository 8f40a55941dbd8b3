"""A line on standard error that shows what a slow statement is doing."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from modeldsl.core import phrasing, progress

if TYPE_CHECKING:
    from rich.text import Text

PATIENCE = 1.0  # seconds before anything is shown


class Activity:
    """The latest word from a running statement, and how long it has run."""

    def __init__(self) -> None:
        self._latest, self._began = "working", time.monotonic()

    def hear(self, text: str) -> None:
        self._latest = text

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def line(self, way_out: str) -> str:
        return f"{phrasing.printable(self._latest)} ({self.seconds:.0f} s; {way_out})"

    def __rich__(self) -> Text:
        from rich.text import Text

        return Text(self.line("Ctrl-C stops"), no_wrap=True, overflow="ellipsis")


@contextmanager
def showing_activity() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    activity, shown = Activity(), ExitStack()

    def show() -> None:
        from rich.console import Console

        status = Console(stderr=True).status(activity, spinner="line")
        shown.enter_context(status)

    with shown, progress.listening(activity.hear):
        timer = threading.Timer(PATIENCE, show)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
