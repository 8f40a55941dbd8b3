"""The examples that write files, run in a copy of their folder."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

from modeldsl.frontends.cli import main


@pytest.fixture(autouse=True)
def examples(own_folder):
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)


def test_the_nightly_job_scores_and_fails_before_it_writes(capsys):
    assert main(["nightly/train.mdsl"]) == main(["nightly/score.mdsl"]) == 0
    bills = pd.read_csv("tips-test.csv")
    np.testing.assert_allclose(
        pd.read_csv("nightly/scores-latest.csv").prediction,
        runpy.run_path("nightly/tipping.py")["predict"](bills),
        1e-9,
    )
    bills.assign(tip=bills.tip * 3).to_csv("nightly/stale.csv", index=False)
    assert main(["nightly/score.mdsl", "--set", "bills=stale.csv", "--set", "night=bad"]) == 1
    assert "Expected rmse < 2.5" in "".join(capsys.readouterr())
    assert not Path("nightly/scores-bad.csv").exists()


def test_the_submission_has_a_price_for_every_row():
    assert main(["submission/submission.mdsl"]) == 0
    submission, test = (pd.read_csv(f"submission/{name}.csv") for name in ("submission", "test"))
    assert list(submission) == ["id", "price"]
    assert submission.id.equals(test.id)
    assert submission.price.between(50_000, 1_000_000).all()


def test_the_house_sales_are_what_their_script_writes():
    subprocess.run([sys.executable, "submission/simulate.py", "."], check=True)
    for name in ("train.csv", "test.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv(f"submission/{name}"))
