"""Reads evolution's state as it holds now, which is more than its rows say by themselves."""

from ..store.evolution_rows import LogEntry, Overview, Proposal, Rule, Signal
from ..store.ledger import Ledger
from .proposing import Proposer
from .reach import SETUP_CHANGED, Reach, Served
from .steps import in_words

_MOST_ROWS = 200
_LISTS_OF_RECORDS = ("evalIds", "againstEvalIds")


def read_overview(ledger: Ledger, proposer: Proposer, served: Served | None) -> Overview:
    """Gives the config, all proposals and rules, and the latest signals and steps."""
    rules = ledger.newest(Rule, None)
    reach = Reach(rules, served)
    for rule in rules:
        if rule.status == "active":
            rule.reason = reach.why_rule_is_idle(rule)
            if rule.reason:
                rule.status = "inactive"

    proposals = ledger.newest(Proposal, None)
    for proposal in proposals:
        bring_up_to_date(proposal, proposer, reach)
    _drop_deleted_records(ledger, proposals)

    summaries: dict[str | None, str] = {proposal.id: proposal.summary for proposal in proposals}
    steps = ledger.newest(LogEntry, _MOST_ROWS)
    for entry in steps:
        entry.text = in_words(entry, summaries.get(entry.subject))
    return Overview(
        config=ledger.config(),
        signals=ledger.newest(Signal, _MOST_ROWS),
        proposals=proposals,
        rules=rules,
        run_logs=steps,
    )


def bring_up_to_date(proposal: Proposal, proposer: Proposer, reach: Reach) -> None:
    """Gives an undecided proposal its present evidence, status and reason, and stores nothing."""
    proposer.weigh(proposal)
    if proposal.status != "pending_review":
        return
    proposal.reason = reach.why_idle(proposal)
    if proposal.reason == SETUP_CHANGED:
        proposal.status = "withdrawn"


def _drop_deleted_records(ledger: Ledger, proposals: list[Proposal]) -> None:
    """A decided proposal keeps the counts that it was decided on, but names no deleted record."""
    lists: list[list[str]] = []
    for proposal in proposals:
        lists += [proposal.evidence.get(name, []) for name in _LISTS_OF_RECORDS]
    existing = ledger.existing_record_ids({record_id for ids in lists for record_id in ids})
    for ids in lists:
        ids[:] = [record_id for record_id in ids if record_id in existing]
