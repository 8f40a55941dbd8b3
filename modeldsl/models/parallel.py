"""Does the same work on many resamples, on every core once there is enough of it.

A worker takes most of a second to start, so the work begins in this process, which times it. If
what is left would repay the wait, it goes to joblib, under the user's `parallel_config` if any.
"""

from __future__ import annotations

import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from modeldsl.core import progress
from modeldsl.core.memory import available_memory
from modeldsl.core.quiet import quietly
from modeldsl.estimators import kernels
from modeldsl.linalg.threads import one_thread

Item = TypeVar("Item")
Answer = TypeVar("Answer")

TRIAL_SECONDS = 0.05  # of work that is timed before the rest is judged by it
WORTHWHILE_SECONDS = 3.0  # of work left, from which workers repay their start
_BATCH_SECONDS = 0.15
_WORKER_BYTES = 200_000_000  # its libraries
_WORKING_COPIES = 6  # of the data that it is sent

_is_inside = ContextVar("is_inside", default=False)
_unpacked: dict[str, Callable[[Any], Any]] = {}  # in a worker, the latest function, by its key


def mapped(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    noun: str,
    count: int | None = None,
    pace: float = 0.0,
) -> list[Answer]:
    """`function` of each item, in order, reported as "`noun` 12 of 1,000".

    The function may be a closure, but must answer only by the plain data that it returns: a worker
    has a copy of all that it refers to. Given a `count`, the items are drawn only as they are
    needed. `pace` is the seconds that each is known to take, which spares slow ones their trial.
    """
    if count is None:
        items = items if isinstance(items, Sized) else list(items)
        count = len(items)
    run = _Run(function, iter(items), noun, count, [])
    may_share, token = not _is_inside.get(), _is_inside.set(True)
    try:
        if may_share and (pace := run.until_worth_sharing(pace)):
            run.share(pace)
        run.here(run.items)
    finally:
        _is_inside.reset(token)
    return run.answers


def stopwatch() -> Callable[[], float]:
    """Gives the seconds since now; or 0 after an import, which says nothing of the work's pace."""
    began, modules = time.perf_counter(), len(sys.modules)
    return lambda: (time.perf_counter() - began) * (len(sys.modules) == modules)


@dataclass
class _Run:
    function: Callable[[Any], Any]
    items: Iterator[Any]
    noun: str
    count: int
    answers: list[Any]

    @property
    def left(self) -> int:
        return self.count - len(self.answers)

    @property
    def _place(self) -> str:
        return f"{self.noun} {min(len(self.answers) + 1, self.count):,} of {self.count:,}"

    def here(self, items: Iterable[Any]) -> None:
        for item in items:
            with progress.stage(self._place):
                self.answers.append(self.function(item))

    def until_worth_sharing(self, pace: float) -> float:
        """Work here until the rest is worth sharing, and give the seconds for each item; or 0."""
        spent, timed = pace, int(pace > 0)
        while self.left > 1:
            if spent > TRIAL_SECONDS and spent / timed * self.left > WORTHWHILE_SECONDS:
                return spent / timed
            seconds = stopwatch()
            self.here([next(self.items)])
            if taken := seconds():
                spent, timed = spent + taken, timed + 1
        return 0.0

    def share(self, pace: float) -> None:
        """Whatever a worker fails at is done again here, so that its error arrives whole."""
        import cloudpickle
        import joblib

        backend, asked = joblib.parallel.get_active_backend()
        if backend.effective_n_jobs(asked or -1) < 2:
            return
        # As an array, it is sent to each worker once and not with every batch.
        packed = np.frombuffer(cloudpickle.dumps(self.function), np.uint8)
        jobs = asked or -1
        if not asked and isinstance(backend, joblib.parallel.LokyBackend):
            room = available_memory() // (_WORKER_BYTES + _WORKING_COPIES * packed.nbytes)
            if (jobs := min(joblib.cpu_count(), self.left, room)) < 2:
                return
        size = max(1, int(_BATCH_SECONDS / pace))
        key, with_kernels = uuid4().hex, kernels.are_on()
        sent: deque[list[Any]] = deque()

        def tasks() -> Iterator[Any]:
            while batch := list(islice(self.items, size)):
                sent.append(batch)
                yield joblib.delayed(_in_worker)(key, packed, pickle.dumps(batch), with_kernels)

        is_streamed = backend.supports_return_generator
        form = "generator" if is_streamed else "list"
        progress.report(self._place)
        try:
            with joblib.Parallel(jobs, return_as=form, batch_size=1) as workers:
                with _interrupts_held() if is_streamed else nullcontext():
                    batches = workers(tasks())
                for answers in map(pickle.loads, batches):
                    self.answers += answers
                    self.here(sent.popleft()[len(answers) :])
                    progress.report(self._place)
        except BrokenExecutor:  # a worker was killed, most likely for want of memory
            self.items = chain(*sent, self.items)
        finally:
            _unpacked.pop(key, None)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers started inside never hear Ctrl-C. This process does, and it stops them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # the first worker would start it, and that lifts the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _in_worker(key: str, packed: Any, batch: bytes, with_kernels: bool) -> bytes:
    """The answers up to the first failure. joblib is slow over many small arrays, so both come
    already pickled.
    """
    answers, token = [], _is_inside.set(True)
    try:
        with quietly(), one_thread(), nullcontext() if with_kernels else kernels.turned_off():
            if (function := _unpacked.get(key)) is None:
                _unpacked.clear()
                function = _unpacked[key] = pickle.loads(packed)
            with suppress(Exception):
                for item in pickle.loads(batch):
                    answers.append(function(item))
    finally:
        _is_inside.reset(token)
    return pickle.dumps(answers)
