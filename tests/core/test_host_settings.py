import subprocess
import sys

# In a process of its own, as the tests' limit on threads would stand in the way of any other.
PROGRAM = """
import gc, threading, warnings
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from modeldsl import run
from modeldsl.core import progress

def settings():
    threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return threads, list(warnings.filters), warnings._showwarnmsg_impl, gc.get_threshold()

def search(inside, wait_for):
    with progress.listening(lambda _: (inside.set(), wait_for.wait())):
        run("load example tips; step forward tip ~ bill")

import scipy.linalg
setter = threading.Thread(target=threadpool_limits, args=[2])
setter.start(), setter.join()
first_in, second_in, first_out = (threading.Event() for _ in range(3))
before = settings()
with ThreadPoolExecutor(2) as pool:
    first = pool.submit(search, first_in, second_in)
    first_in.wait()
    during = settings()
    second = pool.submit(search, second_in, first_out)
    first.result(), first_out.set(), second.result()
assert during != before == settings()
"""


def test_overlapping_sessions_leave_the_hosts_settings_as_they_were():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, timeout=100)
