"""Declares the arguments of `blame` and `coverage`, most of which they share."""

import argparse
import math
from pathlib import Path


def add_blame_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `genesis-eval blame`."""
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
    _add_shared_arguments(parser)


def add_coverage_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of `genesis-eval coverage`."""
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
    _add_shared_arguments(parser)


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite",
        type=Path,
        nargs="?",
        default=Path(),
        help="Name one suite's folder. The default is the current folder.",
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
