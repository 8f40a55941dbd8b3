import os
import signal
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from modeldsl.core import progress
from modeldsl.core.errors import ScriptError
from modeldsl.estimators import kernels
from modeldsl.models import parallel
from modeldsl.models.parallel import mapped


@pytest.fixture
def eager(monkeypatch):
    """Even the least work goes to two workers."""
    monkeypatch.setattr(parallel, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(parallel, "TRIAL_SECONDS", 0)
    with joblib.parallel_config(n_jobs=2):
        yield


def test_small_work_stays_here_and_reports_its_progress():
    heard = []
    with progress.listening(heard.append):
        assert mapped(lambda n: (n, os.getpid()), range(3), "fold") == [
            (n, os.getpid()) for n in range(3)
        ]
    assert heard == ["fold 1 of 3", "fold 2 of 3", "fold 3 of 3"]


def test_long_work_goes_to_workers_and_comes_back_in_order(eager):
    found = mapped(lambda n: (n * n, os.getpid()), iter(range(50)), "resample", 50)
    assert [square for square, _ in found] == [n * n for n in range(50)]
    assert found[0][1] == os.getpid() != found[-1][1]


def test_items_that_are_known_to_be_slow_all_go_to_workers():
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in mapped(lambda n: os.getpid(), range(4), "fold", pace=1)


def test_one_job_keeps_the_work_here(eager):
    with joblib.parallel_config(n_jobs=1):
        assert set(mapped(lambda n: os.getpid(), range(9), "resample")) == {os.getpid()}


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_other_backends(eager, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        assert mapped(lambda n: -n, range(9), "resample") == [-n for n in range(9)]


def test_workers_are_quiet_on_one_thread_and_follow_the_kernels_switch(eager):
    def state(_):
        threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        return threads, kernels.are_on(), np.geterr()["divide"], warnings.filters[0][0]

    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=2):
        assert mapped(state, range(4), "fold")[-1] == ({1}, True, "ignore", "ignore")
        with kernels.turned_off():
            assert mapped(state, range(4), "fold")[-1][1] is False


def test_the_first_error_arrives_whole(eager):
    class Odd(ScriptError):
        def __init__(self, number, other):
            super().__init__(f"At {number}.", other)

    def work(n):
        if n >= 7:
            raise Odd(n, "Stop.")

    with pytest.raises(Odd, match=r"At 7\. Stop\."):
        mapped(work, range(20), "resample")


def test_a_killed_workers_items_are_done_here(eager):
    home = os.getpid()

    def work(n):
        return os._exit(1) if n == 5 and os.getpid() != home else n

    assert mapped(work, range(20), "resample") == list(range(20))


INTERRUPTED = """
import os, signal, time, joblib
from modeldsl.core import progress
from modeldsl.models import parallel
parallel.WORTHWHILE_SECONDS = 0
home = os.getpid()
def nap(seconds):
    if os.getpid() != home and signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, []):
        os.write(2, b"Traceback to come, in a worker that is still starting")
    time.sleep(seconds)
try:
    with joblib.parallel_config(n_jobs=2), progress.listening(lambda text: print(text, flush=True)):
        parallel.mapped(nap, [0.2] * 3 + [600] * 9, "nap")
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("moment", ["nap 2 of", "nap 4 of"])
def test_ctrl_c_stops_the_workers_without_a_traceback(moment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED], start_new_session=True, **pipes
    ) as p:
        next(line for line in p.stdout if line.startswith(moment))
        os.killpg(p.pid, signal.SIGINT)
        out, errors = p.communicate(timeout=60)  # a worker that lived on would hold the pipes
    assert out.endswith("stopped\n") and "Traceback" not in errors, errors
