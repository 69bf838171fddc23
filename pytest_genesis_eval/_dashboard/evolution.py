"""The page Evolution shows the overview, and the requests behind each proposal that waits."""

from typing import Any

from .._production.service import Service
from .._production.store.ledger import Ledger, Overview, Proposal, Signal
from .._util.formats import Stored

_MOST_SHOWN = 3
_MOST_WAITING_SHOWN = 50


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


class EvolutionPage(Overview):
    """This is the overview, with examples for the first proposals that wait, by their ids."""

    examples: dict[str, Examples]


def evolution_page(service: Service) -> EvolutionPage:
    """Gives all that the page shows."""
    overview = service.learner.overview()
    waiting = [one for one in overview.proposals if one.status == "pending_review"]
    with service.evolution.reading() as ledger:
        examples = {one.id: _examples_of(ledger, one) for one in waiting[:_MOST_WAITING_SHOWN]}
    return EvolutionPage(**dict(overview), examples=examples)


def _examples_of(ledger: Ledger, proposal: Proposal) -> Examples:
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
