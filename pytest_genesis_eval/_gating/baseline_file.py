"""Reads and writes `genesis.baseline.json`: a line a case, sorted, with no timestamps."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

from .._gate.baseline import BASELINE_VERSION, Baseline, BaselineCase, is_reliable
from .._released.results import upgrade_baseline, upgrade_line
from .._suite.layout import BASELINE_FILE
from .._util import jsondata
from .._util.errors import InputError
from .._util.files import shown, write_atomically
from .._util.formats import check_version, validated
from .._util.jsondata import shorten

_TEXT_LENGTH = 80
_REMEDY = "Restore it from git, or draw a new one: --genesis-update-baseline on the whole suite."
_REMEDY_OF_A_CONFLICT = (
    "Leave them, and run --genesis-update-baseline on the whole suite. It keeps the lines that fit."
)
_in_use: WeakValueDictionary[bytes, Baseline] = WeakValueDictionary()
"""Most branches have the ref's baseline, which is then parsed and held only once."""


class DamagedBaseline(InputError):
    """The baseline's file cannot be used, and only an update of the whole suite may replace it."""


def _parse(text: str, where: str) -> Baseline:
    if "\n=======" in text:
        raise DamagedBaseline(f"{where} holds merge-conflict marks. {_REMEDY_OF_A_CONFLICT}")
    try:
        data = jsondata.parse(text)
    except ValueError as error:
        raise DamagedBaseline(f"{where} is damaged: {error}. {_REMEDY}") from None
    # A file from a newer release is not damaged, so no update may replace it.
    check_version(data, BASELINE_VERSION, where)
    upgrade_baseline(data)
    try:
        baseline = validated(Baseline, data, "")
    except InputError as error:
        first_problem = str(error).splitlines()[0]
        raise DamagedBaseline(f"{where} is damaged: {first_problem}\n{_REMEDY}") from None
    distinct_ids = {case.id for case in baseline.cases}
    if len(distinct_ids) < len(baseline.cases):
        raise DamagedBaseline(f"{where} is damaged: a case stands in it twice. {_REMEDY}")
    return baseline


def read_baseline(folder: Path, shown_as: str | None = None) -> Baseline | None:
    """Reads the baseline of the suite in this folder, or returns None if it has none.

    `shown_as` is what errors call the file, where the folder is only a copy.
    """
    path = folder / BASELINE_FILE
    where = shown_as or shown(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError) as error:
        raise DamagedBaseline(f"{where} cannot be read: {error}. Restore it from git.") from None
    text_hash = sha256(text.encode()).digest()
    baseline = _in_use[text_hash] = _in_use.get(text_hash) or _parse(text, where)
    return baseline


def salvaged_lines(folder: Path) -> list[BaselineCase]:
    """Returns the lines that can be read from a damaged baseline: both sides of any conflict.

    An update keeps those that fit, and takes the other cases' track records from them.
    """
    try:
        text = (folder / BASELINE_FILE).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return []
    cases = []
    for line in text.split("\n"):
        with suppress(ValueError):
            data = jsondata.parse(line.rstrip().removesuffix(","))
            upgrade_line(data)
            cases.append(BaselineCase.model_validate(data))
    return cases


def _outcome_line(case: BaselineCase) -> str:
    """Says how a case did, so coarsely that noise seldom changes the words."""
    name = case.id if case.is_named else f"{case.id} ({shorten(case.text, _TEXT_LENGTH)})"
    if not case.samples:
        return f"{name}: skipped"
    if is_reliable(case.samples):
        outcome = "passes"
    elif case.passes:
        outcome = "sometimes passes"
    else:
        never_held = [
            check.text
            for check in case.checks
            if all(check.key in sample.failed for sample in case.samples)
        ]
        outcome = f"fails {' and '.join(never_held)}".rstrip()
    if case.excused:
        outcome += ", and is excused"
    return f"{name}: {outcome}"


def write_baseline(folder: Path, baseline: Baseline) -> None:
    """Writes a suite's baseline: first each case's outcome for people, and then its samples.

    Both lists are sorted and have a line a case, so that git can merge them.
    """
    cases = sorted(baseline.cases, key=lambda case: case.id)
    head = baseline.model_dump_json(exclude={"cases", "instructions"}).removesuffix("}")
    if prompts := [one.model_dump_json(exclude_defaults=True) for one in baseline.instructions]:
        head += ',\n"instructions":[\n' + ",\n".join(prompts) + "\n]"
    outcomes = ",\n".join(jsondata.dump(_outcome_line(case)) for case in cases)
    lines = ",\n".join(case.model_dump_json(exclude_defaults=True) for case in cases)
    text = f'{head},\n"outcomes":[\n{outcomes}\n],\n"cases":[\n{lines}\n]}}\n'
    write_atomically(folder / BASELINE_FILE, text)
