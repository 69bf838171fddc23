"""Reads all that a run needs before it starts: a suite, its cases and its gate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._gate.run_info import CaseInfo, DatasetInfo, SuiteInfo
from .._suite.contents import Entry, read_contents
from .._suite.suite import Suite
from .._suite.task import Task
from .basis import GateOptions, load_gate


class LoadedSuite:
    """A loaded suite has its cases and its baseline read, and is ready to run.

    Creating one raises InputError for a fault of the suite. The faults of case files are kept in
    `contents.errors`.
    """

    def __init__(self, suite: Suite, options: GateOptions) -> None:
        self.suite = suite
        self.contents = read_contents(suite)
        self._options = options
        self.gate = load_gate(suite, self.contents, options)
        self._preamble = _shared_messages(self.contents.entries)

    @property
    def size(self) -> int:
        """The suite has this many cases, if a file that cannot be read counts as one."""
        return len(self.contents.entries) + len(self.contents.errors)

    def add_functions(self, entries_by_file: Mapping[Path, list[Entry]]) -> None:
        """Adds the test functions that pytest has collected, and matches the gate again."""
        self.contents.files.update(entries_by_file)
        self.gate = load_gate(self.suite, self.contents, self._options)

    def info(self, unreadable_files: int = 0) -> SuiteInfo:
        """Describes the suite for the run's results."""
        settings = self.suite.settings
        return SuiteInfo(
            path=self.suite.name,
            variant=self.suite.variant,
            model=settings.model.label,
            prompt_is_in_application=self.suite.prompt_is_in_application,
            targets=settings.targets,
            max_attempts=settings.correction.max_attempts,
            preamble=self._preamble,
            suite_cases=self.size,
            unreadable_files=unreadable_files,
            warnings=self.contents.warnings,
            former_paths=self.suite.former_names,
            basis=self.gate.basis,
        )

    def task(self, entry: Entry) -> Task:
        """Returns a case's task as the gate runs it, with its former ids and the ref's checks."""
        return self.gate.cases[entry.task.id].task

    def case_info(self, entry: Entry, node_id: str) -> CaseInfo:
        """Describes one of the suite's cases for the run's results, with its baseline entry."""
        task = entry.task
        basis = self.gate.cases[task.id]
        dataset = None
        if entry.dataset:
            dataset = DatasetInfo(name=entry.dataset.name, version=entry.dataset.version)
        return CaseInfo(
            id=task.id,
            node_id=node_id,
            file=entry.file,
            sheet=entry.sheet,
            line=entry.line,
            description=task.case.description,
            dataset=dataset,
            category=task.case.category,
            tags=task.case.tags,
            label=task.label,
            label_in_any_case=task.label_in_any_case,
            messages=task.messages_as_json[len(self._preamble) :],
            attachments=[file.name for file in task.all_attachments],
            title=None if entry.is_named else entry.title,
            text=entry.standard.text,
            fingerprint=entry.standard.fingerprint,
            inputs=entry.standard.inputs,
            sent_inputs=entry.standard.sent_inputs,
            prompt_hash=basis.prompt_hash,
            checks=entry.standard.checks,
            at_ref=basis.at_ref,
            former_ids=list(basis.task.former_ids),
            asks_as_at_ref=basis.asks_as_at_ref,
            may_be_excused=basis.may_be_excused,
            is_locked_in=basis.is_locked_in,
            baseline=basis.line,
        )


def _shared_messages(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Returns the messages that every case starts with. A case's last one is always its own."""
    openings = [entry.task.messages_as_json[:-1] for entry in entries]
    shared = []
    for at_same_position in zip(*openings, strict=False):
        first = at_same_position[0]
        if any(message != first for message in at_same_position):
            break
        shared.append(first)
    return shared
