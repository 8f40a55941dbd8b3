"""Arrays in, records out: fits, criteria and metrics. Knows no syntax."""
