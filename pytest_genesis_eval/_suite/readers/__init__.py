"""Turns YAML and spreadsheets into raw cases."""
