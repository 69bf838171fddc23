"""Finds which edits of a prompt broke which cases."""
