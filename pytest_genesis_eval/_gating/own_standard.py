"""Describes a suite's files to the gate."""

from collections import Counter
from collections.abc import Iterable

from .._checks.expectations import Thresholds
from .._gate.baseline import Baseline
from .._gate.standard import CaseRules, CaseStandard, Excused, Standard
from .._suite.case import Case
from .._suite.case_files import WrittenCase
from .._suite.contents import Contents, Entry, has_any_check
from .._suite.gate_settings import GateSettings
from .._suite.layout import TABLE_SUFFIXES
from .._suite.signatures import Signature
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.jsondata import digest
from .._util.secrets import redact

_SUFFIXES_OF_ROWS = (*TABLE_SUFFIXES, ".jsonl", ".ndjson")
_FEWEST_ROWS_OF_A_POPULATION = 50


def prompt_hash(suite: Suite) -> str:
    """Returns a hash of what is under test: the prompts, the model and the tools it is offered."""
    model = suite.settings.model
    parts = [suite.prompts.hash, model.provider, model.name, model.params, suite.model.identity]
    if suite.tools:
        parts.extend(suite.tools.offered)
    return digest(parts)


def case_prompt_hash(suite_hash: str, task: Task) -> str:
    """Adds a case's messages to the suite's hash, since they show what a template includes."""
    return digest([suite_hash, task.messages_as_json], 10)


def own_standard(suite: Suite, contents: Contents) -> Standard:
    """Returns the standard that a suite sets itself, as yet without a baseline."""
    suite_hash = prompt_hash(suite)
    cases = []
    table_sizes = Counter(map(_table_of, contents.entries))
    for entry in contents.entries:
        task = entry.task
        title = entry.title if entry.place else None
        case = case_standard(task.id, title, task.case, entry.signature, task.thresholds)
        cases.append(
            case.but(
                prompt_hash=case_prompt_hash(suite_hash, task),
                is_together=is_together(
                    suite.settings.gate, case, entry.written, table_sizes[_table_of(entry)]
                ),
                is_bare=entry.written is not None and not has_any_check(task),
                label=task.label,
                label_in_any_case=task.label_in_any_case,
            )
        )
    return Standard(
        settings=suite.settings.gate,
        cases=cases,
        may_lack_cases=bool(contents.errors),
        prompt_hash=suite_hash,
    )


def _table_of(entry: Entry) -> tuple[str, str | None]:
    return entry.file, entry.written.sheet if entry.written else None


def case_standard(
    id: str, title: str | None, case: Case, signature: Signature, thresholds: Thresholds
) -> CaseStandard:
    """Describes a case as a case file has it."""
    excused: Excused | None = None
    if case.skip or case.xfail:
        excused = "skipped" if case.skip else "marked xfail"
    rules = CaseRules(
        fingerprint=signature.fingerprint,
        category=case.category,
        strict=case.strict,
        pass_rate=thresholds.pass_rate,
        samples=case.samples,
    )
    described = vars(signature) | {"text": redact(signature.text)}
    return CaseStandard(id=id, title=title, excused=excused, rules=rules, **described)


def is_together(
    settings: GateSettings, case: CaseStandard, written: WrittenCase | None, rows: int
) -> bool:
    """Says whether a case is judged together with others. Its file has so many `rows`."""
    rules = case.rules
    if rules and (rules.strict or rules.samples or rules.pass_rate):
        return False  # Whoever gives a case a rule of its own means it as a requirement.
    if settings.cases is not None:
        return settings.cases == "together"
    is_a_row = written is not None and (
        written.is_row or written.path.suffix.lower() in _SUFFIXES_OF_ROWS
    )
    return is_a_row and rows >= _FEWEST_ROWS_OF_A_POPULATION


def listed_part_of(baseline: Baseline | None, suite: Suite, contents: Contents) -> Baseline | None:
    """Leaves out the lines of test functions that this run knows nothing of."""
    if baseline is None:
        return None
    contents.expect_functions([line.id for line in baseline.cases], suite.folder)
    lines = [line for line in baseline.cases if not contents.cannot_list(line.id, suite.folder)]
    return baseline.model_copy(update={"cases": lines})


def note_former_paths(suite: Suite, paths: Iterable[str]) -> None:
    """Lets the recordings of a suite that has moved be found under the paths that it had."""
    for path in paths:
        if path != suite.name and path not in suite.former_names:
            suite.former_names.append(path)
