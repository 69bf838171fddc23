"""The decision on one case."""

from .._formats.artifact import CaseInfo, CaseResult, Decision, Status
from .._formats.record import Record, SampleError
from .._suite.suite import Task


def unmeasured(info: CaseInfo, error: SampleError) -> CaseResult:
    return CaseResult(**dict(info), status="errored", gate=Decision(outcome="error"), error=error)


def status_of(samples: list[Record], pass_rate: float | None) -> Status:
    if any(sample.error for sample in samples):
        return "errored"
    passes = sum(bool(sample.passed) for sample in samples)
    return "passed" if passes / len(samples) >= (pass_rate or 1) else "failed"


def judge_case(info: CaseInfo, task: Task, samples: list[Record]) -> CaseResult:
    status = status_of(samples, task.thresholds.pass_rate)
    errors = [sample.error for sample in samples if sample.error]
    if errors:
        decision = Decision(outcome="error")
    elif status == "passed":
        decision = Decision(outcome="passed")
    else:
        decision = Decision(
            outcome="xfail" if task.case.xfail else "failed", reason=task.case.xfail or ""
        )
    return CaseResult(
        **dict(info),
        status=status,
        gate=decision,
        error=max(errors, key=lambda error: (error.stops_run, not error.retryable), default=None),
        marked_xfail=bool(task.case.xfail),
        samples=samples,
    )
