"""Each module here is one migration, named for the version that it leads to."""
