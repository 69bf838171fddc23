"""Finds which instructions of a prompt no case guards."""
