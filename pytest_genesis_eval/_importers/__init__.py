"""Turns other tools' suites into ours."""
