"""The faults of a script that show without reading any data.

The session checks each statement just before it runs, and `--check` checks them all.
"""
