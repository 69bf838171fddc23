"""The `genesis-eval` command.

`parser.py` declares every subcommand. Each has a module of its name with a `run` function, which
`main.py` imports only when it is asked for, so that no subcommand loads what another needs.
"""
