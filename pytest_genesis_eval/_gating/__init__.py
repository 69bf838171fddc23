"""Runs the gate: reads its files and the ref, draws its samples, and writes its baseline."""
