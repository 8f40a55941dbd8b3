"""How many threads the linear algebra gets.

NumPy and SciPy each bring a pool, and on the small matrices of a search the two spin against
each other, taking two to four times as long as one thread. Only large products gain from more.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

_WORTH_THREADS = 2e9  # multiplications
_usual: ContextVar[Any] = ContextVar("usual", default=None)
_limiting = threading.Lock()


@cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401 (its pool must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit may be the whole process's, and only the thread that set it can lift it.

    So while one thread holds it, others leave it alone: they would take it for the host's own.
    """
    with ExitStack() as undo:
        if _limiting.acquire(blocking=False):
            undo.callback(_limiting.release)
            limiter = undo.enter_context(_pools().limit(limits=1))
            undo.callback(_usual.reset, _usual.set(limiter.get_original_num_threads().get("blas")))
        yield


def threads_for(multiplications: float) -> Any:
    """Inside `one_thread`, a context that gives a large product the usual number back."""
    usual = _usual.get()
    return (
        _pools().limit(limits=usual)
        if usual and multiplications > _WORTH_THREADS
        else nullcontext()
    )
