"""Keeps the libraries' own warnings from users, who get notes in plain words instead."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quietly() -> Iterator[None]:
    import numpy as np

    # Recording, since statsmodels switches its warnings back on when it is first imported.
    with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield
