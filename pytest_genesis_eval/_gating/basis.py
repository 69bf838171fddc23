"""Chooses the baseline and the settings that a suite is judged by, and accounts for the rest."""

from dataclasses import dataclass

from .._gate.baseline import Baseline
from .._gate.matching import KnownCase
from .._gate.result import GateBasis
from .._gate.strictness import limits_kept, setting_differences
from .._suite.contents import Contents
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.jsondata import digest
from .baseline_file import DamagedBaseline, read_baseline, salvaged_lines
from .lines import CaseBasis, Draft, Lines
from .ref.standard import hold_to_ref
from .ref.suites import Ref
from .setting_names import check_setting_names


@dataclass(frozen=True)
class GateOptions:
    """The command line asks these things of the gate."""

    update: bool = False
    """The run draws a new baseline."""
    ref: Ref | None = None
    """The standard comes from the merge base with this git ref."""
    accept: bool = False
    """The branch's own baseline judges it after all, and the run lists what that accepts."""
    among_variants: bool = False
    """Several variants are compared with each other, and none with a baseline."""


@dataclass(frozen=True)
class Gate:
    """A suite's gate holds what one run is judged against, and that for each case by its id."""

    basis: GateBasis
    cases: dict[str, CaseBasis]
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
    """Checks a suite's `[gate]` settings, and matches it with its baseline and with the ref."""
    # A case file that cannot be read may be the one that has a metric or a category.
    if not contents.errors:
        check_setting_names(suite, contents)
    if options.among_variants and (options.update or options.ref):
        raise InputError("A baseline is for one variant at a time. Name one in --genesis-variant.")
    basis = GateBasis(
        settings=suite.settings.gate,
        prompt_hash=prompt_hash(suite),
        updating=options.update,
        among_variants=options.among_variants,
    )
    draft = Draft(suite, contents, basis)
    damage = None
    if not options.among_variants:
        baseline, damage = _own_baseline(suite, may_be_damaged=options.update)
        _fill_in(draft, Lines.matched(draft.listed_part_of(baseline), list(draft.cases)), options)
    return Gate(basis, {case.id: one for case, one in draft.cases.items()}, damage)


def _own_baseline(
    suite: Suite, *, may_be_damaged: bool
) -> tuple[Baseline | None, DamagedBaseline | None]:
    try:
        return read_baseline(suite.folder), None
    except DamagedBaseline as damage:
        if not may_be_damaged:
            raise
        lines = salvaged_lines(suite.folder)
        salvaged = Baseline(format_version=0, prompt_hash="", gate=suite.settings.gate, cases=lines)
        return salvaged, damage


def _fill_in(draft: Draft, own: Lines, options: GateOptions) -> None:
    draft.note_former_names(own)
    if options.ref is None or options.update:
        _account_against_baseline(draft, own)
        draft.judge_by(own)
    else:
        hold_to_ref(draft, own, options.ref, accept=options.accept)
    draft.basis.stale = any(draft.is_of_another_prompt(own, case) for case in own.of_case)
    draft.basis.account = draft.accountant.account()


def _account_against_baseline(draft: Draft, own: Lines) -> None:
    if own.baseline is None:
        return
    settings = draft.basis.settings
    draft.accountant.count("suite", "kept")
    draft.account_for_cases([KnownCase.of_line(line) for line in own.baseline.cases])
    draft.accountant.add(setting_differences(own.baseline.gate, settings))
    draft.accountant.count("limit", "kept", limits_kept(own.baseline.gate, settings))
    for case, line in own.of_case.items():
        draft.cases[case].may_be_excused = line.excused or bool(case.excuse)
