"""Finds each case's line in a baseline, and notes what that means for the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .._gate.account import Accountant
from .._gate.baseline import Baseline, BaselineCase
from .._gate.matching import KnownCase, match_cases
from .._gate.result import CaseNote, GateBasis
from .._gate.run_info import CaseAtRef
from .._suite.contents import Contents, Entry
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.jsondata import digest

_MOST_FORMER_IDS = 5


@dataclass
class CaseBasis:
    """One case is judged by these."""

    entry: Entry
    task: Task
    """This is the case's task, with its former ids and its checks at the ref."""
    prompt_hash: str
    line: BaselineCase | None = None
    at_ref: CaseAtRef | None = None
    asks_as_at_ref: bool = False
    may_be_excused: bool = True
    is_locked_in: bool = False


@dataclass(frozen=True)
class Lines:
    """Holds a baseline with its line for each case of the suite, and the lines that are left."""

    baseline: Baseline | None = None
    of_case: dict[KnownCase, BaselineCase] = field(default_factory=dict)
    left: list[KnownCase] = field(default_factory=list)

    @classmethod
    def matched(cls, baseline: Baseline | None, cases: Sequence[KnownCase]) -> "Lines":
        """Finds the line of each of these cases."""
        if baseline is None:
            return cls()
        lines = {KnownCase.of_line(line): line for line in baseline.cases}
        matches = match_cases(list(lines), cases)
        return cls(baseline, {case: lines[old] for old, case in matches.pairs}, matches.gone)


def is_drawn_for(line: BaselineCase, case: KnownCase) -> bool:
    """Says whether a line has samples that count, of a case's present inputs."""
    if line.excused:
        return False
    return line.is_of_version_1 or KnownCase.of_line(line).asks_the_same_as(case)


def case_prompt_hash(suite_hash: str, task: Task) -> str:
    """Adds a case's messages to the suite's hash, since they show what a template includes."""
    return digest([suite_hash, task.messages_as_json], 10)


class Draft:
    """Holds a suite's basis, its account and its cases' bases while they are worked out."""

    def __init__(self, suite: Suite, contents: Contents, basis: GateBasis) -> None:
        self.suite = suite
        self.contents = contents
        self.basis = basis
        self.accountant = Accountant()
        self.cases: dict[KnownCase, CaseBasis] = {}
        for entry in contents.entries:
            prompt_hash = case_prompt_hash(basis.prompt_hash, entry.task)
            self.cases[KnownCase.of_entry(entry)] = CaseBasis(entry, entry.task, prompt_hash)

    def listed_part_of(self, baseline: Baseline | None) -> Baseline | None:
        """Leaves out the lines of test functions that this run knows nothing of."""
        if baseline is None:
            return None
        folder = self.suite.folder
        self.contents.expect_functions([line.id for line in baseline.cases], folder)
        lines = [one for one in baseline.cases if not self.contents.cannot_list(one.id, folder)]
        return baseline.model_copy(update={"cases": lines})

    def account_for_cases(self, olds: Sequence[KnownCase]) -> dict[KnownCase, KnownCase]:
        """Accounts for the cases and checks, and returns the old case of each present one."""
        matches = match_cases(olds, list(self.cases))
        self.accountant.add_cases(matches, may_miss_some=bool(self.contents.errors))
        return {new: old for old, new in matches.pairs}

    def judge_by(self, lines: Lines) -> None:
        """Makes these lines the ones that the run is compared with."""
        if lines.baseline is None:
            return
        basis = self.basis
        basis.baseline_cases = len(lines.baseline.cases)
        basis.lines_of_version_1 = sum(line.is_of_version_1 for line in lines.baseline.cases)
        for case, line in lines.of_case.items():
            if line.samples:
                self.cases[case].line = line
        if not self.contents.errors:
            passing = {line.id for line in lines.baseline.cases if line.passes and not line.excused}
            basis.deleted = [old.id for old in lines.left if old.id in passing]
            basis.missing = [
                CaseNote(id=old.id, title=old.title, text="gone") for old in lines.left
            ]

    def is_of_another_prompt(self, lines: Lines, case: KnownCase) -> bool:
        """Says whether a case's line was drawn with a prompt or a model that has changed since."""
        line = lines.of_case[case]
        if not is_drawn_for(line, case):
            return False
        if line.prompt is not None:
            return line.prompt != self.cases[case].prompt_hash
        return lines.baseline is None or lines.baseline.prompt_hash != self.basis.prompt_hash

    def note_former_names(self, lines: Lines) -> None:
        """Lets the recordings of what was renamed or moved be found under the old names."""
        if lines.baseline is not None:
            self.note_former_suite(lines.baseline.recorded_as)
        for case, line in lines.of_case.items():
            self.note_former_ids(case, [line.id, *line.former_ids])

    def note_former_suite(self, names: Sequence[str]) -> None:
        """Notes paths that the suite had."""
        suite = self.suite
        for name in names:
            if name != suite.name and name not in suite.former_names:
                suite.former_names.append(name)

    def note_former_ids(self, case: KnownCase, ids: Sequence[str]) -> None:
        """Notes ids that a case had."""
        task = self.cases[case].task
        former = dict.fromkeys([*task.former_ids, *ids])
        former.pop(case.id, None)
        if former:
            self.cases[case].task = replace(task, former_ids=tuple(former)[:_MOST_FORMER_IDS])
