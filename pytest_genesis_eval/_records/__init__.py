"""Defines the record of one sample, and the metrics that are read from records."""
