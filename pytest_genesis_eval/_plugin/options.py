"""Declares the command-line flags. Every pytest run imports this, so it stays light."""

from argparse import ArgumentTypeError

import pytest


def add_options(parser: pytest.Parser) -> None:
    """Adds the `--genesis-*` flags to pytest's parser."""
    add = parser.getgroup("genesis", "prompt regression tests").addoption
    add(
        "--genesis-mode",
        choices=("auto", "replay", "live", "refresh"),
        default="auto",
        help="This says when the model is called. `auto`, the default, replays recorded answers, "
        "and calls and records the rest. `replay` never calls. `live` always calls. "
        "`refresh` always calls, and replaces the selected cases' recordings.",
    )
    add(
        "--genesis-set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="Override a setting of genesis.toml for this run, as in `run.samples=3`. The value "
        "is read as TOML, or else as text. You can repeat this flag.",
    )
    add(
        "--genesis-samples",
        type=int,
        metavar="N",
        help="Run each case N times. This is short for `--genesis-set run.samples=N`.",
    )
    add(
        "--genesis-report",
        metavar="PATH",
        help="Write the run's artifact, a JSON file of all results, to this path. The default is "
        "`.genesis/report.json`.",
    )
    add(
        "--genesis-markdown",
        metavar="PATH",
        help="Also write the summary to this file, as Markdown.",
    )
    add(
        "--genesis-html",
        metavar="PATH",
        help="Also write the run to this file, as one self-contained HTML page.",
    )
    add(
        "--genesis-update-baseline",
        action="store_true",
        help="Store the selected cases' results as the baseline, with which later runs are "
        "compared. Their failures become known failures.",
    )
    add(
        "--genesis-baseline-ref",
        metavar="REF",
        help="Judge this branch by the cases, checks, limits and baseline of its merge base with "
        "this git ref, such as `origin/main`.",
    )
    add(
        "--genesis-accept",
        action="store_true",
        help="With `--genesis-baseline-ref`, judge by this branch's own baseline and settings, "
        "and list the changes that this accepts.",
    )
    add(
        "--genesis-variant",
        metavar="A,B",
        help="Run with the settings of a `[variants.NAME]` table. Name several to compare them, "
        "as in `default,short`.",
    )
    add(
        "--genesis-dry-run",
        action="store_true",
        help="Say how many calls of the model have no recording to replay, and run no test.",
    )
    add(
        "--genesis-shard",
        type=_parse_shard,
        metavar="I/N",
        help="Split each suite into N parts, and run only part I. `genesis-eval merge` joins the "
        "parts' results.",
    )


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total):
        return int(index), int(total)
    raise ArgumentTypeError("write I/N with I from 1 to N, such as 2/4")
