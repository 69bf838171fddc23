"""The command-line flags."""

from pathlib import Path

import pytest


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


def overrides(config: pytest.Config) -> list[str]:
    samples = config.option.genesis_samples
    return [*config.option.genesis_set, *([] if samples is None else [f"run.samples={samples}"])]


def output_path(config: pytest.Config, option: str) -> Path | None:
    name = config.getoption(option)
    return config.invocation_params.dir / Path(name).expanduser() if name else None


def runs_tests(config: pytest.Config) -> bool:
    only_shows = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
    return not any(config.getoption(name, False) for name in only_shows)
