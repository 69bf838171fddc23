"""Finds which changes since an earlier version broke which cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..._models.settings import WithDependencies
from ..._suite.suite import Suite
from ..._util.background import together
from ..._util.errors import InputError, NoMeasurement
from ..baseline import WHOLE_CASE
from ..basis import prompt_hash
from .changes import Change, Changes
from .earlier import Earlier
from .search import Finding, Kept, Proof, Search, expected_samples
from .trials import TrialCase, Trials, Unmeasurable

Conclusion = Literal[
    "culprits",
    "drifted",
    "passes",
    "unsettled",
    "application",
    "edited-case",
    "never-reliable",
    "error",
]
_SAMPLES_OF_A_SCREENING = 2


@dataclass(frozen=True)
class CaseBlame:
    """Blame concluded this about one case."""

    case: TrialCase
    conclusion: Conclusion
    finding: Finding | None = None
    error: str = ""


@dataclass
class Culprit:
    """This change was proven to break these cases."""

    change: Change
    proofs: list[tuple[TrialCase, Proof]] = field(default_factory=list)


class Blame:
    """Looks into some cases, and keeps its conclusions even if it is stopped on the way."""

    def __init__(self, trials: Trials, earlier: Earlier, cases: Sequence[TrialCase]) -> None:
        self.earlier = earlier
        self.cases = list(cases)
        self.changes = Changes(earlier.written, trials.suite)
        self.stopped_by: NoMeasurement | None = None
        self._trials = trials
        self._concluded: dict[str, CaseBlame] = {}
        self._suites: dict[Kept, Suite] = {}
        earlier_suite = self.changes.suite_with(())
        self.baseline_is_of_earlier = earlier.baseline is not None and (
            earlier.baseline.prompt_hash == prompt_hash(earlier_suite)
        )
        for case in cases:
            self._conclude_without_calls(case, earlier_suite)
        self.changes.join_dependent([case.task for case in self.open_cases])

    @property
    def conclusions(self) -> list[CaseBlame]:
        """These are the conclusions so far, in the order of the cases."""
        return [self._concluded[case.id] for case in self.cases if case.id in self._concluded]

    @property
    def open_cases(self) -> list[TrialCase]:
        """Nothing has been concluded about these."""
        return [case for case in self.cases if case.id not in self._concluded]

    @property
    def culprits(self) -> list[Culprit]:
        """These changes broke a case, and the one that broke most comes first."""
        by_position: dict[int, Culprit] = {}
        for one in self.conclusions:
            for proof in one.finding.proofs if one.finding else []:
                blank = Culprit(self.changes.listed[proof.change])
                by_position.setdefault(proof.change, blank).proofs.append((one.case, proof))
        return sorted(by_position.values(), key=lambda culprit: -len(culprit.proofs))

    def expected_calls(self) -> int:
        """Estimates the calls, if one change has broken all the open cases."""
        cases = self.open_cases
        if not cases:
            return 0
        calls_a_sample = sum(case.calls_a_sample for case in cases) / len(cases)
        return round(calls_a_sample * expected_samples(len(self.changes.listed), len(cases)))

    async def run(self, on_case: Callable[[], None], *, screens: bool = False) -> None:
        """Looks into each open case. With `screens`, it first drops the cases that pass now."""
        try:
            if screens:
                fails = await together(map(self._fails_now, self.open_cases))
                passing = {
                    case for case, one in zip(self.open_cases, fails, strict=True) if not one
                }
                self.cases = [case for case in self.cases if case not in passing]
            if not self.open_cases:
                return
            # One change often breaks many cases, so the first one's causes guide the others.
            first, *others = self.open_cases
            hints = await self._look_into(first, [], on_case)
            await together(self._look_into(case, hints, on_case) for case in others)
        except NoMeasurement as error:
            self.stopped_by = error

    def _conclude_without_calls(self, case: TrialCase, earlier_suite: Suite) -> None:
        suite = self._trials.suite
        has_prompt_files = any(suite.settings.prompt.model_dump().values())
        is_application = isinstance(suite.settings.model, WithDependencies)
        if is_application and not has_prompt_files and not self.changes.listed:
            self._concluded[case.id] = CaseBlame(case, "application")
            return
        try:
            earlier_suite.asking_again(case.task)
        except InputError as error:
            reason = f"the prompt of {self.earlier.name} does not fit it: {error}"
            self._concluded[case.id] = CaseBlame(case, "error", error=reason)

    async def _passes(self, case: TrialCase, kept: Kept, number: int) -> bool:
        if kept not in self._suites:
            try:
                self._suites[kept] = self.changes.suite_with(kept)
            except InputError as error:
                raise Unmeasurable(f"some of the changes cannot stand apart: {error}") from None
        outcome = await self._trials.sample(self._suites[kept], case, number)
        return outcome.kept.issuperset(case.guards or [WHOLE_CASE])

    async def _fails_now(self, case: TrialCase) -> bool:
        everything = frozenset(range(len(self.changes.listed)))
        try:
            for number in range(1, _SAMPLES_OF_A_SCREENING + 1):
                if await self._passes(case, everything, number):
                    return False
        except Unmeasurable:
            return True  # The search meets the same error, and reports it.
        return True

    async def _look_into(
        self, case: TrialCase, hints: list[Kept], on_case: Callable[[], None]
    ) -> list[Kept]:
        """Concludes on one case, and returns the sets of changes that break it."""

        async def draw(kept: Kept, number: int) -> bool:
            return await self._passes(case, kept, number)

        try:
            finding = await Search(len(self.changes.listed), draw, hints).run()
        except Unmeasurable as error:
            self._concluded[case.id] = CaseBlame(case, "error", error=str(error))
            causes = []
        else:
            self._concluded[case.id] = CaseBlame(case, self._conclusion(case, finding), finding)
            causes = finding.causes
        on_case()
        return causes

    def _conclusion(self, case: TrialCase, finding: Finding) -> Conclusion:
        """Calls a failure under the earlier prompt drift only if nothing else can explain it."""
        if finding.outcome != "fails-earlier":
            return finding.outcome
        if not self.earlier.has_same_application:
            return "application"
        if case.pairing is None or not case.pairing.line.guards:
            return "never-reliable"
        if not case.is_as_in_baseline:
            return "edited-case"
        return "drifted"
