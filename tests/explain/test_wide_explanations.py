import numpy as np
import pandas as pd

import modeldsl


def test_a_wide_shrunken_fit_is_explained_by_its_largest_terms():
    x = np.random.default_rng(0).normal(size=(60, 100))
    data = pd.DataFrame(x).add_prefix("x").assign(y=5 * x[:, 77] + x[:, 3])
    *_, result = modeldsl.run("ridge y ~ . folds 3; explain", {"d": data})
    (table,) = result.tables.values()
    topics = table.iloc[:, 0].tolist()
    assert topics[1:3] == ["terms", "x77"]
    assert sum(topic.startswith("x") for topic in topics) == 10
