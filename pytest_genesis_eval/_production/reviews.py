"""Changes to a stored record, each of which touches only its own fields."""

from collections.abc import Callable, Iterable

from .._records.record import now
from .store.kept_record import Action, Event, HumanEval, KeptRecord, Scores, SentEvent, UserAction

RecordEdit = Callable[[KeptRecord], None]
RESULT_FIELDS = (
    "generated_config",
    "self_correction",
    "auto_eval",
    "assertions",
    "judge_calls",
    "passed",
    "failures",
    "error",
)
_IMPLIED: dict[str, Action] = {"ai_draft_accepted": "accept", "ai_draft_rejected": "reject"}


def copying(source: object, names: Iterable[str]) -> Callable[[object], None]:
    def change(target: object) -> None:
        for name in names:
            setattr(target, name, getattr(source, name))

    return change


def with_action(sent: UserAction) -> RecordEdit:
    def change(record: KeptRecord) -> None:
        record.user_action = sent.action
        given = {"final_config": sent.final_config, "review_duration": sent.review_duration}
        for name, value in (given | {"user_feedback": sent.feedback}).items():
            if value is not None:
                setattr(record, name, value)

    return change


def with_event(sent: SentEvent) -> RecordEdit:
    def change(record: KeptRecord) -> None:
        if sent.event not in (known.event for known in record.events):
            record.events.append(Event(event=sent.event))
        # An edited draft is also reported as accepted; the action says more.
        record.user_action = record.user_action or _IMPLIED.get(sent.event)

    return change


def with_scores(sent: Scores) -> RecordEdit:
    def change(record: KeptRecord) -> None:
        scores = {known.annotator: known for known in record.human_eval}
        earlier = scores.get(sent.annotator)
        new = scores[sent.annotator] = HumanEval(**dict(sent), annotated_at=now())
        if earlier and sent.comments is None:
            new.comments = earlier.comments
        record.human_eval = list(scores.values())

    return change
