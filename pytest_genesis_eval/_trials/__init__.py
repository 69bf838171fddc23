"""Runs cases under altered prompts, for blame and for coverage."""
