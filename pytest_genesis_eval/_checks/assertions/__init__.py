"""Assertions: their types as users write them, and the checks that are built from them."""
