"""Long work says how far it is; whoever runs the statement decides whether to show that."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(text: str) -> None:
    if listener := _listener.get():
        listener(text)


@contextmanager
def stage(text: str) -> Iterator[None]:
    """Report `text`, and put it before whatever the work inside reports."""
    report(text)
    outer = _listener.get()
    with listening(outer and (lambda inner: outer(f"{text}, {inner}"))):
        yield
