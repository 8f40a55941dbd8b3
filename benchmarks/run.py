"""Times modeldsl beside its peers, and checks that they choose the same model.

python benchmarks/run.py [WORKLOAD ...]
"""

import json
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow
import pyarrow.csv
from simulated import classification, of_family, regression, with_folds, with_many_levels
from timing import MODELDSL, PEERS_R, Timing, first_prompt, in_process, in_r, whole_process

import modeldsl


class Race(NamedTuple):
    work: str
    ours: Timing
    peer: str
    theirs: Timing | None


def terms_of(formula: str) -> frozenset[str]:
    return frozenset(formula.partition(" ~ ")[2].split(" + "))


def ours(script: str, frame: pd.DataFrame) -> Timing:
    def work() -> frozenset[str]:
        tables = modeldsl.run(script, {"d": frame})[-1].tables
        if "inclusion" in tables:  # the resamples differ, so compare the terms that nearly all pick
            return frozenset(tables["inclusion"].query("share > 0.9").term)
        return frozenset(tables["coefficients"].query("estimate != 0").term) - {"(Intercept)"}

    try:
        return in_process(work)
    except modeldsl.ScriptError:
        return Timing(60, finished=False)


def forward(folder: Path) -> Iterator[Race]:
    frame = regression(100_000, 100)
    timing = ours("step forward y ~ . by bic", frame)
    yield Race(
        "forward by BIC, 100,000 x 100",
        timing,
        "leaps and lm",
        in_r("leaps_forward", frame, folder),
    )


def backward(folder: Path) -> Iterator[Race]:
    frame = regression(10_000, 50)
    timing = ours("step backward y ~ . by bic", frame)
    yield Race(
        "backward by BIC, 10,000 x 50", timing, "R step", in_r("step_backward", frame, folder)
    )


def cv(folder: Path) -> Iterator[Race]:
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import KFold

    frame = regression(10_000, 50)
    x, folds = frame.drop(columns="y"), KFold(10, shuffle=True, random_state=1)

    def peer() -> frozenset[str]:
        scoring = "neg_mean_squared_error"
        selector = SequentialFeatureSelector(
            LinearRegression(), tol=1e-12, scoring=scoring, cv=folds
        )
        return frozenset(x.columns[selector.fit(x.to_numpy(), frame.y.to_numpy()).support_])

    timing = ours("step forward y ~ . by cv", frame)
    yield Race("forward by 10-fold cv, 10,000 x 50", timing, "scikit-learn", in_process(peer))


def each_size(folder: Path) -> Iterator[Race]:
    frame = regression(1000, 40, 0.7)
    timing = ours("subsets y ~ . by bic each size", frame)
    for peer in ("leaps", "lmSubsets"):
        yield Race(
            "subsets, each size, 1,000 x 40",
            timing,
            peer,
            in_r(f"{peer.lower()}_each_size", frame, folder),
        )


def exact(folder: Path) -> Iterator[Race]:
    for predictors, by in (
        (60, "aic"),
        (60, "bic"),
        (70, "aic"),
        (80, "bic"),
        (100, "bic"),
        (120, "bic"),
    ):
        frame = regression(1000, predictors, 0.7)
        timing = ours(f"subsets y ~ . by {by} top 1", frame)
        work = f"subsets top 1 by {by.upper()}, 1,000 x {predictors}"
        yield Race(work, timing, "lmSubsets", in_r(f"lmsubsets_{by}", frame, folder))


def logistic(folder: Path) -> Iterator[Race]:
    frame = classification(20_000, 30)
    timing = ours("step backward y ~ . family binomial by bic", frame)
    yield Race(
        "logistic backward by BIC, 20,000 x 30",
        timing,
        "R step",
        in_r("step_logistic", frame, folder),
    )


def families(folder: Path) -> Iterator[Race]:
    for family in ("negbin", "cox", "multinomial", "ordinal"):
        frame, response = (
            of_family(family, 2000, 30),
            "survival(y, event)" if family == "cox" else "y",
        )
        by = "aic" if family == "multinomial" else "bic"  # there, R's step ignores its k
        timing = ours(f"step backward {response} ~ . family {family} by {by}", frame)
        peer = "stepAIC" if family == "negbin" else "R step"
        yield Race(
            f"{family} backward by {by.upper()}, 2,000 x 30",
            timing,
            peer,
            in_r(f"step_{family}", frame, folder),
        )


def many_levels(folder: Path) -> Iterator[Race]:
    path, frame = folder / "levels.csv", with_many_levels(200_000, 900)
    yield Race("fit with 900 levels, 200,000 rows", ours("fit y ~ .", frame), "", None)
    frame.to_csv(path, index=False)
    timing = whole_process([MODELDSL, "-e", f'load "{path}"; fit y ~ .'])
    yield Race("process: load and fit with 900 levels", timing, "", None)


def stability(folder: Path) -> Iterator[Race]:
    frame = regression(1000, 30)
    timing = ours("step forward y ~ . by bic; stability", frame)
    work = "stability, 1,000 forward searches, 1,000 x 30"
    yield Race(work, timing, "a loop over leaps", in_r("leaps_stability", frame, folder))


def lasso(folder: Path) -> Iterator[Race]:
    frame = with_folds(regression(100_000, 100))
    timing = ours("lasso y ~ . folds fold", frame)
    yield Race(
        "cross-validated lasso, 100,000 x 100",
        timing,
        "cv.glmnet",
        in_r("cv_glmnet", frame, folder),
    )


def large_file(folder: Path) -> Iterator[Race]:
    path = folder / "large.csv"
    pyarrow.csv.write_csv(pyarrow.table(regression(1_000_000, 50)), path)

    def chosen(output: str) -> frozenset[str]:
        return terms_of(json.loads(output.splitlines()[-1])["tables"]["model"][0]["formula"])

    script = f'load "{path}"; step forward y ~ . by bic'
    yield Race(
        "process: load 1,000,000 x 50, forward by BIC",
        whole_process([MODELDSL, "--format", "json", "-e", script], chosen),
        "fread, leaps and lm",
        whole_process(
            ["Rscript", PEERS_R, "whole_process", path], lambda out: frozenset(out.split())
        ),
    )
    yield Race(
        "process: load 1,000,000 x 50",
        whole_process([MODELDSL, "-e", f'load "{path}"']),
        "pandas.read_csv",
        whole_process([sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"]),
    )


def startup(folder: Path) -> Iterator[Race]:
    script = Path(__file__).parent.parent / "examples" / "tips.mdsl"
    imports = "import pandas; from statsmodels.regression.linear_model import OLS"
    peer = "importing pandas and OLS", whole_process([sys.executable, "-c", imports])
    example = whole_process([MODELDSL, script])
    yield Race("process: the tips example", example, *peer)
    in_base_r = (
        "step(lm(tip_percentage ~ meal + party + alcohol + bill, "
        f"read.csv('{script.with_suffix('.csv')}')))"
    )
    yield Race(
        "process: the tips example", example, "base R", whole_process(["Rscript", "-e", in_base_r])
    )
    yield Race("process: --help", whole_process([MODELDSL, "--help"]), *peer)
    yield Race("process: --check", whole_process([MODELDSL, "--check", script]), *peer)
    yield Race("process: the first prompt", first_prompt(folder), *peer)


WORKLOADS = (
    forward,
    backward,
    cv,
    each_size,
    exact,
    logistic,
    families,
    many_levels,
    stability,
    lasso,
    large_file,
    startup,
)


def shown(timing: Timing | None) -> str:
    if timing is None:
        return "not run"
    memory = f", {timing.peak_bytes / 1e6:,.0f} MB" if timing.peak_bytes > 3e8 else ""
    return f"{'' if timing.finished else 'over '}{timing.seconds:.3g} s{memory}"


def main(names: list[str]) -> int:
    workloads = {workload.__name__: workload for workload in WORKLOADS}
    if unknown := set(names) - set(workloads):
        sys.exit(f"There is no workload {', '.join(unknown)}. They are: {', '.join(workloads)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print(
        "| Workload | modeldsl | Peer | Its time | Speed-up | Same model |\n"
        "|---|---|---|---|---|---|"
    )
    disagreements = 0
    for name in names or workloads:
        with tempfile.TemporaryDirectory() as folder:
            for work, timing, peer, theirs in workloads[name](Path(folder)):
                ratio = same = ""
                if theirs and timing.finished:
                    ratio = f"{theirs.seconds / timing.seconds:.3g}x"
                    ratio = ratio if theirs.finished else f"over {ratio}"
                if theirs and theirs.chosen and timing.chosen:
                    same = "yes" if theirs.chosen == timing.chosen else "NO"
                    disagreements += same == "NO"
                print(
                    f"| {work} | {shown(timing)} | {peer} | {shown(theirs)} | {ratio} | {same} |",
                    flush=True,
                )
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
