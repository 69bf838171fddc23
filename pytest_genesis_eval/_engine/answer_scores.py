"""Scores one answer for its correctness, intent and quality, and says why those fail it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .._checks import slots
from .._checks.answer import Answer
from .._checks.context import AnswerContext
from .._checks.correctness import score_correctness
from .._checks.expectations import ExpectedResult
from .._checks.intent import score_intent
from .._checks.judge import INTENT_RUBRIC
from .._checks.results import FEEDBACK_KEYWORD, IntentMatch
from .._records.metrics import CORRECTNESS, INTENT, QUALITY
from .._records.record import AutoEval
from .._suite.task import Task
from .validation import Validated

_JUDGE_CONFIDENCE = 0.8
_BEST_FAILING_SCORE = 0.5
_ERRORS_NAMED = 3


@dataclass
class AnswerScores:
    """One answer has these scores, and has missed these expectations."""

    answer: Answer
    scores: AutoEval = field(default_factory=AutoEval)
    misses: dict[str, list[str]] = field(default_factory=dict)
    """The reasons for each expectation that was missed stand under its slot."""

    def add_form(self, task: Task, validated: Validated) -> None:
        """Adds how valid and how well made the answer is."""
        if task.schema or task.tools:
            errors = [one for one in validated.result.errors if one.keyword != FEEDBACK_KEYWORD]
            needs_json = task.schema is not None and not self.answer.calls
            is_missing = self.answer.no_json if needs_json else self.answer.fault
            self.scores.correctness = score_correctness(errors, has_json=not is_missing)
        if task.preset:
            self.scores.quality = task.preset.quality(self.answer.value)

    def add_intent(
        self, task: Task, expected: ExpectedResult | None, context: AnswerContext
    ) -> None:
        """Adds how well it does what was expected, or else what the preset guesses was asked."""
        asked = context.case
        self.scores.intent_match, self.misses = score_intent(
            expected, asked.prompt, asked.current_config, self.answer, task.preset
        )

    def failures(self, task: Task) -> list[str]:
        """Why the answer itself or its scores fail the sample, leaving out what only repeats."""
        answer = self.answer
        least = task.thresholds
        failures = []
        if answer.fault:
            failures.append(answer.fault)
        if _is_unfinished(task, answer):
            failures.append("it ends on a tool call that is not valid, and never answers")
        if answer.leaks_key:
            failures.append("the answer holds a key from the environment, shown as [redacted]")
        correctness = self.scores.correctness
        if correctness and correctness.score < least.correctness:
            for error in correctness.validation_errors[:_ERRORS_NAMED]:
                failures.append(error.message if error.path == "$" else str(error))

        by_name = self.scores.scores()
        thresholds = {INTENT.name: least.intent, QUALITY.name: least.quality}
        if self.misses:
            del thresholds[INTENT.name]  # the misses say more than the score
        for name, threshold in thresholds.items():
            value = by_name[name]
            is_explained = bool(failures) and answer.no_json is not None
            if value is not None and value < threshold and not is_explained:
                failures.append(f"{name} {value} is below {threshold:g}")
        return failures + [reason for reasons in self.misses.values() for reason in reasons]

    def failed_checks(self, task: Task, turn: int | None) -> Iterator[str]:
        """Yields the slot of each check that failed, whether or not it adds to the reasons."""
        if self.answer.fault or self.answer.leaks_key or _is_unfinished(task, self.answer):
            yield slots.ANSWER

        scores = self.scores.scores()
        least = task.thresholds
        thresholds = {
            slots.SCHEMA: (scores[CORRECTNESS.name], least.correctness),
            slots.INTENT: (scores[INTENT.name], least.intent),
            slots.QUALITY: (scores[QUALITY.name], least.quality),
        }
        is_judged = task.judged_intent and turn is None
        if self.misses and not is_judged:
            del thresholds[slots.INTENT]  # The score is then only the sum of those expectations.
        for slot, (value, threshold) in thresholds.items():
            if value is not None and value < threshold:
                yield slot
        for slot in self.misses:
            yield slots.in_turn(turn, slot)


def _is_unfinished(task: Task, answer: Answer) -> bool:
    return task.answers_tools and bool(answer.calls) and not answer.fault


async def judged_intent(task: Task, context: AnswerContext) -> IntentMatch:
    """Has the judge score how well the last answer does what was asked."""
    answer = context.answer
    why_absent = answer.no_json if task.wants_json else answer.fault
    if why_absent:
        return IntentMatch(method="llm", confidence=1, score=0, reason=why_absent)
    document = context.for_judge(answer.value if task.wants_json else answer.said)
    ruling = await context.judge.rule(
        INTENT_RUBRIC, document, needs_score=True, of_all=bool(context.said_before)
    )
    share = ruling.score
    if not ruling.passed:  # a high score beside "pass": false must not clear the threshold
        share = min(share, _BEST_FAILING_SCORE)
    return IntentMatch(
        method="llm", confidence=_JUDGE_CONFIDENCE, score=round(100 * share), reason=ruling.reason
    )
