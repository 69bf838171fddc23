"""Declares every command's arguments and help."""

import argparse
import re
import time
from importlib.metadata import version
from pathlib import Path

from .._suite.starter import PROVIDERS

_SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_NEEDS_SERVER = "Needs the `server` extra."


def build_parser() -> argparse.ArgumentParser:
    """Builds the parser of `genesis-eval`, with the commands in the order that its help shows."""
    parser = argparse.ArgumentParser(
        prog="genesis-eval", description="Tools around prompt suites. pytest runs the cases."
    )
    parser.add_argument("--version", action="version", version=version("pytest-genesis-eval"))
    commands = _Commands(parser, dest="command", required=True)

    # These work on suites and their runs.
    _add_init(commands)
    _add_check(commands)
    _add_compare(commands)
    _add_merge(commands)
    _add_prune(commands)
    _add_judge_check(commands)
    _add_import(commands)

    # These work on production records.
    _add_serve(commands)
    _add_stats(commands)
    _add_promote(commands)
    _add_records(commands)

    # These improve the answers.
    _add_optimize(commands)
    _add_evolution(commands)
    return parser


class _Commands:
    """The subcommands of one parser. The name of the chosen one is stored under `dest`."""

    def __init__(self, parent: argparse.ArgumentParser, *, dest: str, required: bool) -> None:
        self._subparsers = parent.add_subparsers(dest=dest, required=required, metavar=dest.upper())

    def add(self, name: str, purpose: str, *, example: str) -> argparse.ArgumentParser:
        """Adds a subcommand whose help ends with the example, and gives its parser."""
        return self._subparsers.add_parser(
            name,
            help=purpose,
            description=purpose,
            epilog=f"example:\n  genesis-eval {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )


def _add_init(commands: _Commands) -> None:
    parser = commands.add(
        "init",
        "Write a small suite to start from. Nothing is overwritten.",
        example="init --provider openai --github",
    )
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("cases"), help="Default: cases."
    )
    parser.add_argument(
        "--provider", choices=list(PROVIDERS), help="Default: echo, which needs no key."
    )
    parser.add_argument("--preset", choices=("page",), help="Cases that edit a page.")
    parser.add_argument(
        "--app", metavar="MODULE:FUNCTION", help="Test this function, and record its own requests."
    )
    parser.add_argument("--github", action="store_true", help="Also write a GitHub workflow.")


def _add_check(commands: _Commands) -> None:
    parser = commands.add(
        "check", "Validate suites, with no call.", example="check cases --connect"
    )
    parser.add_argument(
        "suite", type=Path, nargs="?", default=Path(), help="A suite, or a folder of suites."
    )
    parser.add_argument("--connect", action="store_true", help="Also try each model once.")


def _add_compare(commands: _Commands) -> None:
    parser = commands.add(
        "compare",
        "Compare two run artifacts as the gate would; exit 1 if the new one is worse.",
        example="compare main.json .genesis/report.json",
    )
    parser.add_argument("old", type=Path, help="The earlier artifact.")
    parser.add_argument("new", type=Path, help="The later artifact.")


def _add_merge(commands: _Commands) -> None:
    parser = commands.add(
        "merge",
        "Join the artifacts of --genesis-shard runs, and give the verdict of the whole.",
        example="merge shard-*/report.json",
    )
    parser.add_argument("artifacts", type=Path, nargs="+", help="One for each shard.")
    parser.add_argument(
        "--report", type=Path, metavar="PATH", help="Default: .genesis/report.json."
    )
    parser.add_argument(
        "--markdown", type=Path, metavar="PATH", help="Also write the summary as Markdown."
    )
    parser.add_argument("--html", type=Path, metavar="PATH", help="Also write the run as one page.")


def _add_prune(commands: _Commands) -> None:
    parser = commands.add(
        "prune", "Remove the recordings that no case or baseline needs.", example="prune cases"
    )
    parser.add_argument(
        "suite", type=Path, nargs="?", default=Path(), help="A suite, or a folder of suites."
    )
    parser.add_argument("--dry-run", action="store_true", help="List them, and remove nothing.")


def _add_judge_check(commands: _Commands) -> None:
    parser = commands.add(
        "judge-check",
        "Measure a judge against labelled answers or pairs.",
        example="judge-check labels.jsonl --suite cases --rubric 'Is polite'",
    )
    parser.add_argument(
        "file", type=Path, help="JSON Lines: input, output (or output_1 and output_2) and label."
    )
    parser.add_argument(
        "--suite", type=Path, default=Path("cases"), help="Whose [judge] to ask. Default: cases."
    )
    parser.add_argument("--rubric", help="For rows that have none.")
    parser.add_argument(
        "--replay", metavar="NAME", help="Ask nobody: read the pairs' own judges.NAME replies."
    )


def _add_import(commands: _Commands) -> None:
    parser = commands.add(
        "import",
        "Turn a promptfoo config or a file of OpenAI evals into a suite.",
        example="import promptfooconfig.yaml cases",
    )
    parser.add_argument(
        "source", type=Path, help="promptfoo's config; or evals' samples, or their registry entry."
    )
    parser.add_argument("folder", type=Path, help="Where the suite goes. Nothing is overwritten.")
    parser.add_argument(
        "--grader", choices=("Match", "Includes", "FuzzyMatch"), help="For samples. Default: Match."
    )


def _add_serve(commands: _Commands) -> None:
    parser = commands.add(
        "serve",
        f"Serve the API and the dashboard. {_NEEDS_SERVER}",
        example="serve cases --port 8000",
    )
    parser.add_argument(
        "suite", type=Path, nargs="?", default=Path("cases"), help="Default: cases."
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="Default: 8000.")
    parser.add_argument("--host", default="127.0.0.1", help="Any but loopback needs GENESIS_TOKEN.")
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="Let pages of this origin call the editor's routes. Can be repeated.",
    )


def _add_stats(commands: _Commands) -> None:
    parser = commands.add(
        "stats",
        f"Print stored records' metrics, targets and advice. {_NEEDS_SERVER}",
        example="stats --since 7d",
    )
    _add_record_filters(parser)
    parser.add_argument(
        "suite", type=Path, nargs="?", help="Whose [targets] apply. Default: cases."
    )
    parser.add_argument("--json", action="store_true", help="Print everything, as JSON.")


def _add_promote(commands: _Commands) -> None:
    parser = commands.add(
        "promote", f"Write a case file from a record. {_NEEDS_SERVER}", example="promote ID"
    )
    parser.add_argument("id", help="The record's.")
    parser.add_argument("--suite", type=Path, default=Path("cases"), help="Default: cases.")


def _add_records(commands: _Commands) -> None:
    parser = commands.add(
        "records",
        f"Import, export or delete records. {_NEEDS_SERVER}",
        example="records export all.csv",
    )
    actions = _Commands(parser, dest="action", required=True)

    importing = actions.add(
        "import",
        "Add runs and records; those that are there stay as they are.",
        example="records import .genesis/runs",
    )
    importing.add_argument(
        "paths", type=Path, nargs="+", help="Artifacts, folders of <id>.json, or JSON Lines."
    )

    exporting = actions.add(
        "export", "Write records out.", example="records export week.csv --since 7d"
    )
    exporting.add_argument("path", type=Path, help="A .csv or .jsonl file, or else a folder.")
    _add_record_filters(exporting)

    deleting = actions.add(
        "delete", "Remove records for good.", example="records delete --older-than 90d"
    )
    deleting.add_argument("--older-than", type=_ago, metavar="AGE", help="Such as 90d.")
    deleting.add_argument("--user", metavar="ID", help="Those of one user.")


def _add_optimize(commands: _Commands) -> None:
    parser = commands.add(
        "optimize",
        "Search for a better system prompt. Needs the `optimize` extra.",
        example="optimize cases --max-calls 500",
    )
    parser.add_argument(
        "suite", type=Path, nargs="?", default=Path("cases"), help="Default: cases."
    )
    parser.add_argument(
        "--max-calls", type=int, required=True, metavar="N", help="For the search and its checks."
    )


def _add_evolution(commands: _Commands) -> None:
    parser = commands.add(
        "evolution",
        f"List and decide on proposals and rules. {_NEEDS_SERVER}",
        example="evolution list",
    )
    actions = _Commands(parser, dest="action", required=False)

    listing = actions.add(
        "list", "Show the proposals and the rules.", example="evolution list --json"
    )
    listing.add_argument(
        "--json", action="store_true", help="Print everything, signals and log included."
    )

    config = actions.add(
        "config",
        "Say whether rules may apply by themselves.",
        example="evolution config --mode autonomous --auto-apply on",
    )
    config.add_argument(
        "--mode", choices=("controlled", "autonomous"), help="`controlled` waits for a person."
    )
    config.add_argument(
        "--auto-apply", choices=("on", "off"), help="Of low-risk rules, in `autonomous` mode."
    )

    decisions = {
        "approve": "Make a proposal a rule.",
        "reject": "Turn a proposal down for good.",
        "revert": "End a rule.",
    }
    for name, purpose in decisions.items():
        decision = actions.add(name, purpose, example=f"evolution {name} ID")
        decision.add_argument("id", help="As `list` shows it.")


def _add_record_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since", type=_ago, metavar="AGE", help="Only the newer ones: 30m, 12h, 7d, 2w."
    )
    parser.add_argument(
        "--source", choices=("production", "test"), default="production", help="Never both."
    )


def _ago(age: str) -> int:
    """Turns an age such as `7d` into the time that long ago, in ms since 1970."""
    match = re.fullmatch(r"(\d{1,9})([mhdw])", age)
    if not match:
        raise argparse.ArgumentTypeError("write a number and m, h, d or w, such as 7d")
    amount, unit = match.groups()
    seconds_since_1970 = time.time() - int(amount) * _SECONDS_IN[unit]
    return max(0, round(seconds_since_1970 * 1000))
