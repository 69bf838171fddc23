"""Finds which changes since an earlier version broke which cases."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Literal, NamedTuple

from .._gate.baseline import WHOLE_CASE
from .._gate.instructions import Versions, instructions_in, lined_up
from .._gate.steps import steps_of
from .._gate.traits import Departure
from .._gating.earlier import Earlier
from .._gating.old_instructions import is_as_in
from .._gating.own_standard import case_prompt_hash, prompt_hash
from .._gating.places import Place, Sources
from .._records.record import Record
from .._results.artifact import CaseResult, SuiteResult
from .._results.artifact_file import read_artifact
from .._results.text.diff import step_change
from .._suite.suite import Suite
from .._trials.sampling import AS_BEFORE, BY_THE_REF, Outcome, TrialCase, Trials, Unmeasurable
from .._util.background import together
from .._util.errors import InputError, NoMeasurement
from .._util.files import state_folder
from .._util.jsondata import digest
from .._util.observing import top_of
from .changes import Change, Changes
from .edits import Edit
from .screening import SAMPLES_OF_A_SCREENING, Screening
from .search import Kept, Proof, Search, SearchResult, expected_samples

Conclusion = Literal[
    "culprits",
    "drifted",
    "passes",
    "unsettled",
    "application",
    "elsewhere",
    "drifted-or-elsewhere",
    "drifted-or-own-file",
    "fails-earlier",
    "edited-case",
    "never-reliable",
    "error",
]
_MOST_SEARCHES = 5
_MOST_HANDOFFS = 4
_MOST_CANDIDATES = 40
_SEARCHES_FOR_A_DRIFT = 2


@dataclass(frozen=True)
class CaseBlame:
    """Blame concluded this about one case."""

    case: TrialCase
    conclusion: Conclusion
    result: SearchResult | None = None
    error: str = ""
    judged_by: Literal["all-checks", "reliable-checks", "earlier-checks"] = "all-checks"
    """A sample counted as a pass if these held."""
    first_difference: Sequence[str] = ()
    """With every change of its requests undone, its steps leave the baseline's like this."""


@dataclass
class Culprit:
    """This change was proven to break these cases."""

    change: Change
    proofs: list[tuple[CaseBlame, Proof]] = field(default_factory=list)


class Blame:
    """Looks into some cases, and keeps its conclusions even if it is stopped on the way."""

    def __init__(
        self, trials: Trials, earlier: Earlier, cases: Sequence[TrialCase], *, searches_all: bool
    ) -> None:
        """Of many `cases`, which come with the clearest loss first, it searches only a few."""
        self.earlier = earlier
        self.cases = list(cases)
        self.left_out: list[TrialCase] = []
        """These were not searched, since others show the loss better."""
        self._searches_all = searches_all or any(case.departure for case in cases)
        self.stopped_by: NoMeasurement | None = None
        self._trials = trials
        self._concluded: dict[str, CaseBlame] = {}
        self._versions: list[Versions] = []
        self._places: dict[Edit, Place | str] = {}
        self.has_judge = trials.suite.settings.judge is not None
        self._list_changes()

    def _list_changes(self) -> None:
        if self.earlier.instructions:
            sent = instructions_in(self._trials.sent)
            self._versions = lined_up(self.earlier.instructions, sent)
        tasks = [case.task for case in self.cases]
        self.changes = Changes(self.earlier.written, self._trials.suite, tasks, self._versions)
        self._suites: dict[Kept, Suite] = {}
        self._earlier_suite = self.changes.suite_with(())
        for case in self.cases:
            self._conclude_without_calls(case)
        self.changes.join_dependent([case.task for case in self.open_cases])

    @cached_property
    def _edited_lines(self) -> Sources:
        return Sources(top_of(self._trials.suite.folder), since=self.earlier.drawn_at)

    def place_of(self, edit: Edit) -> Place | str:
        """Returns an edit's file and line, or failing that, the name of its part of a request."""
        if edit not in self._places:
            self._places[edit] = self.changes.place_of(edit, lambda: self._edited_lines)
        return self._places[edit]

    @property
    def conclusions(self) -> list[CaseBlame]:
        """These are the conclusions so far, in the order of the cases."""
        found = [self._concluded[case.id] for case in self.cases if case.id in self._concluded]
        return [_corroborated(one, found) for one in found]

    @property
    def open_cases(self) -> list[TrialCase]:
        """Nothing has been concluded about these."""
        return [case for case in self.cases if case.id not in self._concluded]

    @property
    def culprits(self) -> list[Culprit]:
        """These changes broke a case, and the one that broke most comes first."""
        # One line of code may be in several prompts, and is named once.
        found: dict[tuple[Place | str, str], Culprit] = {}
        for one in self.conclusions:
            for proof in one.result.proofs if one.result else []:
                change = self.changes.listed[proof.change]
                key = self.place_of(change[0]), change[0].diff
                proofs = found.setdefault(key, Culprit(change)).proofs
                if not any(case is one for case, _ in proofs):
                    proofs.append((one, proof))
        return sorted(found.values(), key=lambda culprit: -len(culprit.proofs))

    @property
    def question(self) -> str:
        """This is the same whenever the same changes are searched for the same cases."""
        changes = [[edit.diff for edit in change] for change in self.changes.listed]
        cases = sorted((one.id, one.info.fingerprint, one.info.prompt_hash) for one in self.cases)
        return digest([prompt_hash(self._earlier_suite), changes, cases], 20)

    @property
    def _has_too_many(self) -> bool:
        return not self._searches_all and len(self.open_cases) > _MOST_SEARCHES

    def has_baseline_of_earlier(self, case: TrialCase) -> bool:
        """Says whether a case's baseline was drawn with the earlier version's prompt and model."""
        suite_hash = prompt_hash(self._earlier_suite)
        line = case.info.baseline
        if line:
            task = self._earlier_suite.asking_again(case.task)
            return line.prompt in (case_prompt_hash(suite_hash, task), suite_hash)
        return self.earlier.baseline is not None and self.earlier.baseline.prompt_hash == suite_hash

    def expected_calls(self) -> int:
        """Estimates the calls, if one change has broken all the open cases."""
        cases = self.open_cases
        if not cases:
            return 0
        calls_a_sample = sum(case.calls_a_sample for case in cases) / len(cases)
        changes = len(self.changes.listed)
        if self._has_too_many:
            samples = expected_samples(changes, 1) + min(len(cases), _MOST_CANDIDATES)
        else:
            samples = expected_samples(changes, len(cases))
        return round(calls_a_sample * samples)

    async def run(self, on_case: Callable[[], None], *, screens: bool = False) -> None:
        """Looks into each open case. With `screens`, it first drops the cases that pass now."""
        try:
            if screens:
                await self._screen()
            if self.earlier.instructions:
                await self._reach_every_prompt()
            if self._has_too_many:
                await self._look_into_the_clearest(on_case)
            # One change often breaks many cases, so the first one's causes guide the others.
            hints: list[Kept] = []
            for _, (first, *others) in groupby(self.open_cases, _trait_of):
                hints = await self._look_into(first, hints, on_case)
                await together(self._look_into(case, hints, on_case) for case in others)
        except NoMeasurement as error:
            self.stopped_by = error

    async def _screen(self) -> None:
        as_it_is = self.changes.suite_with(range(len(self.changes.listed)))
        self.cases = await Screening(self._trials, as_it_is).suspects(self.cases)
        if any(case.departure for case in self.cases):
            self._searches_all = True  # They are few, and a shift's cause must be proven in two.

    async def _reach_every_prompt(self) -> None:
        """Undoing one edit may lead a case to another agent, whose prompt has changed too."""
        cases = self.open_cases[:_MOST_SEARCHES]
        for _ in range(_MOST_HANDOFFS):
            known = self._versions
            for case in cases:
                with suppress(Unmeasurable):  # The search meets the same error, and reports it.
                    await self._sample(case, frozenset(), 1)
            self._list_changes()
            if self._versions == known:
                return

    async def _look_into_the_clearest(self, on_case: Callable[[], None]) -> None:
        """Searches one case after another, each with a loss that no culprit so far explains.

        Searching all at once would use a budget up before any search had ended.
        """
        candidates = self.open_cases[:_MOST_CANDIDATES]
        unexplained: Kept = frozenset(range(len(self.changes.listed)))
        searches = 0
        try:
            for case in candidates:
                if searches == _MOST_SEARCHES or not unexplained:
                    break
                if await self._is_lost_by(case, unexplained):
                    unexplained = unexplained.difference(*await self._look_into(case, [], on_case))
                    searches += 1
            if not searches:  # No change shows in any case, so the model may have drifted.
                for case in candidates[:_SEARCHES_FOR_A_DRIFT]:
                    await self._look_into(case, [], on_case)
        finally:
            self.left_out = self.open_cases
            self.cases = [one.case for one in self.conclusions]

    async def _is_lost_by(self, case: TrialCase, changes: Kept) -> bool:
        """Says whether a few samples all fail with these changes, and all pass without any."""
        guards = set(case.guards) or {WHOLE_CASE}
        try:
            for kept, should_pass in ((changes, False), (frozenset[int](), True)):
                for number in range(1, SAMPLES_OF_A_SCREENING + 1):
                    held = (await self._sample(case, kept, number)).held
                    fails_the_ref = bool(case.info.at_ref and case.info.at_ref.checks) and (
                        BY_THE_REF not in held
                    )
                    passes = held >= guards and not fails_the_ref
                    if passes != should_pass:
                        return False
        except Unmeasurable:
            return False
        return True

    def _conclude_without_calls(self, case: TrialCase) -> None:
        is_hidden = self._trials.suite.prompt_is_in_application and not self.earlier.instructions
        if is_hidden and not self.changes.listed:
            self._concluded[case.id] = CaseBlame(case, "application")
            return
        try:
            self._earlier_suite.asking_again(case.task)
        except InputError as error:
            reason = f"the prompt of {self.earlier.name} does not fit it: {error}"
            self._concluded[case.id] = CaseBlame(case, "error", error=reason)

    async def _sample(
        self, case: TrialCase, kept: Kept, number: int, *, afresh: bool = False
    ) -> Outcome:
        if kept not in self._suites:
            try:
                self._suites[kept] = self.changes.suite_with(kept)
            except InputError as error:
                raise Unmeasurable(f"some of the changes cannot stand apart: {error}") from None
        suite = self._suites[kept]
        try:
            return await self._trials.sample(suite, case, number, afresh=afresh)
        except NoMeasurement as error:
            is_present_model = suite.settings.model.is_same_as(self._trials.suite.settings.model)
            if is_present_model or error.retryable or self._trials.is_out_of_calls:
                raise
            raise NoMeasurement(
                f"The model as it was before your changes cannot be asked: {error}\n"
                "If it is gone, commit the new model without your other changes, and name that "
                "commit with --ref."
            ) from None

    async def _look_into(
        self, case: TrialCase, hints: list[Kept], on_case: Callable[[], None]
    ) -> list[Kept]:
        """Concludes on one case, and returns the sets of changes that break it."""
        try:
            concluded = await self._conclude(case, hints)
        except Unmeasurable as error:
            concluded = CaseBlame(case, "error", error=str(error))
        self._concluded[case.id] = concluded
        on_case()
        return concluded.result.causes if concluded.result else []

    async def _conclude(self, case: TrialCase, hints: list[Kept]) -> CaseBlame:
        """Searches by what the gate guards, and if that holds, by the whole case."""
        if case.departure:
            result = await self._search(case, {AS_BEFORE}, hints)
            return CaseBlame(case, result.outcome, result)
        if case.guards and not case.is_reliable:
            result = await self._search(case, set(case.guards), hints)
            if result.outcome != "passes":
                concluded = await self._explain(case, result, was_reliable=True)
                return replace(concluded, judged_by="reliable-checks")
        result = await self._search(case, {WHOLE_CASE}, hints)
        if result.outcome == "fails-earlier" and case.info.at_ref and case.info.at_ref.checks:
            # The branch may have changed a check to suit its prompt. The gate still applies both.
            by_the_ref = await self._search(case, {BY_THE_REF}, hints)
            if by_the_ref.outcome == "culprits":
                return CaseBlame(case, "culprits", by_the_ref, judged_by="earlier-checks")
        was_reliable = case.info.baseline is not None and WHOLE_CASE in case.info.baseline.guards
        return await self._explain(case, result, was_reliable=was_reliable)

    async def _search(self, case: TrialCase, guards: set[str], hints: list[Kept]) -> SearchResult:
        were_replayed: set[bool] = set()

        async def draw(kept: Kept, number: int, *, afresh: bool = False) -> bool:
            outcome = await self._sample(case, kept, number, afresh=afresh)
            were_replayed.add(outcome.is_replayed)
            return outcome.held >= guards

        changes = len(self.changes.listed)
        result = await Search(changes, draw, hints).run()
        mixes_then_and_now = self._trials.resumes and were_replayed == {True, False}
        if mixes_then_and_now and result.outcome in ("culprits", "unsettled"):
            # Recorded passes beside live failures would blame a change for a drift between them.
            earlier = await Search(changes, partial(draw, afresh=True)).ask_earlier()
            if earlier.lead <= 0:
                return SearchResult.of_a_failing(earlier)
        return result

    async def _explain(
        self, case: TrialCase, result: SearchResult, *, was_reliable: bool
    ) -> CaseBlame:
        """An application that does not repeat its baseline on the old replies has changed."""
        conclusion = self._conclusion(case, result, was_reliable=was_reliable)
        line = case.kept_line
        may_be_the_code = conclusion in ("drifted", "drifted-or-own-file")
        if not (may_be_the_code and self.earlier.instructions and line and line.first):
            return CaseBlame(case, conclusion, result)
        record = await self._trials.follow_baseline(self._earlier_suite, case, line)
        if is_as_in(line, 1, record):
            return CaseBlame(case, "drifted", result)
        if conclusion == "drifted":
            # The last id is that of the application's own answer, which is no reply.
            kept = {reply.id for reply in line.replies}
            is_whole = kept.issuperset(line.samples[0].answer_ids[:-1])
            conclusion = "elsewhere" if is_whole else "drifted-or-elsewhere"
        steps = step_change(line.first, steps_of(record))
        return CaseBlame(case, conclusion, result, first_difference=steps)

    def _conclusion(
        self, case: TrialCase, result: SearchResult, *, was_reliable: bool
    ) -> Conclusion:
        """Calls a failure under the earlier prompt drift only if nothing else can explain it."""
        if result.outcome != "fails-earlier":
            return result.outcome
        if not (self.earlier.has_same_application or self.earlier.instructions):
            return "application"
        if not was_reliable:
            return "never-reliable"
        if not case.is_as_in_baseline:
            return "edited-case"
        if self._trials.suite.is_application and self.changes.has_edited_files:
            return "drifted-or-own-file"
        return "drifted"


def _trait_of(case: TrialCase) -> tuple[str, ...]:
    return case.departure.trait if case.departure else ()


def _corroborated(one: CaseBlame, every: Sequence[CaseBlame]) -> CaseBlame:
    """Any rewording may move one answer, so a shift's cause must be proven in a second case."""
    departure, result = one.case.departure, one.result
    if not (departure and departure.is_of_suite and result and result.proofs):
        return one
    alike = [it.result for it in every if it is not one and _trait_of(it.case) == departure.trait]
    elsewhere = {proof.change for other in alike if other for proof in other.proofs}
    proofs = [proof for proof in result.proofs if proof.together_with | {proof.change} <= elsewhere]
    result = replace(result, proofs=proofs, outcome="culprits" if proofs else "unsettled")
    return CaseBlame(one.case, result.outcome, result)


class LastRun(NamedTuple):
    """The latest run of a suite has this id, and gave this result."""

    run_id: str
    result: SuiteResult

    @property
    def regressed(self) -> list[CaseResult]:
        """These cases blocked. Where only a metric did, they are the reliable ones that failed.

        The clearest loss comes first.
        """
        cases, gate = self.result.cases, self.result.gate
        kinds = {blocker.kind for blocker in gate.blocks}
        blocking = [case for case in cases if case.gate.outcome == "failed"]
        if not blocking and gate.verdict == "fail" and kinds != {"behaviour"}:
            blocking = [case for case in cases if _has_slipped(case)]
        return sorted(blocking, key=_clearest_first) if len(blocking) > _MOST_SEARCHES else blocking

    @property
    def departures(self) -> list[Departure]:
        """These changes of behaviour are traced, unless a case regressed."""
        behaviour = self.result.gate.behaviour
        return behaviour.departures if behaviour and not self.regressed else []

    def has_replies_of(self, replayed: Mapping[str, Record]) -> bool:
        """Says whether an application replays as in this run. If not, its code may have changed."""
        if any(record.error for record in replayed.values()):
            return False
        return all(
            _reply_ids(case.samples[0]) == _reply_ids(replayed[case.id])
            for case in self.result.cases
            if case.id in replayed and case.samples
        )


def _reply_ids(record: Record) -> set[str | None]:
    """The application's own answer is left out, since it may hold the time or a new id."""
    return {call.recording_id for call in record.self_correction.calls}


def _clearest_first(case: CaseResult) -> tuple[float, str]:
    """Ties are shuffled, since a table that is sorted by label would show only one edit's harm."""
    samples = case.lined_up()
    then = _likely_rate([sample.passed for sample in samples.old])
    now = _likely_rate([sample.passed for sample in samples.new])
    return now - then, digest(case.id, 8)


def _likely_rate(passes: Sequence[bool]) -> float:
    """Few samples prove little, so they leave the rate near a half."""
    return (sum(passes) + 1) / (len(passes) + 2)


def _has_slipped(case: CaseResult) -> bool:
    if case.baseline is None or case.error or case.marked_xfail:
        return False
    new = case.lined_up().new
    return any(not sample.keeps(guard) for guard in case.baseline.guards for sample in new)


def last_run(suite: Suite) -> LastRun | None:
    """Returns the latest run of this suite in this variant, or None if none is kept."""
    newest_first = sorted((state_folder(suite.root) / "runs").glob("*.json"), reverse=True)
    for path in newest_first:
        artifact = read_artifact(path)
        for result in artifact.suites:
            is_this_suite = (result.path, result.variant) == (suite.name, suite.variant)
            if is_this_suite and not result.setup.among_variants:
                return LastRun(artifact.run_id, result)
    return None
