"""The way in which any part of the importer says that it cannot carry something over."""


class Unsupported(Exception):
    """Part of a config cannot be carried over. The message is a phrase that names the part."""
