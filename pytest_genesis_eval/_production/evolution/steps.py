"""The steps that make and end a rule, and the log that tells of every step in words."""

from typing import Literal

from ..._records.record import now
from ..store.evolution_rows import Config, LogEntry, Proposal, Row, Rule
from ..store.ledger import Ledger

_MOST_REPLACED = 200
_WORDS_OF_STEP = {
    "proposed": "Proposed",
    "withdrawn": "Withdrawn",
    "approved": "Approved",
    "auto_applied": "Applied by itself",
    "rejected": "Rejected",
    "reverted": "Reverted",
    "retired": "Retired",
    "gate_passed": "Tried on the suite",
    "gate_objected": "Held back for a person",
}


def make_rule(
    ledger: Ledger, proposal: Proposal, status: Literal["approved", "auto_applied"]
) -> None:
    """Puts a proposal into effect, as a rule with the same id."""
    # A user's memories add up. Any other rule replaces those that apply to the same requests.
    if proposal.applies_to and proposal.proposal_type != "memory_patch":
        for older in ledger.with_key(Rule, [proposal.applies_to], _MOST_REPLACED):
            end_rule(ledger, older, "retired", _replacement_text(proposal))

    proposal.status = status
    ledger.save(proposal)
    fields = proposal.model_dump(exclude={"status", "reason", "timestamp"})
    ledger.add(Rule.model_validate(fields | {"key": proposal.applies_to}))
    log(ledger, status, proposal)


def end_rule(
    ledger: Ledger, rule: Rule, status: Literal["reverted", "retired"], why: str = ""
) -> None:
    """Takes a rule out of effect."""
    rule.status = status
    rule.reason = why or None
    rule.ended_at = now()
    rule.key = None  # requests find rules by their key, so none finds this one again
    ledger.save(rule)
    log(ledger, status, rule, why)


def log(ledger: Ledger, step: str, subject: Row, detail: str = "") -> None:
    """Notes a step that was taken on a proposal or a rule."""
    ledger.add(LogEntry(step=step, subject=subject.id, detail=detail, user_id=subject.user_id))


def in_words(entry: LogEntry, summary: str | None) -> str:
    """Tells a step. `summary` is its subject's, or None if that has been deleted."""
    if entry.step == "configured":
        config = Config.model_validate_json(entry.detail)
        auto_apply = "on" if config.auto_apply_low_risk_rules else "off"
        return f"The mode is now {config.mode}, and auto-apply is {auto_apply}."

    step = _WORDS_OF_STEP.get(entry.step, entry.step)
    text = f"{step}: {summary or 'a proposal that has been deleted'}."
    if not entry.detail or entry.step == "proposed":  # whose detail is the summary
        return text
    return f"{text} {as_sentence(entry.detail)}"


def as_sentence(reason: str) -> str:
    """Gives a reason a capital letter and a full stop."""
    return f"{reason[0].upper()}{reason[1:].removesuffix('.')}."


def _replacement_text(proposal: Proposal) -> str:
    if proposal.proposal_type == "routing_preference_patch":
        return f"the rule to try {proposal.payload['model']} first takes its place"
    return "another answer to the same request takes its place"
