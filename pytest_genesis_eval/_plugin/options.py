"""The command-line flags."""

from argparse import ArgumentTypeError
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .._gate.basis import GateOptions
    from .._results.artifact import Shard


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("genesis", "prompt regression tests").addoption
    add(
        "--genesis-mode",
        choices=("auto", "replay", "live"),
        default="auto",
        help="auto (default): replay what is recorded, call and record the rest. "
        "replay: never call. live: always call.",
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
        help="Take the baseline and its [gate] settings from the merge base with this git ref.",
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
        type=_shard,
        metavar="I/N",
        help="Run the Ith of N parts of each suite; `genesis-eval merge` joins the artifacts.",
    )


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError("write I/N with I from 1 to N, such as 2/4")
    return int(index), int(total)


def shard(config: pytest.Config) -> "Shard | None":
    from .._results.artifact import Shard

    part = config.option.genesis_shard
    return Shard(index=part[0], of=part[1]) if part else None


def variants(config: pytest.Config) -> list[str]:
    names = (name.strip() for name in (config.option.genesis_variant or "").split(","))
    return list(dict.fromkeys(filter(None, names))) or ["default"]


def gate_options(config: pytest.Config) -> "GateOptions":
    from .._gate.basis import GateOptions

    option = config.option
    return GateOptions(
        option.genesis_update_baseline,
        option.genesis_baseline_ref,
        option.genesis_accept,
        len(variants(config)) > 1,
    )


def rerun_flags(config: pytest.Config) -> list[str]:
    """What a suggested command must repeat, less URLs and headers, which may hold keys."""
    variant = config.option.genesis_variant
    flags = ["--genesis-variant", variant] if variant else []
    for override in config.option.genesis_set:
        key = override.partition("=")[0]
        flags += [
            "--genesis-set",
            f"{key}=..." if "://" in override or "header" in override else override,
        ]
    return flags


def overrides(config: pytest.Config) -> list[str]:
    samples = config.option.genesis_samples
    return [*config.option.genesis_set, *([] if samples is None else [f"run.samples={samples}"])]


def output_path(config: pytest.Config, option: str) -> Path | None:
    name = config.getoption(option)
    return config.invocation_params.dir / Path(name).expanduser() if name else None


def runs_tests(config: pytest.Config) -> bool:
    only_shows = (
        "collectonly",
        "setuponly",
        "showfixtures",
        "show_fixtures_per_test",
        "genesis_dry_run",
    )
    return not any(config.getoption(name, False) for name in only_shows)
