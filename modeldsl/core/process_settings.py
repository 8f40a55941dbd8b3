"""Settings of the whole process that hold while a statement runs, and are then the host's again."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

MANY_OBJECTS = 200_000  # made between two searches for garbage


class Shared:
    """The first thread in makes the setting, and the last one out puts the host's back.

    If each did so itself, a later one would restore an earlier one's.
    """

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self._setting, self._lock = setting, threading.RLock()
        self._users, self._aside = 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._aside.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *problem: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._aside.close()


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """A wide formula is many objects and no garbage, and Python would search them over and over."""
    first, *others = gc.get_threshold()
    gc.set_threshold(first and max(first, MANY_OBJECTS), *others)  # 0 turns collection off
    try:
        yield
    finally:
        gc.set_threshold(first, *others)


collecting_rarely = Shared(_collecting_rarely)
