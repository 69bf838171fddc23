"""The types of assertion. Every module here is loaded, and registers the classes in it."""
