"""Chooses the baseline and the settings that a suite is judged by, and accounts for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._suite.contents import Contents, Entry
from .._suite.layout import BASELINE_FILE
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.errors import InputError
from .._util.jsondata import digest, dump
from .account import Accountant, about
from .baseline import Baseline, BaselineCase
from .baseline_file import DamagedBaseline, read_baseline, salvaged_lines
from .matching import KnownCase, match_cases
from .redrawn import Redrawn, worse_than_before
from .ref.old_checks import old_checks
from .ref.suites import Ref, RefSuite
from .result import CaseNote, Difference, Fate, GateBasis, Needs
from .run_info import CaseAtRef
from .setting_names import check_setting_names
from .strictness import both_of, limits_kept, setting_differences

_MOST_FORMER_IDS = 5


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


@dataclass
class CaseBasis:
    """One case is judged by these."""

    task: Task
    """This is the case's task, with its former ids and its checks at the ref."""
    prompt_hash: str
    line: BaselineCase | None = None
    at_ref: CaseAtRef | None = None
    may_be_excused: bool = True
    is_locked_in: bool = False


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
    loader = _Loader(suite, contents, options)
    damage = loader.load()
    cases = {case.id: basis for case, basis in loader.cases.items()}
    return Gate(loader.basis, cases, damage)


class _Lines(NamedTuple):
    """Holds a baseline with its line for each case of the suite, and the lines that are left."""

    baseline: Baseline | None = None
    of_case: dict[KnownCase, BaselineCase] = {}
    left: list[KnownCase] = []

    def is_of_prompt(self, line: BaselineCase, case: CaseBasis, suite_hash: str) -> bool:
        """Says whether a line's samples came from the prompt and the model as they are now."""
        if line.prompt is not None:
            return line.prompt == case.prompt_hash
        return self.baseline is not None and self.baseline.prompt_hash == suite_hash


def _match_lines(baseline: Baseline | None, cases: Sequence[KnownCase]) -> _Lines:
    if baseline is None:
        return _Lines()
    lines = {KnownCase.of_line(line): line for line in baseline.cases}
    matches = match_cases(list(lines), cases)
    return _Lines(baseline, {case: lines[old] for old, case in matches.pairs}, matches.gone)


@dataclass
class _Loader:
    suite: Suite
    contents: Contents
    options: GateOptions
    accountant: Accountant = field(default_factory=Accountant)

    def __post_init__(self) -> None:
        options = self.options
        self.basis = GateBasis(
            settings=self.suite.settings.gate,
            prompt_hash=prompt_hash(self.suite),
            updating=options.update,
            among_variants=options.among_variants,
        )
        self.entries = {KnownCase.of_entry(entry): entry for entry in self.contents.entries}
        self.cases = {
            case: CaseBasis(entry.task, self._prompt_hash_of(entry))
            for case, entry in self.entries.items()
        }

    def _prompt_hash_of(self, entry: Entry) -> str:
        # The messages also show what a template includes, and the schema where it is quoted.
        return digest([self.basis.prompt_hash, entry.task.messages_as_json], 10)

    def load(self) -> DamagedBaseline | None:
        """Fills in the basis and the cases. It returns the damage that an update may replace."""
        if self.options.among_variants:
            return None
        baseline, damage = self._own_baseline()
        own = _match_lines(baseline, list(self.cases))
        self._note_former_names(own)
        if self.options.ref is None or self.options.update:
            self._account_against_baseline(own)
            self._judge_by(own)
        else:
            self._load_with_ref(self.options.ref, own)
        self.basis.account = self.accountant.account()
        return damage

    def _own_baseline(self) -> tuple[Baseline | None, DamagedBaseline | None]:
        try:
            return read_baseline(self.suite.folder), None
        except DamagedBaseline as damage:
            if not self.options.update:
                raise
            lines = salvaged_lines(self.suite.folder)
            salvaged = Baseline(
                format_version=0, prompt_hash="", gate=self.basis.settings, cases=lines
            )
            return salvaged, damage

    def _note_former_names(self, lines: _Lines) -> None:
        """Lets the recordings of what was renamed or moved be found under the old names."""
        if lines.baseline is not None:
            self._note_former_suite(lines.baseline.recorded_as)
        for case, line in lines.of_case.items():
            self._note_former_ids(case, [line.id, *line.former_ids])

    def _note_former_suite(self, names: Sequence[str]) -> None:
        suite = self.suite
        for name in names:
            if name != suite.name and name not in suite.former_names:
                suite.former_names.append(name)

    def _note_former_ids(self, case: KnownCase, ids: Sequence[str]) -> None:
        task = self.cases[case].task
        former = dict.fromkeys([*task.former_ids, *ids])
        former.pop(case.id, None)
        if former:
            self.cases[case].task = replace(task, former_ids=tuple(former)[:_MOST_FORMER_IDS])

    def _account_against_baseline(self, own: _Lines) -> None:
        if own.baseline is None:
            return
        olds = [KnownCase.of_line(line) for line in own.baseline.cases]
        self.accountant.count("suite", "kept")
        self._account_for_cases(olds)
        self.accountant.add(setting_differences(own.baseline.gate, self.suite.settings.gate))
        self.accountant.count("limit", "kept", limits_kept(own.baseline.gate, self.basis.settings))
        for case, line in own.of_case.items():
            self.cases[case].may_be_excused = line.excused or bool(case.excuse)

    def _account_for_cases(self, olds: Sequence[KnownCase]) -> dict[KnownCase, KnownCase]:
        """Accounts for the cases and checks, and returns the old case of each present one."""
        matches = match_cases(olds, list(self.cases))
        self.accountant.add_cases(matches, may_miss_some=bool(self.contents.errors))
        return {new: old for old, new in matches.pairs}

    def _judge_by(self, lines: _Lines) -> None:
        """Makes these lines the ones that the run is compared with."""
        if lines.baseline is None:
            return
        basis = self.basis
        basis.baseline_cases = len(lines.baseline.cases)
        basis.lines_of_version_1 = sum(line.is_of_version_1 for line in lines.baseline.cases)
        for case, line in lines.of_case.items():
            if line.samples:
                self.cases[case].line = line
            if _is_drawn_for(line, case) and not self._is_of_prompt(lines, case):
                basis.stale = True
        if not self.contents.errors:
            passing = {line.id for line in lines.baseline.cases if line.passes and not line.excused}
            basis.deleted = [old.id for old in lines.left if old.id in passing]
            basis.missing = [
                CaseNote(id=old.id, title=old.title, text="gone") for old in lines.left
            ]

    def _is_of_prompt(self, lines: _Lines, case: KnownCase) -> bool:
        return lines.is_of_prompt(lines.of_case[case], self.cases[case], self.basis.prompt_hash)

    def _load_with_ref(self, ref: Ref, own: _Lines) -> None:
        at_ref = ref.counterpart(self.suite, self.contents)
        self._account_for_suite(at_ref, ref.name)
        old_case_of = self._account_for_cases(at_ref.known_cases) if at_ref else {}
        refs = self._lines_at_ref(at_ref, old_case_of)
        self._note_former_names(refs)
        self.accountant.add(self._baseline_differences(refs, own))

        for case, old in old_case_of.items():
            self._note_former_ids(case, [old.id])
            line = refs.of_case.get(case)
            is_marked = line is not None and line.excused
            self.cases[case].may_be_excused = bool(case.excuse or old.excuse) or is_marked
        if self.options.accept:
            self.basis.accepted_against = ref.name
            self._judge_by(own)
        else:
            self.basis.ref = ref.name
            self._judge_by(refs)
            for case, line in own.of_case.items():
                self.cases[case].is_locked_in = line.passes > 0
        if at_ref is not None:
            self._hold_to_settings(at_ref)
            for case, old in old_case_of.items():
                self._hold_to_case(at_ref, old, case)

    def _account_for_suite(self, at_ref: RefSuite | None, ref: str) -> None:
        name = self.suite.name
        if at_ref is None:
            text = f"the suite is not at {ref}"
            self.accountant.add([Difference(subject="suite", fate="added", name=name, text=text)])
        elif at_ref.problem is not None:
            text = (
                f"at {ref} it cannot be read, so only its baseline there judges: {at_ref.problem}"
            )
            self.accountant.add(
                [
                    Difference(
                        subject="suite", fate="changed", name=name, text=text, needs="acceptance"
                    )
                ]
            )
        elif at_ref.name != name:
            text = f"the suite was in {at_ref.name}"
            self.accountant.add([Difference(subject="suite", fate="kept", name=name, text=text)])
        else:
            self.accountant.count("suite", "kept")
        if at_ref is not None:
            self._note_former_suite([at_ref.name])

    def _lines_at_ref(
        self, at_ref: RefSuite | None, old_case_of: dict[KnownCase, KnownCase]
    ) -> _Lines:
        """Finds each case's line in the ref's baseline, by way of the case as it is at the ref."""
        if at_ref is None:
            return _Lines()
        # A case that git does not hold, such as a generated one, may still have a line.
        stand_ins = {old_case_of.get(case, case): case for case in self.cases}
        lines = _match_lines(at_ref.baseline, list(stand_ins))
        return lines._replace(of_case={stand_ins[old]: line for old, line in lines.of_case.items()})

    def _baseline_differences(self, refs: _Lines, own: _Lines) -> Iterator[Difference]:
        """Yields what the branch's baseline would let through once it is the ref's."""
        if own.baseline is None:
            if refs.baseline is not None:
                yield _of_baseline("gone", "the baseline is gone", "acceptance")
            return

        redrawn = []
        of_other_prompts = 0
        for case, entry in self.entries.items():
            old = refs.of_case.get(case)
            new = own.of_case.get(case)
            if new is None and old is not None:
                yield about(case, "baseline", "gone", "its line is gone", "acceptance")
            if new is None or new == old:
                continue
            has_new_samples = old is None or _recordings(new) != _recordings(old)
            is_drawn = _is_drawn_for(new, case)
            if is_drawn and has_new_samples and not self._is_of_prompt(own, case):
                of_other_prompts += 1
            elif is_drawn or new.excused:
                redrawn.append(Redrawn(case, entry.task.label, old, new))
        if of_other_prompts:
            text = (
                f"{of_other_prompts:,} of its cases were drawn on this branch with another prompt "
                "or model than the present one. Draw it again"
            )
            yield _of_baseline("changed", text, "redraw")
        yield from worse_than_before(redrawn, self.basis.settings)

    def _hold_to_settings(self, at_ref: RefSuite) -> None:
        own = self.suite.settings.gate
        committed = at_ref.gate or (at_ref.baseline.gate if at_ref.baseline else None)
        if committed is None:
            return
        # What `--genesis-set` changes on both sides is no change of the branch's.
        old = at_ref.written.settings.gate if at_ref.written else committed
        self.accountant.add(setting_differences(old, own))
        self.accountant.count("limit", "kept", limits_kept(old, own))
        if not self.options.accept:
            self.basis.settings = both_of(committed, own)
            self.basis.ref_settings = committed

    def _hold_to_case(self, at_ref: RefSuite, old: KnownCase, case: KnownCase) -> None:
        """Has a case's answers judged by the ref's version of it too, where that differs."""
        written = at_ref.cases.get(old)
        if written is None or at_ref.written is None or not old.asks_the_same_as(case):
            return
        entry = self.entries[case]
        then = CaseAtRef(
            fingerprint=old.fingerprint,
            category=written.case.category,
            strict=written.case.strict,
            pass_rate=at_ref.written.thresholds_of(written.case).pass_rate,
        )
        now = CaseAtRef(
            fingerprint=case.fingerprint,
            category=entry.task.case.category,
            strict=entry.task.case.strict,
            pass_rate=entry.task.thresholds.pass_rate,
        )
        self.accountant.add(_rule_differences(case, then, now))
        if self.options.accept:
            return

        basis = self.cases[case]
        try:
            checks = old_checks(self.suite, entry, at_ref.written, old, written)
        except InputError as error:
            self.accountant.add([about(case, "check", "changed", str(error), "acceptance")])
            return
        if checks is not None:
            then.checks = checks.checks
            basis.task = replace(basis.task, at_ref=checks.task)
        if then != now:
            basis.at_ref = then


def _is_drawn_for(line: BaselineCase, case: KnownCase) -> bool:
    """Says whether a line has samples that count, of a case's present inputs."""
    return not line.excused and (line.is_of_version_1 or line.inputs == case.inputs)


def _recordings(line: BaselineCase) -> list[list[str]]:
    return [sample.answer_ids for sample in line.samples]


def _of_baseline(fate: Fate, text: str, needs: Needs) -> Difference:
    return Difference(subject="baseline", fate=fate, name=BASELINE_FILE, text=text, needs=needs)


def _rule_differences(case: KnownCase, then: CaseAtRef, now: CaseAtRef) -> Iterator[Difference]:
    rules = {
        "strict": (then.strict, now.strict),
        "thresholds.passRate": (then.pass_rate, now.pass_rate),
        "category": (then.category, now.category),
    }
    for name, (old, new) in rules.items():
        if old != new:
            text = f"`{name}` was {dump(old)}, is now {dump(new)}"
            yield about(case, "check", "changed", text, "old-version")
