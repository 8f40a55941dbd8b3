import os
from pathlib import Path

import pandas as pd
import pytest
from conftest import failure

import modeldsl

CONTENT = "x,y\n1,2\n2,3\n3,5\n"


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("save to {} replace", "other.csv"),
        ("save script to {} replace", "other.mdsl"),
        ("plot to {}", "other.svg"),
    ],
)
def test_no_output_replaces_a_loaded_file(statement, name, link):
    Path("d.csv").write_text(CONTENT)
    link("d.csv", name)
    assert "not replaced" in failure(f"load d.csv; fit y ~ x; {statement.format(name)}")
    assert Path("d.csv").read_text() == CONTENT


def test_save_data_may_replace_its_own_file():
    Path("d.csv").write_text(CONTENT)
    modeldsl.run("load d.csv; filter x > 1; save data to d.csv replace")
    assert len(pd.read_csv("d.csv")) == 2


def test_a_script_saved_to_another_drive_has_whole_paths(monkeypatch):
    def across_drives(path, start):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    Path("d.csv").write_text(CONTENT)
    Path("there").mkdir()
    session = modeldsl.Session()
    session.run("load d.csv")
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", across_drives)
        session.run("save script to there/s.mdsl")
    assert Path("there/s.mdsl").read_text() == f'load "{Path("d.csv").resolve().as_posix()}"\n'
