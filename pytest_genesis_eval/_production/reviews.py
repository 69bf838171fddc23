"""What people say of a record. Each function gives a change that touches only its own fields."""

from collections.abc import Callable

from .._formats.production import (
    Action,
    Event,
    HumanEval,
    KeptRecord,
    Scores,
    SentEvent,
    UserAction,
)
from .._formats.record import now

Change = Callable[[KeptRecord], None]
_IMPLIED: dict[str, Action] = {"ai_draft_accepted": "accept", "ai_draft_rejected": "reject"}


def with_action(sent: UserAction) -> Change:
    def change(record: KeptRecord) -> None:
        record.user_action = sent.action
        given = {"final_config": sent.final_config, "review_duration": sent.review_duration}
        for name, value in (given | {"user_feedback": sent.feedback}).items():
            if value is not None:
                setattr(record, name, value)

    return change


def with_event(sent: SentEvent) -> Change:
    def change(record: KeptRecord) -> None:
        if sent.event not in (known.event for known in record.events):
            record.events.append(Event(event=sent.event))
        # An edited draft is also reported as accepted; the action says more.
        record.user_action = record.user_action or _IMPLIED.get(sent.event)

    return change


def with_scores(sent: Scores) -> Change:
    def change(record: KeptRecord) -> None:
        scores = {known.annotator: known for known in record.human_eval}
        earlier = scores.get(sent.annotator)
        new = scores[sent.annotator] = HumanEval(**dict(sent), annotated_at=now())
        if earlier and sent.comments is None:
            new.comments = earlier.comments
        record.human_eval = list(scores.values())

    return change
