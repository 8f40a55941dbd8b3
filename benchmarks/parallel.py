"""Times resampling on one core and on all of them, and checks that the answers are the same.

python benchmarks/parallel.py [SECONDS]

Each statement is sized to take about SECONDS (10) on one core. Every run is a new process, so the
time to start the workers counts. Run it on a machine that is otherwise idle.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import joblib
from simulated import classification, regression

import modeldsl

# The data, the model, the statement, and the count with which it is first timed.
WORKLOADS = [
    (lambda: regression(1000, 30), "step forward y ~ . by bic", "stability resamples {}", 500),
    (lambda: regression(1000, 30), "step backward y ~ .", "bootstrap resamples {}", 300),
    (lambda: regression(400, 20), "lasso y ~ .", "stability resamples {}", 20),
    (
        lambda: classification(5000, 20),
        "step backward y ~ . family binomial",
        "crossvalidate repeats {}",
        2,
    ),
]


def _run(workload: int, count: int, jobs: int | None) -> tuple[float, dict]:
    data, model, statement, _ = WORKLOADS[workload]
    session = modeldsl.Session({"d": data()})
    session.run(model)
    with joblib.parallel_config(n_jobs=jobs):
        began = time.perf_counter()
        tables = session.run(statement.format(count))[-1].tables
        seconds = time.perf_counter() - began
    joblib.externals.loky.get_reusable_executor().shutdown()  # or this process would wait on them
    return seconds, tables


def timed(workload: int, count: int, jobs: int | None) -> tuple[float, dict]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_run, workload, count, jobs).result()


def main(seconds: float) -> int:
    print(f"{joblib.cpu_count()} cores\n")
    print("| Model | Statement | One core | All | Speed-up | Same answers |\n" + "|---" * 6 + "|")
    differences = 0
    for workload, (_, model, statement, trial) in enumerate(WORKLOADS):
        count = max(1, round(trial * seconds / timed(workload, trial, 1)[0]))
        (alone, expected), (shared, found) = (timed(workload, count, jobs) for jobs in (1, None))
        is_same = all(table.equals(found[name]) for name, table in expected.items())
        differences += not is_same
        print(
            f"| `{model}` | `{statement.format(count)}` | {alone:.1f} s | {shared:.1f} s | "
            f"{alone / shared:.2f}x | {'yes' if is_same else 'NO'} |",
            flush=True,
        )
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 10))
