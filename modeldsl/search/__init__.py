"""Stepwise, exact and penalized searches, each written once over one scorer interface."""
