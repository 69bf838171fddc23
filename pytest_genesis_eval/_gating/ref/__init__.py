"""Reads the suites as they are at a git ref, whose standard judges a branch's answers."""
