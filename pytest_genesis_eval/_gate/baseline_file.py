"""`genesis.baseline.json`: a line a case, sorted, with no timestamps."""

from pathlib import Path

from .._suite.layout import BASELINE_FILE
from .._util import jsondata
from .._util.errors import InputError
from .._util.files import shown, write_atomically
from .._util.formats import check_version, validated
from .._util.git import git
from .baseline import BASELINE_VERSION, Baseline


class DamagedBaseline(InputError):
    """Only a full update may replace it."""


def _parse(text: str, where: str) -> Baseline:
    remedy = "Restore it from git, or draw a new one: --genesis-update-baseline on the whole suite."
    if "\n=======" in text:
        raise DamagedBaseline(f"{where} holds merge-conflict marks. {remedy}")
    try:
        data = jsondata.parse(text)
    except ValueError as error:
        raise DamagedBaseline(f"{where} is damaged: {error}. {remedy}") from None
    check_version(data, BASELINE_VERSION, where)
    try:
        baseline = validated(Baseline, data, "")
    except InputError as error:
        raise DamagedBaseline(
            f"{where} is damaged: {str(error).splitlines()[0]}\n{remedy}"
        ) from None
    if len({case.id for case in baseline.cases}) < len(baseline.cases):
        raise DamagedBaseline(f"{where} is damaged: a case stands in it twice. {remedy}")
    return baseline


def read_baseline(folder: Path) -> Baseline | None:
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
    """As it was at the merge base with `ref`. None only if git shows that there was none."""
    try:
        base = git(folder, "merge-base", "--end-of-options", "HEAD", ref)
        if not git(folder, "ls-tree", base, "--", BASELINE_FILE):
            return None
        text = git(folder, "show", f"{base}:./{BASELINE_FILE}")
    except InputError as error:
        raise InputError(
            f"--genesis-baseline-ref {ref}: no merge base can be read ({error}). "
            "Fetch that branch with its history; on GitHub, check out with fetch-depth: 0."
        ) from None
    return _parse(text, f"{shown(folder / BASELINE_FILE)} at {ref}")


def write_baseline(folder: Path, baseline: Baseline) -> None:
    cases = sorted(baseline.cases, key=lambda case: case.id)
    head = baseline.model_dump_json(exclude={"cases"}).removesuffix("}")
    lines = ",\n".join(case.model_dump_json(exclude_defaults=True) for case in cases)
    write_atomically(folder / BASELINE_FILE, f'{head},"cases":[\n{lines}\n]}}\n')
