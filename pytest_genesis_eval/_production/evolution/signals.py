"""Finds the signals in a request and in its user's review: what each may teach."""

import re
from collections.abc import Iterator
from typing import Any

from ..._checks.changes import ABSENT, diff_lists, differences, id_of
from ..._records.tally import error_group
from ..._suite.prompt_edits import as_template, prompt_diff, system_file
from ..._suite.suite import Suite
from ..._util.files import read_text
from ..._util.jsondata import brief, digest, dump, same, shorten
from ..store.evolution_rows import RuleEffect, Signal
from ..store.kept_record import KeptRecord

FAST_PATH = "(fast path)"
"""The `model` of a record that a rule answered."""

_LONGEST_NOTE = 200
_LONGEST_ERROR = 300
_MOST_OF_A_KIND = 10
"""How many signals of one kind a single record can give."""
_SENTENCE_END = re.compile(r"[。！？；\n]|[.!?;](?:\s|$)")
_PREFERENCE = re.compile(
    r"\bI (?:prefer|like|love|hate|dislike|don't like|always|never)\b|\bfrom now on\b"
    r"|^(?:please )?(?:always|never)\b|我不?(?:喜欢|偏好|习惯)|以后|总是|一律|每次都|不要再",
    re.IGNORECASE,
)


def routing_key(suite: Suite) -> str:
    """Gives the key of the rule that says which of the suite's models is tried first."""
    return digest(["routing", suite.name])


def memory_key(user_id: str) -> str:
    """Gives the key of the rules that hold notes on this user."""
    return digest(["memory", user_id], 32)


def of_answer(
    record: KeptRecord, suite: Suite, usual_model: str, *, chosen: bool
) -> Iterator[Signal]:
    """Yields the signals of a request that has just been answered.

    `chosen` says that the caller named the model that answered.
    """
    kind = "fast_path_hit" if record.model == FAST_PATH else "fast_path_miss"
    yield Signal(kind=kind, eval_id=record.id, user_id=record.context.user_id)
    yield from _stated_preferences(record, record.prompt)
    yield from _corrected_errors(record, suite)
    if record.self_correction.final_success and record.model not in (usual_model, FAST_PATH):
        yield _other_model_answered(record, suite, chosen=chosen)


def of_review(record: KeptRecord) -> Iterator[Signal]:
    """Yields the signals of what a user did with a draft, and of what they said about it."""
    yield from _stated_preferences(record, record.user_feedback)
    if record.user_action == "accept" and same(record.wanted_config, record.generated_config):
        yield from accepted_answer(record)
    elif record.user_action != "reject" and record.final_config is not None:
        yield from _edits(record)


def accepted_answer(record: KeptRecord) -> Iterator[Signal]:
    """Yields the signal for a fast path that a record gives, if any, when it is accepted as is."""
    if not record.request_key or not record.self_correction.final_success:
        return
    if record.model == FAST_PATH:
        return
    effect = RuleEffect(
        proposal_type="fast_path_rule",
        summary=f"Answer {brief(record.prompt)} with no model call",
        applies_to=record.request_key,
        payload={"answer": record.generated_config, "setup": record.setup},
    )
    yield _signal("accepted_answer", record, effect, lesson=record.generated_config)


def _other_model_answered(record: KeptRecord, suite: Suite, *, chosen: bool) -> Signal:
    effect = RuleEffect(
        proposal_type="routing_preference_patch",
        summary=f"Try {record.model} first",
        applies_to=routing_key(suite),
        payload={"model": record.model},
    )
    kind = "model_choice" if chosen else "fallback_rescue"
    return _signal(kind, record, effect, lesson=record.model)


def _corrected_errors(record: KeptRecord, suite: Suite) -> Iterator[Signal]:
    """Yields a patch to the system prompt for each error that a correction had to mend."""
    loop = record.self_correction
    was_corrected = loop.final_success and loop.attempts > 1
    path = system_file(suite)
    # Under a rule, the errors may be that rule's doing and not the prompt's.
    if path is None or not was_corrected or record.rule_ids:
        return

    errors = {error_group(error) for error in loop.history[0].validation_result.errors}
    for error in sorted(errors)[:_MOST_OF_A_KIND]:
        advice = as_template(f"Take care to avoid this error: {shorten(error, _LONGEST_ERROR)}")
        new_prompt = f"{read_text(path).rstrip()}\n{advice}"
        effect = RuleEffect(
            proposal_type="prompt_patch",
            summary=f"Warn the model of: {error}",
            applies_to=None,
            payload={"diff": prompt_diff(path, suite.root, new_prompt)},
        )
        yield _signal("corrected_error", record, effect, lesson=[path.name, suite.name, error])


def _stated_preferences(record: KeptRecord, text: str | None) -> Iterator[Signal]:
    """Yields a note for each sentence of the text that says what its user prefers."""
    sentences = [" ".join(part.split()) for part in _SENTENCE_END.split(text or "")]
    preferences = [sentence for sentence in sentences if _PREFERENCE.search(sentence)]
    for preference in preferences[:_MOST_OF_A_KIND]:
        yield from _note_on_user("stated_preference", record, preference)


def _edits(record: KeptRecord) -> Iterator[Signal]:
    """Yields a note for each plain value that the user set in the draft."""
    notes = []
    for draft, final in _edited_parts(record.generated_config, record.final_config):
        for path, _, value in differences(draft, final):
            is_named_field = bool(path) and isinstance(path[-1], str)
            is_plain_value = value is not ABSENT and not isinstance(value, dict | list)
            if is_named_field and is_plain_value:
                notes.append(f"Sets {dump(path[-1])} to {dump(value)} in drafts")

    distinct_notes = list(dict.fromkeys(notes))
    for note in distinct_notes[:_MOST_OF_A_KIND]:
        yield from _note_on_user("repeated_edit", record, note)


def _edited_parts(draft: Any, final: Any) -> list[tuple[Any, Any]]:
    """Pairs what was edited with what it became. Items that have ids are paired by those."""
    both_are_lists = isinstance(draft, list) and isinstance(final, list)
    if both_are_lists and all(id_of(item) is not None for item in draft):
        diff = diff_lists(draft, final)
        return [(diff.before[item_id], item) for item_id, item in diff.modified.items()]
    return [(draft, final)]


def _note_on_user(kind: str, record: KeptRecord, note: str) -> Iterator[Signal]:
    """Yields a signal to remember the note, unless it is too long or the user is unknown."""
    user_id = record.context.user_id
    if not user_id or len(note) > _LONGEST_NOTE:
        return
    effect = RuleEffect(
        proposal_type="memory_patch",
        summary=f"Remember for {brief(user_id)}: {note}",
        applies_to=memory_key(user_id),
        payload={"note": note},
    )
    yield _signal(kind, record, effect, lesson=note.casefold())


def _signal(kind: str, record: KeptRecord, effect: RuleEffect, *, lesson: Any) -> Signal:
    """Makes a signal. Two repeat each other if their type, target and `lesson` are equal."""
    key = digest([effect.proposal_type, effect.applies_to, lesson])
    return Signal(
        id=f"{key}:{record.id}",  # so that one record counts once, however often it is reviewed
        key=key,
        kind=kind,
        eval_id=record.id,
        user_id=record.context.user_id,
        change=effect,
    )
