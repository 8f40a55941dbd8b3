"""Long work says how far it is; whoever runs the statement decides whether to show that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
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


def counted(items: Sequence[Item], noun: str) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        report(f"{noun} {done:,} of {len(items):,}")
        yield item
