"""Writes results as text for people to read."""
