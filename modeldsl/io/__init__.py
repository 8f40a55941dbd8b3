"""Files to typed tables. Libraries parse the cells; this package decides what they mean."""
