"""Times `average` over every subset of simulated predictors: python benchmarks/averaging.py"""

import simulated
from timing import in_process

import modeldsl

WORKLOADS = [
    ("linear, 1,000 rows, 2^20 models", simulated.regression(1000, 20, 0.5), ""),
    ("linear, 1,000 rows, 2^22 models", simulated.regression(1000, 22, 0.5), ""),
    ("logistic, 1,000 rows, 2^10 models", simulated.classification(1000, 10), "family binomial"),
]


def seconds(frame, clauses):
    def work():
        tables = modeldsl.run(f"average y ~ . {clauses}", {"data": frame})[-1].tables
        return frozenset(tables["importance"].query("weight > 0.5").term)

    return in_process(work).seconds


if __name__ == "__main__":
    for name, frame, clauses in WORKLOADS:
        print(f"{name}: {seconds(frame, clauses):.2f} s")
