"""Signals become proposals, approved proposals become rules, and a log keeps every step."""

import os
import time
from typing import Any, Literal

from pydantic import Field

from ..._records.record import now
from ..._util.formats import Stored
from .kept_record import Sent

ProposalType = Literal["fast_path_rule", "routing_preference_patch", "memory_patch", "prompt_patch"]
ProposalStatus = Literal["pending_review", "approved", "auto_applied", "rejected", "reverted"]
Mode = Literal["controlled", "autonomous"]


def _new_id() -> str:
    """Makes an id that starts with the time, so that ids sort in the order of their making."""
    return f"{time.time_ns():x}{os.urandom(4).hex()}"


class Row(Stored):
    """Every signal, proposal, rule and log entry has these fields."""

    id: str = Field(default_factory=_new_id)
    timestamp: int = Field(default_factory=now)
    key: str | None = None
    """Rows are looked up by this key."""
    user_id: str | None = None
    """This is set where the row tells of one user, with whose records it is deleted."""


class RuleEffect(Stored):
    """An effect says what a rule would do, and to which requests."""

    proposal_type: ProposalType
    summary: str
    applies_to: str | None = None
    """Requests find the rule by this key."""
    payload: dict[str, Any]


class Signal(Row):
    """A signal is one observation that evolution may learn from.

    Equal signals have one `key`, which becomes their proposal's id.
    """

    kind: str
    eval_id: str | None = None
    change: RuleEffect | None = None


class Proposal(Row, RuleEffect):
    """A proposal suggests a rule, with the evidence for it."""

    status: ProposalStatus = "pending_review"
    evidence: dict[str, Any]
    gate: str | None = None
    """This is what the suite's gate said, if it was asked."""


class Rule(Row, RuleEffect):
    """A rule is a proposal that was put into effect, and has that proposal's id.

    Its `key` is null once it no longer applies.
    """

    status: Literal["active", "reverted", "retired"] = "active"


class LogEntry(Row):
    """A log entry tells of one step that evolution took."""

    step: str
    subject: str | None = None
    detail: str = ""


class Config(Stored):
    """The config says whether rules may apply without a person's approval."""

    mode: Mode = "controlled"
    auto_apply_low_risk_rules: bool = False
    updated_at: int | None = None


class ConfigChange(Sent):
    """A change sets the fields of the config that it gives, and leaves the others alone."""

    mode: Mode | None = None
    auto_apply_low_risk_rules: bool | None = None


class Overview(Stored):
    """The overview shows the state of evolution, with each list newest first."""

    ok: bool = True
    config: Config
    signals: list[Signal]
    proposals: list[Proposal]
    rules: list[Rule]
    run_logs: list[LogEntry]
