"""Reads from the records behind a proposal what a person needs to see to decide on it."""

from typing import Any

from ..._util.formats import Stored
from ..store.evolution_rows import Proposal, Signal
from ..store.ledger import Ledger

_MOST_SHOWN = 3


class Example(Stored):
    """An example is one request that speaks for or against a proposal."""

    eval_id: str
    prompt: str | None
    user_action: str | None
    feedback: str | None
    detail: str
    """This is what its signal saw, such as the error of a model that failed."""


class Examples(Stored):
    """These are the latest requests on each side of a proposal."""

    in_favour: list[Example]
    against: list[Example]
    current_config: Any = None
    """This is the page that a fast path's request starts from."""


def examples_of(ledger: Ledger, proposal: Proposal) -> Examples:
    """Reads the examples. They are not kept in the proposal, so that they go with their records."""
    ids_in_favour = proposal.evidence.get("evalIds", [])[:_MOST_SHOWN]
    ids_against = proposal.evidence.get("againstEvalIds", [])[:_MOST_SHOWN]
    examples = Examples(in_favour=[], against=[])
    records = ledger.records([*ids_in_favour, *ids_against])
    for record in sorted(records, key=lambda record: record.timestamp, reverse=True):
        signal = ledger.find(Signal, f"{proposal.signals_key}:{record.id}")
        side = examples.against if record.id in ids_against else examples.in_favour
        side.append(
            Example(
                eval_id=record.id,
                prompt=record.prompt,
                user_action=record.user_action,
                feedback=record.user_feedback,
                detail=signal.detail if signal else "",
            )
        )
        if proposal.proposal_type == "fast_path_rule":
            examples.current_config = record.current_config
    return examples
