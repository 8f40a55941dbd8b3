"""Terms, hierarchy, and a design that replays on new data."""
