"""Keeps the libraries' own warnings from users, who get notes in plain words instead."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from modeldsl.core.process_settings import Shared

# Recording, since statsmodels switches its warnings on when it is first imported.
_filters_set_aside = Shared(lambda: warnings.catch_warnings(record=True))


@contextmanager
def quietly() -> Iterator[None]:
    import numpy as np

    with _filters_set_aside, np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield
