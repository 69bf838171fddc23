"""Signals become proposals, approved proposals become rules, and a log keeps every step."""

import os
import time
from typing import Any, Literal

from pydantic import Field

from ..._records.record import now
from ..._util.formats import Stored
from .kept_record import Sent

ProposalType = Literal["fast_path_rule", "routing_preference_patch", "memory_patch", "prompt_patch"]
Mode = Literal["controlled", "autonomous"]


class Row(Stored):
    id: str = Field(default_factory=lambda: f"{time.time_ns():x}{os.urandom(4).hex()}")
    timestamp: int = Field(default_factory=now)
    key: str | None = None
    user_id: str | None = None
    """Set where it tells of one user, with whose records it is deleted."""


class RuleEffect(Stored):
    """What a rule would do."""

    proposal_type: ProposalType
    summary: str
    applies_to: str | None = None
    """The key by which requests find the rule."""
    payload: dict[str, Any]


class Signal(Row):
    """Equal signals have one `key`, which becomes their proposal's id."""

    kind: str
    eval_id: str | None = None
    change: RuleEffect | None = None


class Proposal(Row, RuleEffect):
    status: Literal["pending_review", "approved", "auto_applied", "rejected", "reverted"] = (
        "pending_review"
    )
    evidence: dict[str, Any]
    gate: str | None = None
    """What the suite's gate said, if it was asked."""


class Rule(Row, RuleEffect):
    """It has its proposal's id. Its `key` is null once it no longer applies."""

    status: Literal["active", "reverted", "retired"] = "active"


class LogEntry(Row):
    step: str
    subject: str | None = None
    detail: str = ""


class Config(Stored):
    mode: Mode = "controlled"
    auto_apply_low_risk_rules: bool = False
    updated_at: int | None = None


class ConfigChange(Sent):
    mode: Mode | None = None
    auto_apply_low_risk_rules: bool | None = None


class Overview(Stored):
    """Each list is newest first."""

    ok: bool = True
    config: Config
    signals: list[Signal]
    proposals: list[Proposal]
    rules: list[Rule]
    run_logs: list[LogEntry]
