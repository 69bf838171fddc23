"""Parses the command line. The work is in the module of each command's name."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Any

from .._base.errors import EXIT_NEEDS_FIXING, EXIT_TRY_AGAIN, InputError, NoMeasurement
from .._base.secrets import redact

EXIT_BAD_INPUT = 2


def _command(commands: Any, name: str, purpose: str, example: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=purpose,
        description=purpose,
        epilog=f"example:\n  genesis-eval {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    return parser


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="genesis-eval", description="Tools around prompt suites. pytest runs the cases."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    add = _command(
        commands,
        "compare",
        "Compare two run artifacts as the gate would; exit 1 if the new one is worse.",
        "compare main.json .genesis/report.json",
    ).add_argument
    add("old", type=Path, help="The earlier artifact.")
    add("new", type=Path, help="The later artifact.")

    add = _command(
        commands,
        "merge",
        "Join the artifacts of --genesis-shard runs, and give the verdict of the whole.",
        "merge shard-*/report.json",
    ).add_argument
    add("artifacts", type=Path, nargs="+", help="One for each shard.")
    add("--report", type=Path, metavar="PATH", help="Default: .genesis/report.json.")
    add("--markdown", type=Path, metavar="PATH", help="Also write the summary as Markdown.")

    add = _command(
        commands, "prune", "Remove the recordings that no case or baseline needs.", "prune cases"
    ).add_argument
    add("suite", type=Path, nargs="?", default=Path(), help="A suite, or a folder of suites.")
    add("--dry-run", action="store_true", help="List them, and remove nothing.")

    add = _command(
        commands,
        "judge-check",
        "Measure a judge against labelled answers or pairs.",
        "judge-check labels.jsonl --suite cases --rubric 'Is polite'",
    ).add_argument
    add("file", type=Path, help="JSON Lines: input, output (or output_1 and output_2) and label.")
    add("--suite", type=Path, default=Path("cases"), help="Whose [judge] to ask. Default: cases.")
    add("--rubric", help="For rows that have none.")
    add("--replay", metavar="NAME", help="Ask nobody: read the pairs' own judges.NAME replies.")

    add = _command(
        commands,
        "import",
        "Turn a promptfoo config or a file of OpenAI evals into a suite.",
        "import promptfooconfig.yaml cases",
    ).add_argument
    add("source", type=Path, help="promptfoo's config; or evals' samples, or their registry entry.")
    add("folder", type=Path, help="Where the suite goes. Nothing is overwritten.")
    add(
        "--grader", choices=("Match", "Includes", "FuzzyMatch"), help="For samples. Default: Match."
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    module = options.command.replace("-", "_") + "_" * iskeyword(options.command)
    try:
        return int(import_module(f".{module}", __package__).run(options))
    except InputError as error:
        print(f"genesis-eval: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except NoMeasurement as error:
        print(f"genesis-eval: {redact(str(error))}", file=sys.stderr)
        return EXIT_TRY_AGAIN if error.retryable else EXIT_NEEDS_FIXING
    except KeyboardInterrupt:
        return 130
