"""How many threads the linear algebra gets.

NumPy and SciPy each bring a pool, and on the small matrices of a search the two spin against
each other, taking two to four times as long as one thread. Only large products gain from more.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

_WORTH_THREADS = 2e9  # multiplications
_usual: ContextVar[Any] = ContextVar("usual", default=None)


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401 (its pool must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    with _pools().limit(limits=1) as limiter:
        token = _usual.set(limiter.get_original_num_threads().get("blas"))
        try:
            yield
        finally:
            _usual.reset(token)


def threads_for(multiplications: float) -> Any:
    """Inside `one_thread`, a context that gives a large product the usual number back."""
    usual = _usual.get()
    return (
        _pools().limit(limits=usual)
        if usual and multiplications > _WORTH_THREADS
        else nullcontext()
    )
