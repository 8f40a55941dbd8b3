"""Writes the simulated data sets in this folder: python examples/simulate.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def tips(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """Bills at an imaginary restaurant, where larger bills get a slightly smaller share."""

    def pick(shares: dict[str | int, float]) -> np.ndarray:
        return random.choice(list(shares), rows, p=list(shares.values()))

    def yes(chance: float | np.ndarray) -> np.ndarray:
        return np.where(random.random(rows) < chance, "Yes", "No")

    meal = pick({"Lunch": 0.3, "Dinner": 0.5, "Late Night": 0.2})
    party = pick({1: 0.2, 2: 0.4, 3: 0.2, 4: 0.12, 5: 0.05, 6: 0.03})
    alcohol = yes(np.where(meal == "Lunch", 0.15, 0.45))
    per_head = np.exp(random.normal(2.3, 0.3, rows) + 0.3 * (meal == "Dinner"))
    bill = (party * per_head * np.where(alcohol == "Yes", 1.3, 1)).round(2)
    tip = (bill * np.exp(random.normal(-1.65, 0.22, rows) - 0.003 * bill)).round(2)
    return pd.DataFrame(
        {
            "day": pick({"Tuesday": 0.3, "Friday": 0.3, "Saturday": 0.4}),
            "meal": meal,
            "payment": pick({"Cash": 0.3, "Credit": 0.7}),
            "party": party,
            "age": pick({"Yadult": 0.35, "Middle": 0.45, "SenCit": 0.2}),
            "gift_card": yes(0.08),
            "comps": yes(0.08),
            "alcohol": alcohol,
            "bday": yes(0.06),
            "bill": bill,
            "w_tip": (bill + tip).round(2),
            "tip": tip,
            "tip_percentage": (tip / bill).round(6),
        }
    )


def noise(random: np.random.Generator) -> pd.DataFrame:
    """A response and twenty predictors that have nothing to do with it."""
    names = ["y", *(f"x{number}" for number in range(1, 21))]
    return pd.DataFrame(random.normal(size=(100, 21)).round(3), columns=names)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    random = np.random.default_rng(59)
    tables = {"tips": tips(random, 130), "tips-test": tips(random, 40), "noise": noise(random)}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
