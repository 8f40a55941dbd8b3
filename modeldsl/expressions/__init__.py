"""The expression evaluator and its closed table of functions. No text is ever run as Python."""
