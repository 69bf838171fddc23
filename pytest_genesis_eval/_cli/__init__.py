"""The `genesis-eval` command: a module for each subcommand, which loads what it needs."""
