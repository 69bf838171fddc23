"""Scores the attempt that stands, and says whether its sample passes."""

from collections.abc import Collection

from .._checks import slots
from .._checks.answer import Answer
from .._checks.assertions.check import run_checks
from .._checks.context import AnswerContext
from .._checks.correctness import score_correctness
from .._checks.expectations import Thresholds
from .._checks.intent import score_intent
from .._checks.judge import INTENT_RUBRIC
from .._checks.results import FEEDBACK_KEYWORD, AssertionResult, IntentMatch
from .._records.metrics import CORRECTNESS, INTENT, QUALITY
from .._records.record import AutoEval, Record
from .._suite.task import Task
from .._util.jsondata import as_text, dump, shorten
from .._util.jsonpaths import select
from .validation import Validated

_JUDGE_CONFIDENCE = 0.8
_BEST_FAILING_SCORE = 0.5
_ERRORS_NAMED = 3
_LONGEST_LABEL = 40


async def _judged_intent(task: Task, context: AnswerContext) -> IntentMatch:
    answer = context.answer
    why_absent = answer.no_json if task.wants_json else answer.fault
    if why_absent:
        return IntentMatch(method="llm", confidence=1, score=0, reason=why_absent)
    document = context.for_judge(answer.value if task.wants_json else answer.said)
    ruling = await context.judge.rule(INTENT_RUBRIC, document, needs_score=True)
    share = ruling.score
    if not ruling.passed:  # a high score beside "pass": false must not clear the threshold
        share = min(share, _BEST_FAILING_SCORE)
    return IntentMatch(
        method="llm", confidence=_JUDGE_CONFIDENCE, score=round(100 * share), reason=ruling.reason
    )


async def _assertion_results(task: Task, last: Validated) -> list[AssertionResult]:
    """Every check's result in order, running those that validation has not run."""
    remaining = {
        position: check
        for position, check in enumerate(task.checks)
        if position not in last.assertions
    }
    results = last.assertions | await run_checks(remaining, last.context)
    return [results[position] for position in sorted(results)]


def _score_failures(
    answer: Answer, scores: AutoEval, least: Thresholds, *, has_intent_misses: bool
) -> list[str]:
    """Why the answer itself or its scores fail the sample, leaving out what only repeats."""
    failures = []
    if answer.fault:
        failures.append(answer.fault)
    if answer.leaks_key:
        failures.append("the answer holds a key from the environment, shown as [redacted]")
    if scores.correctness and scores.correctness.score < least.correctness:
        for error in scores.correctness.validation_errors[:_ERRORS_NAMED]:
            failures.append(error.message if error.path == "$" else str(error))

    by_name = scores.scores()
    thresholds = {INTENT.name: least.intent, QUALITY.name: least.quality}
    if has_intent_misses:
        del thresholds[INTENT.name]  # the misses say more than the score
    for name, threshold in thresholds.items():
        value = by_name[name]
        is_explained = bool(failures) and answer.no_json is not None
        if value is not None and value < threshold and not is_explained:
            failures.append(f"{name} {value} is below {threshold:g}")
    return failures


def _failed_checks(
    task: Task, answer: Answer, record: Record, missed_expectations: Collection[str]
) -> list[str]:
    """The slot of every check that failed, whether or not it adds to the reasons."""
    failed = []
    if answer.fault or answer.leaks_key:
        failed.append(slots.ANSWER)

    scores = record.auto_eval.scores()
    least = task.thresholds
    thresholds = {
        slots.SCHEMA: (scores[CORRECTNESS.name], least.correctness),
        slots.INTENT: (scores[INTENT.name], least.intent),
        slots.QUALITY: (scores[QUALITY.name], least.quality),
    }
    if missed_expectations and not task.judged_intent:
        del thresholds[slots.INTENT]  # The score is then only the sum of those expectations.
    for slot, (value, threshold) in thresholds.items():
        if value is not None and value < threshold:
            failed.append(slot)

    failed.extend(missed_expectations)
    for position, result in enumerate(record.assertions):
        if not result.passed:
            failed.append(slots.of_assertion(position))
    return failed


def _answered_label(task: Task, answer: Answer, position: int) -> str:
    """The wrong label: what the label's assertion, at this position, looked at."""
    path = task.checks[position].spec.selector
    found = [item.value for item in select(path, answer.value)] if path else [answer.said]
    if answer.fault or not found:
        return "(no answer)"
    said = shorten(" ".join(as_text(found[0]).split()), _LONGEST_LABEL)
    if said == task.label:  # wrong only in its spacing, it must not count as the label
        return dump(found[0])
    return said or "(no answer)"


async def score(
    record: Record, task: Task, last: Validated, judged_intent: IntentMatch | None = None
) -> None:
    """Writes the scores, the assertions' results and every reason to fail into the record.

    `judged_intent` is what the judge has already said of this answer.
    """
    case = task.case
    answer = last.context.answer
    scores = AutoEval()
    scores.intent_match, intent_misses = score_intent(
        case.expected_result, case.prompt, case.current_config, answer, task.preset
    )
    if task.judged_intent:
        scores.intent_match = judged_intent or await _judged_intent(task, last.context)
    if task.schema or task.tools:
        errors = [error for error in last.result.errors if error.keyword != FEEDBACK_KEYWORD]
        scores.correctness = score_correctness(errors, has_json=not answer.no_json)
    if task.preset:
        scores.quality = task.preset.quality(answer.value)
    assertions = await _assertion_results(task, last)

    failures = _score_failures(
        answer, scores, task.thresholds, has_intent_misses=bool(intent_misses)
    )
    for reasons in intent_misses.values():
        failures += reasons
    failures += [result.reason for result in assertions if not result.passed]
    record.auto_eval = scores
    record.assertions = assertions
    record.failures = list(dict.fromkeys(failures))
    record.passed = not failures
    if failures:
        record.failed_checks = _failed_checks(task, answer, record, intent_misses)
    if task.label is not None:
        position = task.label_position
        is_right = assertions[position].passed
        record.answered_label = task.label if is_right else _answered_label(task, answer, position)
