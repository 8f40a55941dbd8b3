import numpy as np
import pandas as pd
from conftest import last, said


def test_split_warns_of_copied_measurements():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 2)), columns=["x", "y"])
    copied = pd.concat([frame, frame.head(4)], ignore_index=True)
    assert "4 of the 44 rows are copies" in said(last("split test 20%", d=copied))
    assert not said(last("drop duplicates; split test 20%", d=copied))
    assert not said(last("split test 20%", d=copied.head(42)))


def test_discrete_rows_recur_by_chance():
    frame = pd.DataFrame(np.random.default_rng(1).integers(1, 6, (200, 2)) / 2, columns=["x", "y"])
    assert not said(last("split test 20%", d=frame))
