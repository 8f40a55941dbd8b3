"""Model averaging."""
