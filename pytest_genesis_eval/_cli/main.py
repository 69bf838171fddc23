"""Runs a command. The work is in the module of each command's name."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword

from .._results.text.parts import printable
from .._util.errors import EXIT_NEEDS_FIXING, EXIT_TRY_AGAIN, InputError, NoMeasurement
from .._util.secrets import redact
from .parser import build_parser

EXIT_BAD_INPUT = 2


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    module = options.command.replace("-", "_") + "_" * iskeyword(options.command)
    try:
        return int(import_module(f".{module}", __package__).run(options))
    except InputError as error:
        print(f"genesis-eval: {printable(str(error))}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except NoMeasurement as error:
        print(f"genesis-eval: {printable(redact(str(error)))}", file=sys.stderr)
        return EXIT_TRY_AGAIN if error.retryable else EXIT_NEEDS_FIXING
    except KeyboardInterrupt:
        return 130
