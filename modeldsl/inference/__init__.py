"""Covariances, tests and influence, from a problem and its fit."""
