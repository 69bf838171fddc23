"""These are small helpers that know nothing of suites, models or pytest."""
