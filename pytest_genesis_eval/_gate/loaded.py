"""A suite with its cases and its gate: all that a run reads before it starts."""

from itertools import takewhile

from .._suite.contents import Entry, read_contents
from .._suite.suite import Suite
from .basis import GateOptions, load_gate
from .run_info import CaseInfo, SuiteInfo
from .samples import fingerprint


class LoadedSuite:
    """Creating one raises InputError for a fault of the suite; those of case files are kept."""

    def __init__(self, suite: Suite, options: GateOptions) -> None:
        self.suite = suite
        self.contents = read_contents(suite)
        self.gate = load_gate(suite, self.contents, options)
        self.size = len(self.contents.entries) + len(self.contents.errors)
        turns = zip(
            *(entry.task.messages_as_json[:-1] for entry in self.contents.entries), strict=False
        )
        self._preamble = [own[0] for own in takewhile(lambda t: t.count(t[0]) == len(t), turns)]

    def info(self, unreadable_files: int = 0) -> SuiteInfo:
        settings = self.suite.settings
        return SuiteInfo(
            path=self.suite.name,
            variant=self.suite.variant,
            model=settings.model.label,
            targets=settings.targets,
            max_attempts=settings.correction.max_attempts,
            preamble=self._preamble,
            suite_cases=self.size,
            unreadable_files=unreadable_files,
            basis=self.gate.basis,
        )

    def case_info(self, entry: Entry, node_id: str) -> CaseInfo:
        task = entry.task
        return CaseInfo(
            id=task.id,
            node_id=node_id,
            file=entry.file,
            line=entry.line,
            category=task.case.category,
            tags=task.case.tags,
            label=task.label,
            messages=task.messages_as_json[len(self._preamble) :],
            fingerprint=fingerprint(task),
            baseline=self.gate.cases.get(task.id),
        )
