"""Answers from R, on data that ships with the project or its dependencies: see r/answers.R."""

import json

import numpy as np
import pytest
from conftest import ROOT, last

ANSWERS = json.loads((ROOT / "tests" / "r" / "answers.json").read_text())


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda a: f"{a['script'][13:]}: {a['table']}")
def test_agrees_with_r(answer):
    table = last(answer["script"]).tables[answer["table"]]
    for name, values in answer["columns"].items():
        expected = np.array(values, float)
        np.testing.assert_allclose(table[name], expected, answer["tolerance"], 1e-10, err_msg=name)
