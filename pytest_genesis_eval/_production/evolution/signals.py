"""What a request, and its user's review, may teach."""

import re
from collections.abc import Iterator
from typing import Any

from ..._checks.changes import ABSENT, diff_lists, differences, id_of
from ..._records.tally import error_group
from ..._suite.prompt_edits import as_template, prompt_diff, system_file
from ..._suite.suite import Suite
from ..._util.files import read_text
from ..._util.jsondata import brief, digest, dump, same, shorten
from ..store.evolution_rows import ProposalType, RuleEffect, Signal
from ..store.kept_record import KeptRecord

FAST_PATH = "(fast path)"
"""The `model` of a record that a rule answered."""
_NOTE_LENGTH = 200
_MOST_A_RECORD = 10
_SENTENCE_END = re.compile(r"[。！？；\n]|[.!?;](?:\s|$)")
_PREFERENCE = re.compile(
    r"\bI (?:prefer|like|love|hate|dislike|don't like|always|never)\b|\bfrom now on\b"
    r"|^(?:please )?(?:always|never)\b|我不?(?:喜欢|偏好|习惯)|以后|总是|一律|每次都|不要再",
    re.IGNORECASE,
)


def routing_key(suite: Suite) -> str:
    return digest(["routing", suite.name])


def memory_key(user_id: str) -> str:
    return digest(["memory", user_id], 32)


def _signal(kind: str, record: KeptRecord, change: RuleEffect, sameness: Any) -> Signal:
    key = digest([change.proposal_type, change.applies_to, sameness])
    user_id = record.context.user_id
    return Signal(
        id=f"{key}:{record.id}",
        key=key,
        kind=kind,
        eval_id=record.id,
        user_id=user_id,
        change=change,
    )


def _change(kind: ProposalType, summary: str, applies_to: str | None, **payload: Any) -> RuleEffect:
    return RuleEffect(proposal_type=kind, summary=summary, applies_to=applies_to, payload=payload)


def _memory(kind: str, record: KeptRecord, note: str) -> Iterator[Signal]:
    if (user := record.context.user_id) and len(note) <= _NOTE_LENGTH:
        change = _change(
            "memory_patch", f"Remember for {brief(user)}: {note}", memory_key(user), note=note
        )
        yield _signal(kind, record, change, note.casefold())


def _stated(record: KeptRecord, text: str | None) -> Iterator[Signal]:
    sentences = (" ".join(part.split()) for part in _SENTENCE_END.split(text or ""))
    for sentence in [s for s in sentences if _PREFERENCE.search(s)][:_MOST_A_RECORD]:
        yield from _memory("stated_preference", record, sentence)


def _edits(record: KeptRecord) -> Iterator[Signal]:
    draft, final = record.generated_config, record.final_config
    pairs = [(draft, final)]
    if isinstance(draft, list) and isinstance(final, list) and None not in map(id_of, draft):
        diff = diff_lists(draft, final)
        pairs = [(diff.before[id], item) for id, item in diff.modified.items()]
    notes = {
        f"Sets {dump(parts[-1])} to {dump(value)} in drafts": None
        for pair in pairs
        for parts, _, value in differences(*pair)
        if parts
        and isinstance(parts[-1], str)
        and value is not ABSENT
        and not isinstance(value, dict | list)
    }
    for note in list(notes)[:_MOST_A_RECORD]:
        yield from _memory("repeated_edit", record, note)


def _corrected_errors(record: KeptRecord, suite: Suite) -> Iterator[Signal]:
    loop, path = record.self_correction, system_file(suite)
    if path and loop.final_success and loop.attempts > 1 and not record.rule_ids:
        for error in sorted({*map(error_group, loop.history[0].validation_result.errors)})[
            :_MOST_A_RECORD
        ]:
            advice = as_template(f"Take care to avoid this error: {shorten(error, 300)}")
            diff = prompt_diff(path, suite.root, f"{read_text(path).rstrip()}\n{advice}")
            change = _change("prompt_patch", f"Warn the model of: {error}", None, diff=diff)
            yield _signal("corrected_error", record, change, [path.name, suite.name, error])


def of_answer(
    record: KeptRecord, suite: Suite, usual_model: str, *, chosen: bool
) -> Iterator[Signal]:
    """`chosen` says that the caller named the model that answered."""
    kind = "fast_path_hit" if record.model == FAST_PATH else "fast_path_miss"
    yield Signal(kind=kind, eval_id=record.id, user_id=record.context.user_id)
    yield from _stated(record, record.prompt)
    yield from _corrected_errors(record, suite)
    if record.self_correction.final_success and record.model not in (usual_model, FAST_PATH):
        change = _change(
            "routing_preference_patch",
            f"Try {record.model} first",
            routing_key(suite),
            model=record.model,
        )
        yield _signal("model_choice" if chosen else "fallback_rescue", record, change, record.model)


def accepted_answer(record: KeptRecord) -> Iterator[Signal]:
    """The signal that the record gives if it is accepted as it is."""
    if record.request_key and record.self_correction.final_success and record.model != FAST_PATH:
        payload = {"answer": record.generated_config, "setup": record.setup}
        summary = f"Answer {brief(record.prompt)} with no model call"
        change = _change("fast_path_rule", summary, record.request_key, **payload)
        yield _signal("accepted_answer", record, change, record.generated_config)


def of_review(record: KeptRecord) -> Iterator[Signal]:
    yield from _stated(record, record.user_feedback)
    if record.user_action == "accept" and same(record.wanted_config, record.generated_config):
        yield from accepted_answer(record)
    elif record.user_action != "reject" and record.final_config is not None:
        yield from _edits(record)
