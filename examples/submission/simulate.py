"""Writes the simulated house sales in this folder: python simulate.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

PREMIUMS = {"Centre": 0.25, "Harbour": 0.15, "Hills": 0.05, "Mills": -0.15, "Island": 0.3}


def houses(random: np.random.Generator, rows: int) -> pd.DataFrame:
    area = np.exp(random.normal(4.7, 0.3, rows)).round()
    built = random.integers(1920, 2021, rows)
    district = random.choice(list(PREMIUMS), rows, p=[0.3, 0.25, 0.25, 0.18, 0.02])
    has_garage = random.random(rows) < 0.75
    worth = 8.6 + 0.8 * np.log(area) + 0.003 * (built - 1970) + 0.08 * has_garage
    worth += [PREMIUMS[name] for name in district] + random.normal(0, 0.1, rows)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "area": pd.array(area, "Int64"),
            "built": pd.Series(built, dtype="Int64").mask(random.random(rows) < 0.05),
            "frontage": pd.Series(random.integers(6, 30, rows), dtype="Int64").mask(
                random.random(rows) < 0.15
            ),
            "district": district,
            "garage": np.where(has_garage, random.choice(["Attached", "Detached"], rows), None),
            "price": np.exp(worth).round(-2).astype(int),
        }
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    sales = houses(np.random.default_rng(14), 260)
    train, test = sales[:200], sales[200:].drop(columns="price")
    # As in real contests, the test rows have a gap and a level that training never had.
    test.loc[203, "area"], test.loc[210, "district"] = pd.NA, "Airport"
    for name, table in {"train": train, "test": test}.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
