"""A thin handler for each statement, with its help beside it. Handlers never print."""

from modeldsl.commands import (
    choosing_rows,
    comparing,
    deriving,
    explaining,
    helping,
    inspecting,
    loading,
    making,
    plotting,
    predicting,
    resampling,
    saving,
)

# Importing a module registers its statements.
__all__ = [
    "choosing_rows",
    "comparing",
    "deriving",
    "explaining",
    "helping",
    "inspecting",
    "loading",
    "making",
    "plotting",
    "predicting",
    "resampling",
    "saving",
]
