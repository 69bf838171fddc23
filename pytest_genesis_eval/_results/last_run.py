"""Finds a suite's latest result among the runs that the project keeps."""

from typing import NamedTuple

from .._suite.suite import Suite
from .._util.files import state_folder
from .artifact import CaseResult, SuiteResult
from .artifact_file import read_artifact


class LastRun(NamedTuple):
    """The latest run of a suite has this id, and gave this result."""

    run_id: str
    result: SuiteResult

    @property
    def regressed(self) -> list[CaseResult]:
        """These cases blocked. Where only a metric did, they are the reliable ones that failed."""
        cases = self.result.cases
        blocking = [case for case in cases if case.gate.outcome == "failed"]
        if blocking or self.result.gate.verdict != "fail":
            return blocking
        return [case for case in cases if _has_slipped(case)]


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
