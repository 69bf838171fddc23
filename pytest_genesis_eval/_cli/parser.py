"""Declares every command's arguments and help."""

import argparse
import math
import re
import shlex
import time
from importlib.metadata import version
from pathlib import Path

from .._starter import PROVIDERS

_SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_NEEDS_SERVER = "This needs the `server` extra."
_SUITES_HELP = "Name a suite's folder, or a folder of suites. The default is the current folder."


def build_parser() -> argparse.ArgumentParser:
    """Builds the parser of `genesis-eval`, with the commands in the order that its help shows."""
    parser = argparse.ArgumentParser(
        prog="genesis-eval",
        description="These commands work on prompt suites and on records. pytest runs the cases.",
    )
    parser.add_argument("--version", action="version", version=version("pytest-genesis-eval"))
    commands = _Commands(parser, dest="command", required=True)

    # These work on suites and their runs.
    _add_init(commands)
    _add_check(commands)
    _add_blame(commands)
    _add_coverage(commands)
    _add_suggest(commands)
    _add_compare(commands)
    _add_merge(commands)
    _add_comment(commands)
    _add_accepted(commands)
    _add_commit_baselines(commands)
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
        "folder",
        type=Path,
        nargs="?",
        default=Path("cases"),
        help="The suite is written to this folder. The default is `cases`.",
    )
    parser.add_argument(
        "--provider",
        choices=list(PROVIDERS),
        help="The suite reaches its model through this provider. The default is `echo`, which "
        "needs no key. In a terminal, you are asked.",
    )
    parser.add_argument(
        "--preset",
        choices=("page",),
        help="Start from the `page` preset, whose cases edit a page that is described in JSON.",
    )
    application = parser.add_mutually_exclusive_group()
    application.add_argument(
        "--app",
        metavar="MODULE:FUNCTION",
        help="Test this function of your application, and record the requests that it makes to "
        "models.",
    )
    application.add_argument(
        "--command",
        dest="command_line",
        metavar="COMMAND",
        help="Test this program, in any language, and record the requests that it makes to models. "
        "Give its paths from the working folder.",
    )
    parser.add_argument(
        "--github",
        action="store_true",
        help="Also write a GitHub Actions workflow. If the suite exists, write only the workflow.",
    )
    parser.add_argument(
        "--gitlab",
        action="store_true",
        help="Also write a GitLab CI job. If the suite exists, write only the job.",
    )


def _add_comment(commands: _Commands) -> None:
    parser = commands.add(
        "comment",
        "In a GitHub or GitLab job, keep a run's summary in one comment on the pull request.",
        example="comment .genesis/summary.md",
    )
    parser.add_argument(
        "summary", type=Path, help="This is the file that `--genesis-markdown` wrote."
    )
    parser.add_argument(
        "--unaccepted",
        type=Path,
        metavar="REPORT",
        help="This is the artifact of the run without `--genesis-accept`. The comment keeps its "
        "list of what needs accepting, for `genesis-eval accepted`.",
    )


def _add_accepted(commands: _Commands) -> None:
    parser = commands.add(
        "accepted",
        "In a GitHub or GitLab job, exit 0 if a reviewer has accepted all that blocks a run.",
        example="accepted .genesis/report.json",
    )
    parser.add_argument(
        "report", type=Path, help="This is the artifact of a run without `--genesis-accept`."
    )


def _add_commit_baselines(commands: _Commands) -> None:
    parser = commands.add(
        "commit-baselines",
        "In a GitHub job, commit the baselines that another job drew to the branch that it tested.",
        example="commit-baselines /tmp/baselines",
    )
    parser.add_argument(
        "folder", type=Path, help="This folder holds the baselines, each at its path in git."
    )


def _add_check(commands: _Commands) -> None:
    parser = commands.add(
        "check",
        "Validate the settings, cases and baselines of suites, and a GitLab job's pipeline.",
        example="check cases --connect",
    )
    _add_suite(parser, _SUITES_HELP, default=Path())
    parser.add_argument(
        "--connect", action="store_true", help="Also call each model once, to see that it answers."
    )


def _add_blame(commands: _Commands) -> None:
    parser = commands.add(
        "blame",
        "Find which edit of the prompt broke the cases that failed in the last run.",
        example="blame cases --ref main",
    )
    parser.add_argument(
        "--ref",
        help="Compare with the merge base with this git ref, such as `main`. Without it, a variant "
        "is compared with the default, and any other suite with its baseline's last commit.",
    )
    parser.add_argument(
        "--case",
        dest="cases",
        metavar="ID",
        action="append",
        default=[],
        help="Look into this case, and not into those of the last run. You can repeat this flag.",
    )
    parser.add_argument(
        "--once",
        action="store_true",
        help="Keep the report with the suite's recordings. While the changes and the cases are the "
        "same, print it again and make no call.",
    )
    parser.add_argument(
        "--markdown",
        type=Path,
        metavar="FILE",
        help="If there is a case to look into, add the report to the end of this file. The CI "
        "jobs name the summary, and post it again.",
    )
    _add_trial_arguments(parser)


def _add_coverage(commands: _Commands) -> None:
    parser = commands.add(
        "coverage",
        "Leave out each instruction of the prompt in turn, and see whether a case breaks.",
        example="coverage cases --html coverage.html --fail-under 80",
    )
    parser.add_argument(
        "--html",
        type=Path,
        metavar="FILE",
        help="Also write the marked prompt to this file, as a web page.",
    )
    parser.add_argument(
        "--fail-under",
        type=_share,
        metavar="SHARE",
        help="Exit with status 1 if a smaller share of the instructions is guarded. `80`, `80%%` "
        "and `0.8` mean the same, and `1` means all.",
    )
    _add_trial_arguments(parser)


def _add_suggest(commands: _Commands) -> None:
    parser = commands.add(
        "suggest",
        "Have a model write cases for the instructions that nothing guards, and keep those that "
        "trials prove.",
        example="suggest cases --max-calls 500",
    )
    parser.add_argument(
        "--tries",
        type=_count,
        default=12,
        metavar="N",
        help="Try at most this many cases for each instruction. The default is 12.",
    )
    parser.add_argument(
        "--from-baseline",
        action="store_true",
        help="Ask no model, and propose the checks that the baseline's samples already pass.",
    )
    _add_trial_arguments(parser)


def _add_compare(commands: _Commands) -> None:
    parser = commands.add(
        "compare",
        "Compare two runs as the gate would, and exit with 1 if the new one is worse.",
        example="compare main.json .genesis/report.json",
    )
    parser.add_argument(
        "old",
        type=Path,
        help="This is the earlier run's artifact, the JSON file that a run writes.",
    )
    parser.add_argument(
        "new", type=Path, help="This is the later run's artifact, such as `.genesis/report.json`."
    )


def _add_merge(commands: _Commands) -> None:
    parser = commands.add(
        "merge",
        "Join the parts of a run made with `--genesis-shard`, and give one verdict.",
        example="merge shard-*/report.json",
    )
    parser.add_argument(
        "artifacts",
        type=Path,
        nargs="+",
        help="Give each shard's artifact, the JSON file that its run wrote.",
    )
    parser.add_argument(
        "--pytest-args",
        type=shlex.split,
        metavar="ARGS",
        help="If the gate is in doubt, run pytest with these arguments to draw more samples, as "
        'in `--pytest-args="cases --env ci"`. The default is those of the shards.',
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="Print the summary's details too."
    )
    outputs = {
        "--report": "Write the joined artifact to this file. The default is "
        "`.genesis/report.json`.",
        "--markdown": "Also write the summary to this file, as Markdown.",
        "--html": "Also write the run to this file, as one HTML page.",
    }
    for flag, purpose in outputs.items():
        parser.add_argument(flag, type=Path, metavar="PATH", help=purpose)


def _add_prune(commands: _Commands) -> None:
    parser = commands.add(
        "prune",
        "Remove the recorded answers that no case or baseline needs.",
        example="prune cases",
    )
    _add_suite(parser, _SUITES_HELP, default=Path())
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="List the recordings that would be removed, and remove nothing.",
    )
    parser.add_argument(
        "--unshared",
        action="store_true",
        help="No other project uses the folder of recordings, so prune them whoever made them.",
    )


def _add_judge_check(commands: _Commands) -> None:
    parser = commands.add(
        "judge-check",
        "Measure how often a judge model agrees with answers that you have labelled.",
        example="judge-check labels.jsonl --suite cases --rubric 'Is polite'",
    )
    parser.add_argument(
        "file",
        type=Path,
        help="Each line of this JSON Lines file has `input`, `output` and a `label` of true or "
        "false. A pair of answers has `input`, `output_1`, `output_2` and a `label` of 1 or "
        "2, which names the better one.",
    )
    parser.add_argument(
        "--suite",
        type=Path,
        default=Path("cases"),
        help="Ask the `[judge]` of the suite in this folder. The default is `cases`.",
    )
    parser.add_argument(
        "--rubric", help="Judge by this rubric wherever a line has no `rubric` of its own."
    )
    parser.add_argument(
        "--replay",
        metavar="NAME",
        help="Call no model, and read the replies that each pair stores under `judges.NAME`.",
    )


def _add_import(commands: _Commands) -> None:
    parser = commands.add(
        "import",
        "Turn logs of a model's calls, or another tool's tests, into a suite.",
        example="import calls.jsonl cases",
    )
    parser.add_argument(
        "source",
        type=Path,
        nargs="+",
        help="Read these logs or folders of logs. Or read one file: a promptfoo config, an ADK "
        "evalset, the samples of an OpenAI eval, or that eval's registry entry.",
    )
    parser.add_argument(
        "folder", type=Path, help="The suite is written to this folder. Nothing is overwritten."
    )
    parser.add_argument(
        "--grader",
        choices=("Match", "Includes", "FuzzyMatch"),
        help="Check the samples of an OpenAI eval as this grader would. The default is `Match`.",
    )
    parser.add_argument(
        "--max-cases",
        type=_count,
        default=100,
        metavar="N",
        help="Take at most this many cases from logs. The default is 100.",
    )
    parser.add_argument(
        "--app",
        action="store_true",
        help="Take only what users said from logs, as cases for your application's suite.",
    )
    parser.add_argument(
        "--keep-personal-data",
        action="store_true",
        help="Do not replace email addresses, phone and card numbers, IBANs and keys in logs.",
    )


def _add_serve(commands: _Commands) -> None:
    parser = commands.add(
        "serve",
        f"Serve the API and the dashboard. {_NEEDS_SERVER}",
        example="serve cases --port 8000",
    )
    _add_suite(parser, "Serve the suite in this folder. The default is `cases`.")
    parser.add_argument(
        "--port",
        type=int,
        default=8000,
        metavar="N",
        help="Listen on this port. The default is 8000.",
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="Listen on this address. The default is 127.0.0.1. An address that other machines can "
        "reach needs a token in the variable `GENESIS_TOKEN`.",
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="Let web pages of this origin call the routes that generate answers and report what "
        "users did. You can repeat this option.",
    )


def _add_stats(commands: _Commands) -> None:
    parser = commands.add(
        "stats",
        f"Print the metrics of the stored records. {_NEEDS_SERVER}",
        example="stats --since 7d",
    )
    _add_record_filters(parser)
    parser.add_argument(
        "suite",
        type=Path,
        nargs="?",
        help="Use the `[targets]` of the suite in this folder. The default is `cases`, if it "
        "exists.",
    )
    parser.add_argument("--json", action="store_true", help="Print all the statistics as JSON.")


def _add_promote(commands: _Commands) -> None:
    parser = commands.add(
        "promote", f"Write a case file from a stored record. {_NEEDS_SERVER}", example="promote ID"
    )
    parser.add_argument("id", help="The case is made from the stored record that has this id.")
    parser.add_argument(
        "--suite",
        type=Path,
        default=Path("cases"),
        help="The case is written to `promoted/` in this suite's folder. The default is `cases`.",
    )


def _add_records(commands: _Commands) -> None:
    parser = commands.add(
        "records",
        f"Import, export or delete records. {_NEEDS_SERVER}",
        example="records export all.csv",
    )
    actions = _Commands(parser, dest="action", required=True)

    importing = actions.add(
        "import",
        "Add runs and records to the database. Those already there stay as they are.",
        example="records import .genesis/runs",
    )
    importing.add_argument(
        "paths",
        type=Path,
        nargs="+",
        help="Each path is a run's artifact, a JSON Lines file of records, or a folder of JSON "
        "files that hold runs or records.",
    )

    exporting = actions.add(
        "export",
        "Write stored records to a file or a folder.",
        example="records export week.csv --since 7d",
    )
    exporting.add_argument(
        "path",
        type=Path,
        help="A path that ends in `.csv` or `.jsonl` gets one file. A folder gets a JSON file for "
        "each record.",
    )
    _add_record_filters(exporting)

    deleting = actions.add(
        "delete",
        "Delete stored records permanently. Give `--older-than`, `--user` or both.",
        example="records delete --older-than 90d",
    )
    deleting.add_argument(
        "--older-than",
        type=_ago,
        metavar="AGE",
        help="Delete only records older than this age, such as `30m`, `12h`, `90d` or `2w`.",
    )
    deleting.add_argument(
        "--user", metavar="ID", help="Delete only the records of the user who has this id."
    )


def _add_optimize(commands: _Commands) -> None:
    parser = commands.add(
        "optimize",
        "Search for a better system prompt. This needs the `optimize` extra.",
        example="optimize cases --max-calls 500",
    )
    _add_suite(
        parser, "Use the prompt and the cases of the suite in this folder. The default is `cases`."
    )
    parser.add_argument(
        "--max-calls",
        type=int,
        required=True,
        metavar="N",
        help="The search and the checks of its result may make this many model calls in all. This "
        "option is required.",
    )


def _add_evolution(commands: _Commands) -> None:
    parser = commands.add(
        "evolution",
        f"List and decide on proposals and rules. {_NEEDS_SERVER}",
        example="evolution list",
    )
    actions = _Commands(parser, dest="action", required=False)

    listing = actions.add(
        "list",
        "Show the proposals made from production's requests, and the approved rules.",
        example="evolution list --json",
    )
    listing.add_argument(
        "--json",
        action="store_true",
        help="Print everything as JSON, including the signals and the log.",
    )

    config = actions.add(
        "config",
        "Set whether a proposal may become a rule without a person's approval.",
        example="evolution config --mode autonomous --auto-apply on",
    )
    config.add_argument(
        "--mode",
        choices=("controlled", "autonomous"),
        help="In `controlled` mode, every proposal waits for a person. `autonomous` mode allows "
        "`--auto-apply`.",
    )
    config.add_argument(
        "--auto-apply",
        choices=("on", "off"),
        help="With `on`, low-risk proposals become rules by themselves in `autonomous` mode.",
    )

    decisions = {
        "approve": "Approve a proposal, which makes it a rule.",
        "reject": "Reject a proposal permanently.",
        "revert": "Stop applying a rule that was approved.",
    }
    for name, purpose in decisions.items():
        decision = actions.add(name, purpose, example=f"evolution {name} ID")
        decision.add_argument("id", help="Give the id that `genesis-eval evolution list` shows.")


def _add_suite(parser: argparse.ArgumentParser, use: str, default: Path = Path("cases")) -> None:
    parser.add_argument("suite", type=Path, nargs="?", default=default, help=use)


def _add_record_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        type=_ago,
        metavar="AGE",
        help="Use only records newer than this age, such as `30m`, `12h`, `7d` or `2w`.",
    )
    parser.add_argument(
        "--source",
        choices=("production", "test"),
        default="production",
        help="Use either the records of production or those of test runs. The default is "
        "`production`.",
    )


def _ago(age: str) -> int:
    """Turns an age such as `7d` into the time that long ago, in ms since 1970."""
    match = re.fullmatch(r"(\d{1,9})([mhdw])", age)
    if not match:
        raise argparse.ArgumentTypeError("write a number and m, h, d or w, such as 7d")
    amount, unit = match.groups()
    seconds_since_1970 = time.time() - int(amount) * _SECONDS_IN[unit]
    return max(0, round(seconds_since_1970 * 1000))


def _add_trial_arguments(parser: argparse.ArgumentParser) -> None:
    _add_suite(
        parser, "Name one suite's folder. The default is the current folder.", default=Path()
    )
    parser.add_argument("--variant", metavar="NAME", help="Use this variant of the suite.")
    parser.add_argument(
        "--set",
        dest="overrides",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="Override one setting, as `--genesis-set` does for pytest. You can repeat this flag.",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="Estimate the number of calls, and make none."
    )
    parser.add_argument(
        "--max-calls",
        type=_count,
        metavar="N",
        help="Stop after this many live calls. The same command then goes on from there.",
    )
    parser.add_argument(
        "--recordings",
        type=Path,
        metavar="FOLDER",
        help="Keep the command's recordings in this folder for good, and not under `.genesis`.",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="Print the result as JSON. The report for people then goes to standard error.",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, such as 200")
    return int(text)


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share. Write it like 80% or 0.8")
    is_percent = text.endswith("%") or number > 1
    return number / 100 if is_percent else number
