"""Reads and writes `genesis.baseline.json`: a line a case, sorted, with no timestamps."""

from pathlib import Path

from .._suite.layout import BASELINE_FILE
from .._util import jsondata
from .._util.errors import InputError
from .._util.files import shown, write_atomically
from .._util.formats import check_version, validated
from .._util.git import git
from .baseline import BASELINE_VERSION, Baseline

_REMEDY = "Restore it from git, or draw a new one: --genesis-update-baseline on the whole suite."


class DamagedBaseline(InputError):
    """The baseline's file cannot be used, and only an update of the whole suite may replace it."""


def _parse(text: str, where: str) -> Baseline:
    if "\n=======" in text:
        raise DamagedBaseline(f"{where} holds merge-conflict marks. {_REMEDY}")
    try:
        data = jsondata.parse(text)
    except ValueError as error:
        raise DamagedBaseline(f"{where} is damaged: {error}. {_REMEDY}") from None
    # A file from a newer release is not damaged, so no update may replace it.
    check_version(data, BASELINE_VERSION, where)
    try:
        baseline = validated(Baseline, data, "")
    except InputError as error:
        first_problem = str(error).splitlines()[0]
        raise DamagedBaseline(f"{where} is damaged: {first_problem}\n{_REMEDY}") from None
    distinct_ids = {case.id for case in baseline.cases}
    if len(distinct_ids) < len(baseline.cases):
        raise DamagedBaseline(f"{where} is damaged: a case stands in it twice. {_REMEDY}")
    return baseline


def read_baseline(folder: Path) -> Baseline | None:
    """Reads the baseline of the suite in this folder, or returns None if it has none."""
    path = folder / BASELINE_FILE
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), shown(path))
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise DamagedBaseline(
            f"{shown(path)} cannot be read: {error}. Restore it from git."
        ) from None


def read_baseline_at(folder: Path, ref: str) -> Baseline | None:
    """Reads a suite's baseline as it was at the merge base with `ref`.

    The result is None only if git shows that there was no baseline then.
    """
    try:
        merge_base = git(folder, "merge-base", "--end-of-options", "HEAD", ref)
        if not git(folder, "ls-tree", merge_base, "--", BASELINE_FILE):
            return None
        text = git(folder, "show", f"{merge_base}:./{BASELINE_FILE}")
    except InputError as error:
        raise InputError(
            f"--genesis-baseline-ref {ref}: no merge base can be read ({error}). "
            "Fetch that branch with its history; on GitHub, check out with fetch-depth: 0."
        ) from None
    return _parse(text, f"{shown(folder / BASELINE_FILE)} at {ref}")


def write_baseline(folder: Path, baseline: Baseline) -> None:
    """Writes a suite's baseline with each case on a line of its own, so that diffs stay small."""
    cases = sorted(baseline.cases, key=lambda case: case.id)
    head = baseline.model_dump_json(exclude={"cases"}).removesuffix("}")
    lines = ",\n".join(case.model_dump_json(exclude_defaults=True) for case in cases)
    write_atomically(folder / BASELINE_FILE, f'{head},"cases":[\n{lines}\n]}}\n')
