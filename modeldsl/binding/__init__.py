"""From statements as written to typed requests, with names and parameters resolved.

It reads no data, so running, `--check` and completion all share it.
"""
