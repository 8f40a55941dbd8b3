"""Times each statement once on each family, with its text laid out, on simulated data.

python benchmarks/statements.py [ROWS]
"""

import sys
import time

import pandas as pd
from simulated import classification, of_family, regression

import modeldsl

PREDICTORS = 10
STATEMENTS = [
    "fit {}",
    "subsets {} top 1",
    "step forward {} by cv brief",
    "step backward {} brief",
    "summary robust",
    "explain",
    "diagnose",
    "anova type 2",
    "effects",
    "plot residuals",
    "evaluate on d",
    "predict on d interval confidence",
    "crossvalidate",
    "bootstrap resamples 10",
]


def seconds(family: str, frame: pd.DataFrame) -> dict[str, float]:
    response = "survival(y, event)" if family == "cox" else "y"
    formula, session, times = f"{response} ~ . family {family}", modeldsl.Session({"d": frame}), {}
    session.run(f"fit {formula}; plot")  # the libraries load once
    for statement in STATEMENTS:
        began = time.perf_counter()
        str(session.run(statement.format(formula))[0])
        times[statement.format("...")] = time.perf_counter() - began
    return times


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 10_000, PREDICTORS
    frames = {"gaussian": regression(*size), "binomial": classification(*size)}
    frames |= {name: of_family(name, *size) for name in ("negbin", "multinomial", "ordinal", "cox")}
    print(f"| Statement | {' | '.join(frames)} |\n|{'---|' * (len(frames) + 1)}")
    table = pd.DataFrame({family: seconds(family, frame) for family, frame in frames.items()})
    for statement, row in table.iterrows():
        print(f"| `{statement}` | {' | '.join(f'{each:.2f}' for each in row)} |")
