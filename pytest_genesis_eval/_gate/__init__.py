"""Decides what blocks a merge."""
