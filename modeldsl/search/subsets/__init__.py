"""Exact subset search."""
