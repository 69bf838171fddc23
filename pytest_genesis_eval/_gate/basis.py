"""Chooses the baseline and the settings that a suite is judged by."""

from collections.abc import Collection
from dataclasses import dataclass

from .._records.metrics import CAN_INCREASE, TAKE_LIMITS, tested_metrics
from .._suite.contents import Contents
from .._suite.gate_settings import GateSettings
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._util.errors import InputError, suggest
from .._util.files import shown
from .._util.jsondata import digest
from .baseline import Baseline, BaselineCase
from .baseline_file import DamagedBaseline, read_baseline, read_baseline_at
from .result import GateBasis
from .samples import fingerprint
from .update import accepted_changes


@dataclass(frozen=True)
class GateOptions:
    update: bool = False
    ref: str | None = None
    accept: bool = False
    among_variants: bool = False


@dataclass(frozen=True)
class Gate:
    basis: GateBasis
    cases: dict[str, BaselineCase]
    damage: DamagedBaseline | None = None
    """An error, unless the update turns out to cover the whole suite."""


def _check_names(suite: Suite, contents: Contents) -> None:
    """A limit on a misspelt name would hold nothing."""
    settings, tasks = suite.settings.gate, [entry.task for entry in contents.entries]
    named = {check.spec.metric for task in tasks for check in task.checks if check.spec.metric}
    limits = [settings, *settings.category.values()]
    tables: list[tuple[Collection[str], Collection[str]]] = [
        *((table, [*TAKE_LIMITS, *named]) for limit in limits for table in (limit.min, limit.max)),
        (settings.tolerance, tested_metrics(named)),
        (settings.max_increase, CAN_INCREASE),
        (settings.category, {task.case.category for task in tasks if task.case.category}),
    ]
    for table, known in tables:
        for name in table:
            if name not in known:
                noun = "category" if table is settings.category else "metric for this table"
                where = shown(suite.folder / SETTINGS_FILE)
                raise InputError(
                    f"{where}: gate: no {noun} is named {name!r}. {suggest(name, known)}"
                )


def prompt_hash(suite: Suite) -> str:
    model = suite.settings.model
    parts = [suite.prompts.hash, model.provider, model.name, model.params, suite.model.identity]
    return digest(parts + (suite.tools.offered if suite.tools else []))


def _as_it_stands(baseline: Baseline, contents: Contents, settings: GateSettings) -> Baseline:
    """The branch's baseline, with the edits that were made to the suite since it was drawn."""
    tasks = {entry.task.id: entry.task for entry in contents.entries}
    cases = [
        case.model_copy(
            update={
                "fingerprint": fingerprint(task),
                "excused": case.excused or bool(task.case.skip or task.case.xfail),
            }
        )
        for case in baseline.cases
        if (task := tasks.get(case.id))
    ]
    return baseline.model_copy(update={"cases": cases, "gate": settings})


def load_gate(suite: Suite, contents: Contents, options: GateOptions) -> Gate:
    if not contents.errors:
        _check_names(suite, contents)
    basis = GateBasis(
        settings=suite.settings.gate, prompt_hash=prompt_hash(suite), updating=options.update
    )
    if options.among_variants:
        if options.update or options.ref:
            raise InputError(
                "A baseline is for one variant at a time. Name one in --genesis-variant."
            )
        basis.among_variants = True
        return Gate(basis, {})
    try:
        baseline = read_baseline(suite.folder)
    except DamagedBaseline as damage:
        if not options.update:
            raise
        return Gate(basis, {}, damage)
    if options.update:
        return Gate(basis, {})
    if options.ref:
        at_ref = read_baseline_at(suite.folder, options.ref)
        if options.accept:
            own = baseline and _as_it_stands(baseline, contents, basis.settings)
            basis.accepted = accepted_changes(at_ref, own)
        else:
            baseline, basis.ref = at_ref, options.ref
            basis.settings = at_ref.gate if at_ref else basis.settings
    if baseline is None:
        return Gate(basis, {})
    basis.baseline_cases = len(baseline.cases)
    basis.stale = baseline.prompt_hash != basis.prompt_hash
    if not contents.errors:
        ids = {entry.task.id for entry in contents.entries}
        basis.deleted = [
            c.id for c in baseline.cases if c.id not in ids and c.passes and not c.excused
        ]
    return Gate(basis, {case.id: case for case in baseline.cases})
