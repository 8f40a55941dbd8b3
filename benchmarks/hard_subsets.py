"""Times exact searches of scopes that are aliased, collinear, logistic or cross-validated.

python benchmarks/hard_subsets.py [WORKLOAD ...]

The houses are simulated. To use De Cock's Ames data, set AMES to the path of AmesHousing.csv.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from run import ours, shown
from simulated import regression
from sklearn.datasets import load_breast_cancer, load_diabetes
from timing import in_r


def ames(path: str) -> pd.DataFrame:
    """A gap in a category becomes a level, and one in a number becomes the median."""
    frame = pd.read_csv(path).drop(columns=["Order", "PID"]).rename(columns={"SalePrice": "y"})
    return frame.fillna(frame.median(numeric_only=True)).fillna("None")


def houses(rows: int = 2930) -> pd.DataFrame:
    """Shaped like Ames: 36 numbers and 43 categories with rare levels, and its kinds of alias."""
    if path := os.environ.get("AMES"):
        return ames(path)
    random = np.random.default_rng(1)
    traits = random.normal(size=(rows, 4))

    def related() -> np.ndarray:
        return traits @ random.normal(size=4) / 2 + random.normal(size=rows)

    numbers = {f"x{j}": related().round(3) for j in range(34)}
    codes = []
    for count in [28, 16, 17, *random.integers(2, 9, 40)]:
        shares = np.cumsum(random.dirichlet(np.full(count, 0.7)))[:-1]
        codes.append(np.digitize(values := related(), np.quantile(values, shares)))
    for sharing in (codes[3:6], codes[6:9]):  # no basement, and no garage
        absent = random.random(rows) < 0.04
        for column in sharing:
            column[absent] = -1
    effects = [*numbers.values(), *(random.normal(size=30)[column] for column in codes)]
    signal = random.permutation(len(effects)).clip(4) ** -1.3 @ np.array(effects)
    return pd.DataFrame(
        numbers
        | {"basement": numbers["x0"] + numbers["x1"] + numbers["x2"]}
        | {"living": numbers["x3"] + numbers["x4"] + numbers["x5"]}
        | {f"g{j}": [f"level{code}" for code in column] for j, column in enumerate(codes)}
        | {"y": signal + signal.std() / 3 * random.normal(size=rows)}
    )


def diabetes() -> pd.DataFrame:
    """The ten standardised columns, their products, and the squares of all but sex: 64 in all."""
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    x /= x.std()
    pairs = itertools.combinations_with_replacement(x, 2)
    return x.assign(**{f"{a}_{b}": x[a] * x[b] for a, b in pairs if not a == b == "sex"}, y=y)


def logistic() -> pd.DataFrame:
    frame = regression(2000, 45, 0.7)
    return frame.assign(y=(frame.y > 0).astype(int))


def breast_cancer() -> pd.DataFrame:
    x, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return x.assign(y=y)


WORKLOADS = {
    "houses": (houses, "by bic"),
    "houses_max": (houses, "by bic max 8"),
    "diabetes": (diabetes, "by bic top 1"),
    "diabetes_top": (diabetes, "by aic top 10"),
    "diabetes_sizes": (diabetes, "by bic each size"),
    "logistic": (logistic, "family binomial by bic top 1"),
    "breast_cancer": (breast_cancer, "family binomial by bic top 1"),
    "cv": (lambda: regression(1000, 28, 0.7), "by cv"),
}
IN_LMSUBSETS = {"diabetes": "lmsubsets_bic", "diabetes_sizes": "lmsubsets_each_size"}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(WORKLOADS):
        sys.exit(f"There is no workload {', '.join(unknown)}. They are: {', '.join(WORKLOADS)}.")
    print("| Workload | Rows x terms | Search | modeldsl | lmSubsets |\n|---|---|---|---|---|")
    disagreements = 0
    for name in names or WORKLOADS:
        build, clauses = WORKLOADS[name]
        frame, theirs = build(), None
        timing = ours(f"subsets y ~ . {clauses}", frame)
        if name in IN_LMSUBSETS:
            with tempfile.TemporaryDirectory() as folder:
                theirs = in_r(IN_LMSUBSETS[name], frame, Path(folder))
        differs = bool(theirs and theirs.chosen and timing.chosen not in (None, theirs.chosen))
        disagreements += differs
        shape = f"{len(frame):,} x {frame.shape[1] - 1}"
        peer = shown(theirs) + ", ANOTHER MODEL" * differs
        print(f"| {name} | {shape} | `{clauses}` | {shown(timing)} | {peer} |", flush=True)
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
