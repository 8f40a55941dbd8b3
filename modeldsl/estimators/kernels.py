"""The switch for our own kernels. They only save time: without them, statsmodels does every fit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_are_on = ContextVar("kernels", default=True)


def are_on() -> bool:
    return _are_on.get()


@contextmanager
def turned_off() -> Iterator[None]:
    token = _are_on.set(False)
    try:
        yield
    finally:
        _are_on.reset(token)
