"""Describes figures: of columns, of models, and of how models were judged."""
