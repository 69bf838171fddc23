"""Reads all that a run needs before it starts: a suite, its cases and its standard."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._gate.baseline import WHOLE_CASE, Baseline, BaselineCase
from .._gate.changes import changes
from .._gate.matching import with_baseline
from .._gate.result import Account
from .._gate.standard import CaseStandard, Standard
from .._models.recorder import BranchRecordings
from .._models.recording import Instructions
from .._records.labels import LABEL_SCORES, is_same_label
from .._records.metrics import CAN_INCREASE, MACRO_F1, METRICS, TAKE_LIMITS, tested_metrics
from .._results.artifact import CaseInfo, CaseResult, DatasetInfo, GateSetup, SuiteInfo
from .._suite.contents import Contents, Entry, read_contents
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.errors import InputError, suggest
from .._util.files import shown
from .._util.observing import watch
from .._util.secrets import learn_environment, redacted
from .baseline_file import DamagedBaseline, read_baseline, salvaged_lines
from .kept_lines import is_of_these_requests, named_by_the_last_runs
from .own_standard import listed_part_of, note_former_paths, own_standard
from .used_files import CaseObservation, Uses

if TYPE_CHECKING:
    from .ref.edited_files import EditedFiles
    from .ref.suites import Ref

# Running git and parsing source would stall the calls on the event loop. There is one thread,
# because all cases share what has been parsed and the copy of the ref.
_FILES_THREAD = ThreadPoolExecutor(1, "genesis-used-files")

_METRIC = "metric for this table"


@dataclass(frozen=True)
class GateOptions:
    """The command line asks these things of the gate."""

    update: bool = False
    """The run draws a new baseline."""
    ref: "Ref | None" = None
    """The standard comes from the merge base with this git ref."""
    accept: bool = False
    """The branch's own baseline judges it after all, and the run lists what that accepts."""
    is_live: bool = False
    """No recording and no baseline answers a call."""
    among_variants: bool = False
    """Several variants are compared with each other, and none with a baseline."""

    @property
    def observes(self) -> bool:
        """Only a new baseline and a ref need to know which files the checks use."""
        return self.update or self.ref is not None


class GatedSuite:
    """Holds a suite that is ready to run, with its cases and the standard that they are held to.

    Creating one raises InputError for a fault of the suite. The faults of case files are kept in
    `contents.errors`.
    """

    def __init__(self, suite: Suite, options: GateOptions) -> None:
        if options.among_variants and (options.update or options.ref):
            raise InputError(
                "A baseline is for one variant at a time. Name one in --genesis-variant."
            )
        self.suite = suite
        self.options = options
        if options.observes:
            watch(suite.root)
        self.contents = read_contents(suite)
        self._observed: dict[str, CaseObservation] = defaultdict(CaseObservation)
        self._uses = Uses(suite)
        self._early_infos: dict[str, CaseInfo] = {}
        self.damage: DamagedBaseline | None = None
        """This is an error, unless the update turns out to cover the whole suite."""
        self.is_partly_selected = False
        """Only some cases run, other than by a shard, so there will be no suite test."""
        self.selected: list[str] = []
        """If it is partly selected, or a shard, these are the ids of the cases that run."""
        self.selected_by_name: set[str] = set()
        self._other_sides: dict[str, list[BaselineCase]] = defaultdict(list)
        """A file with merge conflicts has these lines for each id."""
        self._baseline = None if options.among_variants else self._read_baseline()
        learn_environment()
        self._preamble = _shared_messages(self.contents.entries)
        self._choose_standard()

    def _read_baseline(self) -> Baseline | None:
        try:
            return read_baseline(self.suite.folder)
        except DamagedBaseline as damage:
            if not self.options.update:
                raise
            self.damage = damage
            for line in salvaged_lines(self.suite.folder):
                self._other_sides[line.id].append(line)
            # A case that was reliable on either side stays guarded.
            sides = self._other_sides.values()
            lines = [max(side, key=lambda line: WHOLE_CASE in line.guards) for side in sides]
            gate = self.suite.settings.gate
            return Baseline(format_version=0, prompt_hash="", gate=gate, cases=lines)

    def _choose_standard(self) -> None:
        # A case file that cannot be read may be the one that has a metric or a category.
        if not self.contents.errors:
            _check_setting_names(self.suite, self.contents)
        options = self.options
        baseline = listed_part_of(self._baseline, self.suite, self.contents)
        note_former_paths(self.suite, baseline.recorded_as if baseline else [])
        own = with_baseline(own_standard(self.suite, self.contents), baseline)

        self._tasks_at_ref: dict[str, Task | None] = {}
        self.branch_recordings: BranchRecordings | None = None
        self._edited_files: EditedFiles | None = None
        self._trusted_lines = {case.id: case.baseline for case in own.cases if case.baseline}
        is_redrawn = False
        instructions = baseline.instructions if baseline else []
        redrawn_instructions = None
        if options.ref and not options.update:
            from .ref.standard import hold_to_ref

            held = hold_to_ref(self.suite, self.contents, own, options.ref, accept=options.accept)
            standard, account, self._tasks_at_ref, ref_baseline, *_ = held
            self.branch_recordings = held.recordings
            self._trusted_lines = held.trusted_lines
            self._edited_files = held.edited_files
            of_the_ref = ref_baseline.instructions if ref_baseline else []
            redrawn_instructions = instructions if instructions != of_the_ref else None
            instructions = of_the_ref
            if not options.accept:
                is_redrawn = baseline != ref_baseline and _is_up_to_date(own)
                baseline = ref_baseline
        elif baseline is not None:
            standard = own
            account = changes(Standard.of_baseline(baseline), own)
            account.count("suite", "kept")
        else:
            standard = own
            account = Account()

        self.standard = standard
        both = (*own.cases, *standard.cases)
        redrawn = {case.id for case in both if case.baseline and case.baseline.has_present_keys}
        self.redrawn = None if options.update else redrawn
        """These cases no longer fall back on released recordings. In an update, none does."""
        self._cases = {case.id: case for case in standard.cases}
        self._setup = GateSetup(
            settings=standard.settings,
            ref_settings=standard.ref_settings,
            prompt_hash=own.prompt_hash,
            updating=options.update,
            is_live=options.is_live,
            among_variants=options.among_variants,
            baseline_cases=standard.baseline_cases,
            stale=any(map(own.is_stale, own.cases)),
            is_redrawn=is_redrawn,
            ref=None if standard.is_accepted else standard.ref,
            accepted_against=standard.ref if standard.is_accepted else None,
            account=account,
            lines_of_version_1=sum(not line.checks for line in baseline.cases) if baseline else 0,
            missing=list(standard.gone),
            branch_replies=list(standard.branch_replies),
            instructions=instructions,
            redrawn_instructions=redrawn_instructions,
        )

    @property
    def size(self) -> int:
        """The suite has this many cases, if a file or class that is not read counts as one."""
        contents = self.contents
        unlisted = len(contents.uncollected_files) + len(contents.uncollected_classes)
        return len(contents.entries) + len(contents.errors) + unlisted

    @cached_property
    def runs_own_code(self) -> bool:
        """The suite has an application, tools, checks or tests that its authors wrote."""
        suite = self.suite
        has_functions = suite.run_tool or suite.sources.code.names_hashed
        return bool(suite.is_application or has_functions or self.contents.function_files)

    @cached_property
    def judges_time(self) -> bool:
        """A check or a limit looks at how long the calls take, which haste must not lengthen."""
        times = {name for name, metric in METRICS.items() if metric.unit == "ms"}
        checks = [check for entry in self.contents.entries for check in entry.task.checks]
        types = {one.type for check in checks for one in check.spec.with_all_inside()}
        has_limit = not times.isdisjoint(self.standard.settings.limited_metrics)
        return has_limit or not types.isdisjoint(("latency", "not-latency"))

    @property
    def finds_limits(self) -> bool:
        """More calls may be made at once than by default. They could overshoot a budget by more."""
        run = self.suite.settings.run
        is_limited = "concurrency" in run.model_fields_set or run.max_cost is not None
        return not (is_limited or self.runs_own_code or self.judges_time)

    @property
    def instructions(self) -> list[Instructions]:
        """The baseline keeps these of an application. Under a ref, it is the ref's."""
        return self._setup.instructions

    def add_functions(self, entries_by_file: Mapping[Path, list[Entry]]) -> None:
        """Adds the test functions that pytest has collected, and chooses the standard again."""
        self.contents.files.update(entries_by_file)
        self._choose_standard()

    def info(self, unreadable_files: int = 0) -> SuiteInfo:
        """Describes the suite for the run's results."""
        settings = self.suite.settings
        return SuiteInfo(
            path=self.suite.name,
            variant=self.suite.variant,
            model=settings.model.label,
            prompt_is_in_application=self.suite.prompt_is_in_application,
            is_application=self.suite.is_application,
            targets=settings.targets,
            max_attempts=settings.correction.max_attempts,
            preamble=redacted(self._preamble),
            suite_cases=self.size,
            unreadable_files=unreadable_files,
            warnings=self.contents.warnings,
            former_paths=self.suite.former_names,
            setup=self._setup.model_copy(update={"settings": self.standard.settings}),
        )

    def case(self, case_id: str) -> CaseStandard:
        """Returns what one case is held to."""
        return self._cases[case_id]

    def lines_at_hand(self) -> dict[str, list[BaselineCase]]:
        """Returns each case's lines whose replies may answer it, and which an update may keep."""
        redrawn: set[str] = set()
        if self.options.update:
            redrawn = self.selected_by_name | named_by_the_last_runs(self.suite, self.standard)
        return {
            id: [
                one
                for one in self._other_sides.get(line.id, [line])
                if is_of_these_requests(self.standard, self._cases[id], one)
            ]
            for id, line in self._trusted_lines.items()
            if id not in redrawn
        }

    def task(self, entry: Entry) -> Task:
        """Returns a case's task as the gate runs it, with its former ids and the ref's checks."""
        task = entry.task
        former_ids = tuple(self._cases[task.id].former_ids)
        at_ref = self._tasks_at_ref.get(task.id)
        if former_ids or at_ref:
            return replace(task, former_ids=former_ids, rescored_as=at_ref)
        return task

    def observation(self, task: Task) -> CaseObservation | None:
        """Returns what gathers the files that a case uses, in a run that needs them."""
        return self._observed[task.id] if self.options.observes else None

    async def with_used_files(self, result: CaseResult) -> CaseResult:
        """Adds the files that a case has used, and those of them that differ from the ref's."""
        seen = self._observed.pop(result.id, None)
        if seen is None:
            return result
        work = _FILES_THREAD.submit(self._with_files_of, result, seen)
        try:
            return await asyncio.wrap_future(work)
        finally:
            if not work.cancel():  # A stopped run goes on to remove the copy that this writes.
                wait([work])

    def _with_files_of(self, result: CaseResult, seen: CaseObservation) -> CaseResult:
        usage = self._uses.of(result.id, seen)
        edits = self._edited_files
        edited = edits.of(result, seen, usage, self._uses) if edits else []
        used = self._uses.listed(usage, seen) if usage else None
        return result.but(used=used, edited_files=edited) if used or edited else result

    def early_info(self, entry: Entry) -> CaseInfo:
        """Describes a case of a whole run that starts before it has a node id."""
        info = self._early_infos[entry.task.id] = self.case_info(entry, node_id="")
        return info

    def case_info(self, entry: Entry, node_id: str) -> CaseInfo:
        """Describes one of the suite's cases for the run's results, with its baseline entry."""
        task = entry.task
        if early := self._early_infos.pop(task.id, None):
            return early.but(node_id=node_id)
        case = self._cases[task.id]
        if case.baseline and not case.baseline.samples:
            case = case.but(baseline=None)
        elif case.baseline:
            case = case.but(baseline=case.baseline.without_replies())
        if self.is_partly_selected and not self.options.update:
            case = case.but(is_together=False)
        written = entry.written
        dataset = None
        if written and written.dataset:
            dataset = DatasetInfo(name=written.dataset.name, version=written.dataset.version)
        return CaseInfo(
            **vars(case),
            node_id=node_id,
            file=entry.file,
            sheet=written.sheet if written else None,
            line=entry.line,
            description=redacted(task.case.description),
            dataset=dataset,
            category=task.case.category,
            tags=task.case.tags,
            messages=redacted(task.messages_as_json[len(self._preamble) :]),
            attachments=[file.name for file in task.all_attachments],
        )


def _is_up_to_date(own: Standard) -> bool:
    """Says whether a baseline was drawn with just the present cases, checks and prompt."""
    if own.baseline_cases != len(own.cases):
        return False
    return all(
        case.baseline is not None
        and (
            case.excused
            or (case.baseline.fingerprint == case.fingerprint and not own.is_stale(case))
        )
        for case in own.cases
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


def _check_setting_names(suite: Suite, contents: Contents) -> None:
    """Raises InputError for an unknown name in `[gate]`, since a misspelt limit holds nothing."""
    assertion_metrics = set()
    categories = set()
    labels = set()
    for entry in contents.entries:
        if entry.task.case.category:
            categories.add(entry.task.case.category)
        if entry.task.label:
            labels.add(entry.task.label)
        for check in entry.task.checks:
            if check.spec.metric:
                assertion_metrics.add(check.spec.metric)

    settings = suite.settings.gate
    take_limits = [*TAKE_LIMITS, *assertion_metrics]
    tested = tested_metrics(assertion_metrics)
    of_classifier = [MACRO_F1.name] if suite.settings.scoring.label else []
    if of_classifier:
        tested += [MACRO_F1.name, *LABEL_SCORES]

    _refuse_unknown(suite, settings.min | settings.max, [*take_limits, *of_classifier], _METRIC)
    for limits in settings.category.values():
        _refuse_unknown(suite, limits.min | limits.max, take_limits, _METRIC)
    for limits in settings.label.values():
        _refuse_unknown(suite, limits.min | limits.max, LABEL_SCORES, _METRIC)
    _refuse_unknown(suite, settings.tolerance, tested, _METRIC)
    _refuse_unknown(suite, settings.max_increase, CAN_INCREASE, _METRIC)
    _refuse_unknown(suite, settings.category, categories, "category")
    in_any_case = suite.own.label_in_any_case
    for name in settings.label:
        if not any(is_same_label(name, label, in_any_case=in_any_case) for label in labels):
            _refuse_unknown(suite, [name], labels, "label")


def _refuse_unknown(suite: Suite, names: Iterable[str], known: Collection[str], noun: str) -> None:
    for name in names:
        if name not in known:
            where = shown(suite.folder / SETTINGS_FILE)
            raise InputError(f"{where}: gate: no {noun} is named {name!r}. {suggest(name, known)}")
