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
        help="auto (default): replay what is recorded, call and record the rest. "
        "replay: never call. live: always call. "
        "refresh: always call, and replace the selected cases' recordings.",
    )
    add(
        "--genesis-set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="Override a setting of genesis.toml; repeatable. The value is TOML, or else a string.",
    )
    add("--genesis-samples", type=int, metavar="N", help="Short for --genesis-set run.samples=N.")
    add(
        "--genesis-report",
        metavar="PATH",
        help="Where the JSON artifact goes. Default: .genesis/report.json.",
    )
    add("--genesis-markdown", metavar="PATH", help="Also write the summary as Markdown.")
    add("--genesis-html", metavar="PATH", help="Also write the run as one self-contained page.")
    add(
        "--genesis-update-baseline",
        action="store_true",
        help="Draw the selected cases' baseline, accepting their failures.",
    )
    add(
        "--genesis-baseline-ref",
        metavar="REF",
        help="Judge by the cases, checks, limits and baseline of the merge base with this ref.",
    )
    add(
        "--genesis-accept",
        action="store_true",
        help="Gate against this branch's baseline, and list what that accepts relative to the ref.",
    )
    add(
        "--genesis-variant",
        metavar="A,B",
        help="Run under a [variants.NAME] table, or compare several, such as default,short.",
    )
    add(
        "--genesis-dry-run",
        action="store_true",
        help="Say how many calls would be live, and run nothing.",
    )
    add(
        "--genesis-shard",
        type=_parse_shard,
        metavar="I/N",
        help="Run the Ith of N parts of each suite; `genesis-eval merge` joins the artifacts.",
    )


def _parse_shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total):
        return int(index), int(total)
    raise ArgumentTypeError("write I/N with I from 1 to N, such as 2/4")
