"""Typed tables: the rows as loaded, and the steps they have had."""
