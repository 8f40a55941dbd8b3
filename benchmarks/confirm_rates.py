"""How often `confirm` and the usual tests call a search significant, on simulated data.

python benchmarks/confirm_rates.py [DATA SETS] [SETTING ...]
"""

import sys

import numpy as np
import pandas as pd

import modeldsl

ROWS, PREDICTORS, LEVEL = 100, 20, 0.05
# The coefficient of each of the first three predictors. The noise has a standard deviation of 1.
SETTINGS = {"noise": 0.0, "weak": 0.3, "strong": 0.5}
REAL = ["x1", "x2", "x3"]


def verdicts(coefficient: float, seed: int) -> dict[str, float]:
    random = np.random.default_rng([seed, round(100 * coefficient)])
    x = random.normal(size=(ROWS, PREDICTORS))
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(PREDICTORS)])
    frame["y"] = coefficient * frame[REAL].sum(axis=1) + random.normal(size=ROWS)
    *_, search, confirm = modeldsl.run(f"step backward y ~ .; confirm seed {seed}", {"d": frame})
    found = {
        "F test: whole": search.tables["model"].f_p_value[0] <= LEVEL,
        "confirm: whole": confirm.tables["tests"].p_value[0] <= LEVEL,
    }
    real = set(REAL if coefficient else [])
    for name, table in {
        "t tests": search.tables["coefficients"],
        "confirm": confirm.tables["terms"],
    }.items():
        called = set(table.term[table.p_value <= LEVEL]) - {"(Intercept)"}
        found[f"{name}: any useless term"] = bool(called - real)
        found[f"{name}: each real term"] = len(called & real) / len(real) if real else np.nan
    return found


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    for setting in sys.argv[2:] or SETTINGS:
        found = pd.DataFrame([verdicts(SETTINGS[setting], seed) for seed in range(count)])
        rates = found.astype(float).agg(["mean", "sem"]).T.dropna()
        print(f"{setting}, {count} data sets\n{rates.to_string(float_format='{:.1%}'.format)}\n")
