"""Defines the plan: what a process that runs cases tells the one that judges the run."""

from .._gate.run_info import CaseInfo, SuiteInfo
from .._util.formats import Stored


class SuitePlan(Stored):
    """Describes one suite, and those of its cases that were selected."""

    info: SuiteInfo
    cases: list[CaseInfo]
    """One of these without a result makes the run incomplete."""


class Plan(Stored):
    """Lists all that a run is expected to give results for."""

    suites: list[SuitePlan]
    collection_failed: bool
