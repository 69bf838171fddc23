"""Blame and coverage, which run altered prompts through the engine and the gate's own rules."""
