"""Keeps the libraries' own warnings from users, who get notes in plain words instead."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class _HostsFilters:
    """The filters are the whole process's, so the first thread in sets them aside, and the last
    one out puts them back. If each did so itself, a later one would restore an earlier one's.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._aside = threading.RLock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                # Recording, since statsmodels switches its warnings on when it is first imported.
                self._aside.enter_context(warnings.catch_warnings(record=True))
            self._users += 1

    def __exit__(self, *problem: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._aside.close()


_filters_set_aside = _HostsFilters()


@contextmanager
def quietly() -> Iterator[None]:
    import numpy as np

    with _filters_set_aside, np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield
