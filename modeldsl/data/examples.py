"""The data sets that `load example` knows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from modeldsl.core.shipped import shipped

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Example:
    summary: str
    source: Path | Callable[[], DataFrame]


def _statsmodels(name: str) -> Callable[[], DataFrame]:
    return lambda: import_module(f"statsmodels.datasets.{name}").load_pandas().data


def _diabetes() -> DataFrame:
    from sklearn.datasets import load_diabetes

    return load_diabetes(as_frame=True, scaled=False).frame.rename(
        columns={"target": "progression"}
    )


def _breast_cancer() -> DataFrame:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    return data.data.assign(diagnosis=data.target_names[data.target])


EXAMPLES = {
    "tips": Example("Simulated restaurant bills and tips.", shipped("examples/tips.csv")),
    "tips_test": Example("More simulated bills, to test on.", shipped("examples/tips-test.csv")),
    "noise": Example(
        "Simulated: y and 20 predictors, all unrelated.", shipped("examples/noise.csv")
    ),
    "diabetes": Example(
        "Disease progression in 442 patients (Efron, Hastie, Johnstone and Tibshirani, 2004).",
        _diabetes,
    ),
    "breast_cancer": Example(
        "Cell measurements and diagnosis of 569 tumours (Wolberg, Street and Mangasarian, 1995).",
        _breast_cancer,
    ),
    "longley": Example("US employment, highly collinear (Longley, 1967).", _statsmodels("longley")),
    "stackloss": Example(
        "21 days of an ammonia plant (Brownlee, 1965).", _statsmodels("stackloss")
    ),
    "engel": Example("Food spending and income (Engel, 1857).", _statsmodels("engel")),
    "grunfeld": Example("Investment by 11 US firms (Grunfeld, 1958).", _statsmodels("grunfeld")),
    "statecrime": Example(
        "Crime and poverty by US state in 2009 (Statistical Abstract of the United States).",
        _statsmodels("statecrime"),
    ),
    "anes96": Example(
        "Votes in 1996 (American National Election Studies).", _statsmodels("anes96")
    ),
    "randhie": Example(
        "Doctor visits of 20,190 people (RAND Health Insurance Experiment).",
        _statsmodels("randhie"),
    ),
}
