"""Every command's arguments and help."""

import argparse
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .._suite.starter import PROVIDERS

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SERVER = " Needs the `server` extra."


def _ago(text: str) -> int:
    """The time that long ago, in ms since 1970."""
    if not (match := re.fullmatch(r"(\d{1,9})([mhdw])", text)):
        raise argparse.ArgumentTypeError("write a number and m, h, d or w, such as 7d")
    return max(0, round((time.time() - int(match[1]) * _SECONDS[match[2]]) * 1000))


def _command(commands: Any, name: str, purpose: str, example: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=purpose,
        description=purpose,
        epilog=f"example:\n  genesis-eval {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    return parser


def _for_suites(commands: Any) -> None:
    add = _command(
        commands,
        "init",
        "Write a small suite to start from. Nothing is overwritten.",
        "init --provider openai --github",
    ).add_argument
    add("folder", type=Path, nargs="?", default=Path("cases"), help="Default: cases.")
    add("--provider", choices=list(PROVIDERS), help="Default: echo, which needs no key.")
    add("--preset", choices=("page",), help="Cases that edit a page.")
    add("--github", action="store_true", help="Also write a GitHub workflow.")

    add = _command(
        commands, "check", "Validate suites, with no call.", "check cases --connect"
    ).add_argument
    add("suite", type=Path, nargs="?", default=Path(), help="A suite, or a folder of suites.")
    add("--connect", action="store_true", help="Also try each model once.")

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
    add("--html", type=Path, metavar="PATH", help="Also write the run as one page.")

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


def _choosing_records(add: Any) -> None:
    add("--since", type=_ago, metavar="AGE", help="Only the newer ones: 30m, 12h, 7d, 2w.")
    add("--source", choices=("production", "test"), default="production", help="Never both.")


def _for_production(commands: Any) -> None:
    add = _command(
        commands, "serve", f"Serve the API and the dashboard.{_SERVER}", "serve cases --port 8000"
    ).add_argument
    add("suite", type=Path, nargs="?", default=Path("cases"), help="Default: cases.")
    add("--port", type=int, default=8000, metavar="N", help="Default: 8000.")
    add("--host", default="127.0.0.1", help="Any but loopback needs GENESIS_TOKEN.")

    add = _command(
        commands,
        "stats",
        f"Print stored records' metrics, targets and advice.{_SERVER}",
        "stats --since 7d",
    ).add_argument
    _choosing_records(add)
    add("suite", type=Path, nargs="?", help="Whose [targets] apply. Default: cases.")
    add("--json", action="store_true", help="Print everything, as JSON.")

    add = _command(
        commands, "promote", f"Write a case file from a record.{_SERVER}", "promote ID"
    ).add_argument
    add("id", help="The record's.")
    add("--suite", type=Path, default=Path("cases"), help="Default: cases.")

    records = _command(
        commands, "records", f"Import, export or delete records.{_SERVER}", "records export all.csv"
    )
    actions = records.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = _command(
        actions,
        "import",
        "Add runs and records; those that are there stay as they are.",
        "records import .genesis/runs",
    ).add_argument
    add("paths", type=Path, nargs="+", help="Artifacts, folders of <id>.json, or JSON Lines.")
    add = _command(
        actions, "export", "Write records out.", "records export week.csv --since 7d"
    ).add_argument
    add("path", type=Path, help="A .csv or .jsonl file, or else a folder.")
    _choosing_records(add)
    add = _command(
        actions, "delete", "Remove records for good.", "records delete --older-than 90d"
    ).add_argument
    add("--older-than", type=_ago, metavar="AGE", help="Such as 90d.")
    add("--user", metavar="ID", help="Those of one user.")


def _for_improving(commands: Any) -> None:
    add = _command(
        commands,
        "optimize",
        "Search for a better system prompt. Needs the `optimize` extra.",
        "optimize cases --max-calls 500",
    ).add_argument
    add("suite", type=Path, nargs="?", default=Path("cases"), help="Default: cases.")
    add("--max-calls", type=int, required=True, metavar="N", help="For the search and its checks.")

    evolution = _command(
        commands, "evolution", f"List and decide on proposals and rules.{_SERVER}", "evolution list"
    )
    actions = evolution.add_subparsers(dest="action", metavar="ACTION")
    add = _command(
        actions, "list", "Show the proposals and the rules.", "evolution list --json"
    ).add_argument
    add("--json", action="store_true", help="Print everything, signals and log included.")
    add = _command(
        actions,
        "config",
        "Say whether rules may apply by themselves.",
        "evolution config --mode autonomous --auto-apply on",
    ).add_argument
    add("--mode", choices=("controlled", "autonomous"), help="`controlled` waits for a person.")
    add("--auto-apply", choices=("on", "off"), help="Of low-risk rules, in `autonomous` mode.")
    for name, purpose in (
        ("approve", "Make a proposal a rule."),
        ("reject", "Turn a proposal down for good."),
        ("revert", "End a rule."),
    ):
        _command(actions, name, purpose, f"evolution {name} ID").add_argument(
            "id", help="As `list` shows it."
        )


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="genesis-eval", description="Tools around prompt suites. pytest runs the cases."
    )
    parser.add_argument("--version", action="version", version=version("pytest-genesis-eval"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _for_suites(commands)
    _for_production(commands)
    _for_improving(commands)
    return parser
