"""Chooses the baseline and the settings that a suite is judged by."""

from dataclasses import dataclass

from .._suite.contents import Contents
from .._suite.gate_settings import GateSettings
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.jsondata import digest
from .baseline import Baseline, BaselineCase, cases_by_id
from .baseline_file import DamagedBaseline, read_baseline, read_baseline_at
from .result import GateBasis
from .samples import fingerprint
from .setting_names import check_setting_names
from .update import accepted_changes


@dataclass(frozen=True)
class GateOptions:
    """The command line asks these things of the gate."""

    update: bool = False
    """The run draws a new baseline."""
    ref: str | None = None
    """The baseline comes from the merge base with this git ref."""
    accept: bool = False
    """The branch's own baseline judges it after all, and the run lists what that accepts."""
    among_variants: bool = False
    """Several variants are compared with each other, and none with a baseline."""


@dataclass(frozen=True)
class Gate:
    """A suite's gate holds what one run is judged against, and the baseline's cases by id."""

    basis: GateBasis
    cases: dict[str, BaselineCase]
    damage: DamagedBaseline | None = None
    """This is an error, unless the update turns out to cover the whole suite."""


def prompt_hash(suite: Suite) -> str:
    """Returns a hash of what is under test: the prompts, the model and the tools it is offered."""
    model = suite.settings.model
    parts = [suite.prompts.hash, model.provider, model.name, model.params, suite.model.identity]
    if suite.tools:
        parts.extend(suite.tools.offered)
    return digest(parts)


def load_gate(suite: Suite, contents: Contents, options: GateOptions) -> Gate:
    """Checks a suite's `[gate]` settings, and reads the baseline that the options call for."""
    # A case file that cannot be read may be the one that has a metric or a category.
    if not contents.errors:
        check_setting_names(suite, contents)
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
    if options.update:
        return Gate(basis, {}, _damage_to_baseline(suite))

    baseline = read_baseline(suite.folder)
    if options.ref:
        at_ref = read_baseline_at(suite.folder, options.ref)
        if options.accept:
            edited = _with_later_edits(baseline, contents, basis.settings)
            basis.accepted = accepted_changes(at_ref, edited)
        else:
            baseline = at_ref
            basis.ref = options.ref
            if at_ref is not None:
                basis.settings = at_ref.gate
    if baseline is not None:
        basis.baseline_cases = len(baseline.cases)
        basis.stale = baseline.prompt_hash != basis.prompt_hash
        basis.deleted = _deleted_cases(baseline, contents)
    return Gate(basis, cases_by_id(baseline))


def _damage_to_baseline(suite: Suite) -> DamagedBaseline | None:
    try:
        read_baseline(suite.folder)
    except DamagedBaseline as damage:
        return damage
    return None


def _with_later_edits(
    baseline: Baseline | None, contents: Contents, settings: GateSettings
) -> Baseline | None:
    """Returns the branch's baseline with the edits made to the suite since it was drawn."""
    if baseline is None:
        return None
    tasks = {entry.task.id: entry.task for entry in contents.entries}
    cases = []
    for case in baseline.cases:
        task = tasks.get(case.id)
        if task is None:
            continue
        excused = case.excused or bool(task.case.skip or task.case.xfail)
        cases.append(case.model_copy(update={"fingerprint": fingerprint(task), "excused": excused}))
    return baseline.model_copy(update={"cases": cases, "gate": settings})


def _deleted_cases(baseline: Baseline, contents: Contents) -> list[str]:
    """Returns the ids of the cases that passed in the baseline and have left the suite."""
    # A case that seems to be gone may be in a file that cannot be read.
    if contents.errors:
        return []
    present = {entry.task.id for entry in contents.entries}
    return [case.id for case in baseline.cases if case.id not in present and case.is_protected]
