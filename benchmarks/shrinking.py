"""Times whole cross-validated statements beside cv.glmnet, on simulated data and the same folds.

python benchmarks/shrinking.py [WORKLOAD ...]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from run import ours, shown
from simulated import with_folds
from timing import REPEATS, Timing


class Workload(NamedTuple):
    statement: str
    family: str
    rows: int
    predictors: int
    real: int = 15
    correlation: float = 0.0  # of neighbouring predictors

    def frame(self) -> pd.DataFrame:
        random = np.random.default_rng(1)
        x = random.normal(size=(self.predictors, self.rows))
        for j in range(1, self.predictors):
            x[j] = self.correlation * x[j - 1] + np.sqrt(1 - self.correlation**2) * x[j]
        signal = x[random.choice(self.predictors, self.real, replace=False)].sum(axis=0)
        y = {
            "gaussian": signal + signal.std() / 2 * random.normal(size=self.rows),
            "binomial": (signal + random.logistic(size=self.rows) > 0).astype(int),
            "poisson": random.poisson(np.exp(1 + signal / signal.std())),
        }[self.family]
        return with_folds(pd.DataFrame(x.T).add_prefix("x").assign(y=y).round(6))


WORKLOADS = {
    "wide": Workload("lasso", "gaussian", 200, 5000),
    "net": Workload("elasticnet", "gaussian", 200, 5000),
    "correlated": Workload("lasso", "gaussian", 200, 5000, correlation=0.9),
    "wide_logistic": Workload("lasso", "binomial", 200, 5000),
    "wide_poisson": Workload("lasso", "poisson", 200, 5000),
    "ridge": Workload("ridge", "gaussian", 200, 5000),
    "square": Workload("lasso", "gaussian", 3000, 1000, real=100),
    "small_square": Workload("lasso", "gaussian", 300, 300),
    "tall_logistic": Workload("lasso", "binomial", 20_000, 100),
    "small": Workload("lasso", "gaussian", 263, 19, real=6, correlation=0.9),
    "genes": Workload("lasso", "gaussian", 200, 50_000),
}


def cv_glmnet(workload: Workload, frame: pd.DataFrame) -> Timing | None:
    """With the matrix already in memory. None if R or glmnet is absent."""
    if not shutil.which("Rscript"):
        return None
    mix = {"lasso": 1, "elasticnet": 0.5, "ridge": 0}[workload.statement]
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        arguments = [Path(__file__).with_suffix(".R"), path, workload.family, mix, REPEATS]
        done = subprocess.run(["Rscript", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode == 3:
        return None
    done.check_returncode()
    seconds, *chosen = done.stdout.split()
    return Timing(float(seconds), frozenset(chosen))


def main(names: list[str]) -> None:
    if unknown := set(names) - set(WORKLOADS):
        sys.exit(f"There is no workload {', '.join(unknown)}. They are: {', '.join(WORKLOADS)}.")
    print("| Workload | modeldsl | cv.glmnet | Speed-up | Columns: ours, its, both |")
    print("|---|---|---|---|---|")
    for workload in (WORKLOADS[name] for name in names or WORKLOADS):
        frame = workload.frame()
        timing = ours(f"{workload.statement} y ~ . family {workload.family} folds fold", frame)
        theirs = cv_glmnet(workload, frame)
        ratio = columns = ""
        if theirs and timing.chosen is not None:
            ratio = f"{theirs.seconds / timing.seconds:.3g}x"
            sets = timing.chosen, theirs.chosen, timing.chosen & theirs.chosen
            columns = ", ".join(f"{len(chosen):,}" for chosen in sets)
        work = (
            f"{workload.family} {workload.statement}, {workload.rows:,} x {workload.predictors:,}"
        )
        work += ", correlated" * bool(workload.correlation)
        time = shown(timing) if timing.finished else "refused"
        print(f"| {work} | {time} | {shown(theirs)} | {ratio} | {columns} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
