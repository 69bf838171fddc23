"""Reads promptfoo's configs. `config.py` puts the parts together."""
