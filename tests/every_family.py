"""One simulated table with a response for every family."""

import numpy as np
import pandas as pd

# For each case, the response and the clauses of a statement that makes a model of it.
CASES = {
    "linear": ("y", ""),
    "weighted": ("y", "weights w"),
    "robust": ("y", "robust"),
    "clustered": ("y", "cluster site"),
    "log-link": ("amount", "link log"),
    "logistic": ("yes", "family binomial"),
    "probit": ("yes", "family binomial link probit"),
    "quasibinomial": ("yes", "family quasibinomial"),
    "poisson": ("count", "family poisson"),
    "quasipoisson": ("count", "family quasipoisson"),
    "negbin": ("count", "family negbin"),
    "gamma": ("amount", "family gamma"),
    "multinomial": ("grade", "family multinomial"),
    "ordinal": ("grade", "family ordinal"),
    "cox": ("survival(days, event)", ""),
}


def table(rows=160, seed=0, strength=1.0):
    """Every response follows `a`, and `g` a little. None follows `b` or `c`."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    g = random.choice(list("pqr"), rows)
    eta = strength * (0.8 * a + 0.4 * (g == "q"))
    return pd.DataFrame(
        {
            "a": a,
            "b": 10 + 3 * b + a,
            "c": c,
            "g": g,
            "w": random.uniform(0.5, 2, rows),
            "site": np.arange(rows) % 25,
            "y": eta + random.normal(size=rows),
            "yes": (1.5 * eta > random.logistic(size=rows)).astype(int),
            "count": random.poisson(np.exp(1 + eta) * random.gamma(3, 1 / 3, rows)),
            "amount": np.exp(eta / 2) * random.gamma(8, 1 / 8, rows),
            "grade": np.array(list("ABC"))[
                np.digitize(1.5 * eta + random.logistic(size=rows), [-0.6, 0.8])
            ],
            "days": random.exponential(np.exp(-eta)),
            "event": (random.random(rows) < 0.8).astype(int),
        }
    )


def chances(predictions):
    """The table of `predict` as numbers: a column for each level, or else just one."""
    levels = predictions.filter(regex=r"^p\[")
    return (levels if levels.shape[1] else predictions[["prediction"]]).to_numpy(float)
