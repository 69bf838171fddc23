"""What a process that runs cases tells the one that judges the run, as plain JSON."""

from .._gate.run_info import CaseInfo, SuiteInfo
from .._util.formats import Stored


class SuitePlan(Stored):
    info: SuiteInfo
    cases: list[CaseInfo]
    """The selected ones. One of these without a result makes the run incomplete."""


class Plan(Stored):
    suites: list[SuitePlan]
    collection_failed: bool
