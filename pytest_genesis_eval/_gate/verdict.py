"""The verdict on one suite, and the exit status of a run."""

from collections.abc import Sequence

from .._formats.artifact import CaseResult, GateResult, SuiteInfo, SuiteResult, Verdict

EXIT_TRY_AGAIN = 75
EXIT_NEEDS_FIXING = 78


def judge_suite(info: SuiteInfo, cases: list[CaseResult]) -> GateResult:
    outcomes = {case.gate.outcome for case in cases}
    verdict: Verdict = "no-baseline"
    if "failed" in outcomes:
        verdict = "fail"
    elif "error" in outcomes or info.unreadable_files:
        verdict = "incomplete"
    return GateResult(verdict=verdict)


def exit_status(suites: Sequence[SuiteResult]) -> int:
    verdicts = {suite.gate.verdict for suite in suites}
    if "fail" in verdicts:
        return 1
    if "incomplete" not in verdicts:
        return 0
    errors = [case.error for suite in suites for case in suite.cases if case.error]
    return EXIT_TRY_AGAIN if errors and all(e.retryable for e in errors) else EXIT_NEEDS_FIXING
