"""Validates an attempt, and scores the one that stands."""

from dataclasses import dataclass
from typing import Any

from .._checks.answer import Answer
from .._checks.assertions import Check
from .._checks.context import AnswerContext
from .._checks.correctness import score_correctness
from .._checks.extraction import after_thinking
from .._checks.intent import score_intent
from .._checks.judge import INTENT_RUBRIC
from .._checks.presets.preset import Preset
from .._checks.results import FEEDBACK_KEYWORD, AnswerError, AssertionResult, IntentMatch
from .._checks.schemas.errors import answer_error
from .._models.recording import Recording
from .._records.record import AutoEval, ValidationResult
from .._suite.suite import Task
from .._util.jsondata import as_text, dump, shorten
from .._util.jsonpaths import select

_REPORTED_ERRORS = 50
_JUDGE_CONFIDENCE = 0.8
_NOT_RUN = "not run, since an earlier command failed"
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_new_tokens")


def _fault(recording: Recording, params: dict[str, Any]) -> AnswerError | None:
    if recording.finish == "length":
        limits = [f"{key} = {params[key]}" for key in _TOKEN_LIMITS if key in params]
        limit = limits[0] if limits else "the model's default; set max_tokens in model.params"
        return answer_error("truncated", f"the reply was cut off by the token limit ({limit})")
    if recording.finish == "refusal":
        return answer_error("refusal", "the model refused")
    is_empty = not (after_thinking(recording.reply).strip() or recording.tool_calls)
    return answer_error("empty", "the reply is empty") if is_empty else None


def read_answer(task: Task, recording: Recording, params: dict[str, Any]) -> Answer:
    calls = recording.tool_calls or [] if task.tools else None
    return Answer(
        recording.reply,
        _fault(recording, params),
        calls,
        recording.context,
        bool(recording.redacted),
    )


@dataclass
class Validated:
    context: AnswerContext
    result: ValidationResult
    verdicts: dict[int, AssertionResult]
    """Of the assertions that have run, by position, so that none runs twice."""
    correctable: bool


async def run_checks(
    checks: dict[int, Check], context: AnswerContext
) -> dict[int, AssertionResult]:
    """In order. Commands share a folder, and stop at the first that fails."""
    verdicts, command_failed = {}, False
    with context.cleanup:
        for index, check in checks.items():
            if check.name == "command" and command_failed:
                verdicts[index] = check.not_run(_NOT_RUN)
            else:
                verdicts[index] = await check.run(context)
                command_failed |= check.name == "command" and not verdicts[index].passed
    return verdicts


def _schema_errors(task: Task, answer: Answer) -> list[AnswerError]:
    if answer.error:
        return [answer.error]
    errors = task.tools.errors(answer.value["toolCalls"]) if task.tools else []
    if task.schema and answer.no_json:
        return [answer_error("json", answer.no_json)]
    return errors + (task.schema.errors(answer.value) if task.schema else [])


async def validate(task: Task, context: AnswerContext) -> Validated:
    answer = context.answer
    errors = _schema_errors(task, answer)
    fed_back = {check.name for check in task.checks if check.spec.feedback}
    due = {
        index: check
        for index, check in enumerate(task.checks)
        if not answer.fault and (check.spec.feedback or check.name in fed_back & {"command"})
    }
    verdicts = await run_checks(due, context)
    for index, verdict in verdicts.items():
        if due[index].spec.feedback and not verdict.passed and verdict.reason != _NOT_RUN:
            rule = f"must pass {verdict.type}"
            message = f"{rule}: {verdict.reason}"
            errors.append(
                AnswerError(path="$", keyword=FEEDBACK_KEYWORD, message=message, rule=rule)
            )
    lines = [f"- {error}" for error in errors[:_REPORTED_ERRORS]]
    if len(errors) > _REPORTED_ERRORS:
        lines.append(f"- and {len(errors) - _REPORTED_ERRORS} more errors")
    result = ValidationResult(success=not errors, errors=errors, report="\n".join(lines))
    final = answer.error and answer.error.keyword in ("truncated", "refusal")
    correctable = bool(errors and (task.schema or task.tools or fed_back)) and not final
    return Validated(context, result, verdicts, correctable)


async def _judged_intent(task: Task, context: AnswerContext) -> IntentMatch:
    answer = context.answer
    if missing := answer.no_json if wants_json(task) else answer.fault:
        return IntentMatch(method="llm", confidence=1, score=0, reason=missing)
    data = context.for_judge(answer.value if wants_json(task) else answer.said)
    ruling = await context.judge.rule(INTENT_RUBRIC, data, needs_score=True)
    # A high score beside "pass": false must not clear the threshold.
    score = round(100 * (ruling.score if ruling.passed else min(ruling.score, 0.5)))
    return IntentMatch(
        method="llm", confidence=_JUDGE_CONFIDENCE, score=score, reason=ruling.reason
    )


def wants_json(task: Task) -> bool:
    expected = task.case.expected_result
    return bool(
        task.schema
        or task.tools
        or (expected and expected.stated)
        or any(c.wants_json for c in task.checks)
    )


async def score(
    task: Task, last: Validated, preset: Preset | None
) -> tuple[AutoEval, list[AssertionResult], list[str]]:
    """The scores, the assertions' verdicts, and every reason why the sample fails."""
    answer = last.context.answer
    errors = [error for error in last.result.errors if error.keyword != FEEDBACK_KEYWORD]
    case = task.case
    intent, misses = score_intent(
        case.expected_result, case.prompt, case.current_config, answer, preset
    )
    if task.judged_intent:
        intent = await _judged_intent(task, last.context)
    validated = task.schema or task.tools
    scores = AutoEval(
        correctness=score_correctness(errors, has_json=not answer.no_json) if validated else None,
        intent_match=intent,
        quality=preset.quality(answer.value) if preset else None,
    )
    left = {index: check for index, check in enumerate(task.checks) if index not in last.verdicts}
    verdicts = [
        v for _, v in sorted((last.verdicts | await run_checks(left, last.context)).items())
    ]

    failures = [answer.fault] if answer.fault else []
    failures += [
        "the answer holds a key from the environment, shown as [redacted]"
    ] * answer.leaks_key
    limits = task.thresholds
    for (name, value), least in zip(
        scores.scores().items(), (limits.correctness, limits.intent, limits.quality), strict=True
    ):
        if value is not None and value < least:
            if name == "correctness":
                failures += [
                    error.message if error.path == "$" else str(error) for error in errors[:3]
                ]
            elif not (failures and answer.no_json) and not (name == "intentMatch" and misses):
                failures.append(f"{name} {value} is below {least:g}")
    failures += misses + [verdict.reason for verdict in verdicts if not verdict.passed]
    return scores, verdicts, list(dict.fromkeys(failures))


def answered_label(task: Task, answer: Answer, index: int, is_right: bool) -> str | None:
    """What the label's assertion, at `index`, looked at."""
    path = task.checks[index].spec.path
    found = [item.value for item in select(path, answer.value)] if path else [answer.said]
    said = shorten(" ".join(as_text(found[0]).split()), 40) if found and not answer.fault else ""
    if is_right:
        return task.label
    # Wrong only in its spacing, it must not count as the label.
    return dump(found[0]) if said == task.label else said or "(no answer)"
