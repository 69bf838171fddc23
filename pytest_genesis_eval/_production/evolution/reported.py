"""Turns what an application reports for itself into a signal like those that requests leave."""

from collections.abc import Iterator
from typing import Any

from ..._suite.suite import Suite
from ..._util.errors import InputError
from ..._util.jsondata import brief, digest, dump, parse
from ..models import ServingModels
from ..store.evolution_rows import RuleEffect, SentSignal, Signal
from ..store.kept_record import KeptRecord
from .signals import (
    FAST_PATH,
    LONGEST_NOTE,
    lesson_key,
    memory_effect,
    routing_effect,
    routing_key,
    signal_of_record,
    verdict_of,
)


def signal_of(sent: SentSignal, suite: Suite | None) -> Signal:
    """Makes the signal, or raises InputError if the report cannot be one."""
    _check(sent)
    user_id = sent.context.user_id if sent.context else None
    lesson: Any
    if sent.kind == "repeated_question":
        question = sent.content.strip()
        effect = _answer_effect(question, sent.answer, suite)
        lesson = [question, sent.answer]
    elif sent.kind == "model_correction":
        model = sent.content.strip()
        effect = routing_effect(routing_key(suite) if suite else None, model)
        lesson = model
    else:
        note = " ".join(sent.content.split())
        effect = memory_effect(user_id, note)
        lesson = note.casefold()
    key = lesson_key(effect.proposal_type, effect.applies_to, lesson)
    return Signal(kind=sent.kind, key=key, user_id=user_id, change=effect)


def question_keys(record: KeptRecord, models: ServingModels) -> list[str]:
    """Gives the key of a reported answer to this request, if it is a question and nothing more."""
    question = _question_in(record)
    if question is None:
        return []
    if models.keeps_conversation and record.context.conversation_id:
        return []
    return [question_key(question, models.suite.name)]


def against_reported_answer(record: KeptRecord) -> Iterator[Signal]:
    """Yields a user's refusal of a model's answer, which the application may report as its own."""
    question = _question_in(record)
    verdict = verdict_of(record)
    if question is None or not record.setup or record.model == FAST_PATH:
        return
    if verdict in ("rejected_answer", "edited_answer"):
        suite_name, _, _ = record.setup.rpartition("@")
        lesson = [question, record.generated_config]
        key = lesson_key("fast_path_rule", question_key(question, suite_name), lesson)
        signal = signal_of_record(verdict, record, key)
        signal.detail = "This counts against the same answer, should the application report it."
        yield signal


def question_key(question: str, suite_name: str) -> str:
    """Gives the key of the rule that holds a reported answer to this question."""
    return digest(["question", suite_name, question], 32)


def _question_in(record: KeptRecord) -> str | None:
    """Gives the prompt of a request that came with no page, vars or history."""
    has_page = record.current_config not in (None, [], {})
    if has_page or record.vars or record.history or not record.prompt:
        return None
    return record.prompt.strip()


def _answer_effect(question: str, answer: Any, suite: Suite | None) -> RuleEffect:
    effect = RuleEffect(
        proposal_type="fast_path_rule",
        summary=f"Answer {brief(question)} with no model call",
        payload={"question": question},
    )
    if answer is not None:
        effect.payload["answer"] = answer
        if suite:
            effect.applies_to = question_key(question, suite.name)
    return effect


def _check(sent: SentSignal) -> None:
    if not sent.content.strip():
        raise InputError("content: is blank. Give the question, the model or the preference.")
    if sent.kind != "repeated_question" and len(sent.content) > LONGEST_NOTE:
        raise InputError(f"content: is over the limit of {LONGEST_NOTE} characters. Shorten it.")
    try:
        parse(dump(sent.answer).encode().decode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"answer: is not JSON data: {error}.") from None
