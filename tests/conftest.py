import os
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import modeldsl

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "modeldsl"]
# Raise this for a longer campaign of the seeded property tests.
ROUNDS = int(os.environ.get("MODELDSL_TEST_ROUNDS", 1))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Every test works in an empty folder, and leaves the user's history and caches alone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The reference fits are tiny, and threads only slow them."""
    import scipy.linalg  # noqa: F401

    with threadpool_limits(1):
        yield


def last(script, **frames):
    return modeldsl.run(script, frames)[-1]


def failure(script, **frames):
    with pytest.raises(modeldsl.ScriptError) as caught:
        modeldsl.run(script, frames)
    assert type(caught.value).__name__ != "InternalError", caught.value
    return str(caught.value)


def said(result):
    return " ".join(note.text for note in result.notes)
