"""A thin handler for each statement, with its help beside it. Handlers never print."""

from modeldsl.commands import (
    changing,
    explaining,
    helping,
    inspecting,
    judging,
    loading,
    making,
    plotting,
    resampling,
    saving,
)

# Importing a module registers its statements.
__all__ = [
    "changing",
    "explaining",
    "helping",
    "inspecting",
    "judging",
    "loading",
    "making",
    "plotting",
    "resampling",
    "saving",
]
