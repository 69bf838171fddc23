"""Holds all that one case has shown so far, in the form that the gate's decisions take."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._records.record import Record
from .case_decision import CaseRules, is_fixed
from .looks import Series
from .result import GateBasis
from .run_info import CaseInfo, CaseResult
from .samples import Observation, has_answer_of, observe, pairing_of


@dataclass
class Evidence:
    """Holds one case's measured samples, in the order of their numbers."""

    case: CaseInfo
    rules: CaseRules
    first: int
    """This many of them are the run's own samples. The rest are redraws."""
    seen: list[Observation] = field(default_factory=list)

    @classmethod
    def of(cls, result: CaseResult) -> "Evidence":
        """Returns the evidence in the result of a case that was measured."""
        rules = CaseRules(pairing_of(result), xfail="xfail" if result.marked_xfail else None)
        evidence = cls(result, rules, len(result.samples))
        evidence.add([*result.samples, *result.redraws])
        return evidence

    def add(self, records: Sequence[Record]) -> None:
        """Adds the next samples."""
        self.seen += [observe(self.case, self.rules.pairing, record) for record in records]

    @property
    def samples(self) -> list[Observation]:
        """These are the run's own samples."""
        return self.seen[: self.first]

    @property
    def redraws(self) -> list[Observation]:
        """These samples were drawn after the run's own."""
        return self.seen[self.first :]

    @property
    def has_new_answers(self) -> bool:
        """Some of the run's own samples have replies that the baseline does not."""
        olds = self.case.baseline.samples if self.case.baseline else []
        return not all(any(has_answer_of(one.sample, old) for old in olds) for one in self.samples)

    def is_fixed(self, basis: GateBasis) -> bool | None:
        """Says whether a known failure is fixed and not yet locked in, or None if it may be."""
        if self.case.is_locked_in:
            return False
        return is_fixed(basis, self.rules, self.seen)

    def series(self) -> Series | None:
        """Returns what the suite test takes of the case, or None if the baseline lacks it."""
        pairing = self.rules.pairing
        if pairing is None:
            return None
        new = [one.sample for one in self.seen]
        label, in_any_case = self.case.label, self.case.label_in_any_case
        return Series(pairing.old, new, self.first, pairing.is_same, label, in_any_case)
