"""Signals become proposals, approved proposals become rules, and a log keeps every step."""

import os
import time
from typing import Any, Literal

from pydantic import Field

from ..._records.record import now
from ..._util.formats import Stored, Text
from .kept_record import Sent, SentContext

ProposalType = Literal["fast_path_rule", "routing_preference_patch", "memory_patch", "prompt_patch"]
ProposalStatus = Literal[
    "pending_review", "approved", "auto_applied", "rejected", "reverted", "withdrawn"
]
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

    The signals for and against one proposal have one `key`.
    """

    kind: str
    eval_id: str | None = None
    change: RuleEffect | None = None
    detail: str = ""
    """This says in words what was seen, where the kind does not say it all."""


class Proposal(Row, RuleEffect):
    """A proposal suggests a rule, with the evidence for it."""

    status: ProposalStatus = "pending_review"
    evidence: dict[str, Any]
    gate: str | None = None
    """This is what the suite's gate said, if it was asked."""
    gate_passed: bool | None = None
    gate_started_at: int | None = None
    """A server sets this before it asks the gate, so that no other pays for the same run."""
    reason: str | None = None
    """This says why it is withdrawn, or why its rule would do nothing."""

    @property
    def signals_key(self) -> str:
        """Gives the key of its signals, which is also the id of the first proposal made of them."""
        return self.key or self.id


class Rule(Row, RuleEffect):
    """A rule is a proposal that was put into effect, and has that proposal's id.

    Its `key` is null once it no longer applies.
    """

    status: Literal["active", "inactive", "reverted", "retired"] = "active"
    """`inactive` is never stored: an overview says it of an active rule that no request gets."""
    reason: str | None = None
    """This says why it is inactive or retired."""
    ended_at: int | None = None


class LogEntry(Row):
    """A log entry tells of one step that evolution took."""

    step: str
    subject: str | None = None
    detail: str = ""
    text: str | None = None
    """An overview tells the step here in words, with its subject's summary."""


class Config(Stored):
    """The config says whether rules may apply without a person's approval."""

    mode: Mode = "controlled"
    auto_apply_low_risk_rules: bool = False
    updated_at: int | None = None

    @property
    def is_autonomous(self) -> bool:
        """Rules apply by themselves only when both settings say so."""
        return self.mode == "autonomous" and self.auto_apply_low_risk_rules


class ConfigChange(Sent):
    """A change sets the fields of the config that it gives, and leaves the others alone."""

    mode: Mode | None = None
    auto_apply_low_risk_rules: bool | None = None


class SentSignal(Sent):
    """An application sends this to report what it has seen for itself."""

    kind: Literal["repeated_question", "model_correction", "user_preference"]
    content: Text = Field(description="The question, the model's name, or the preference.")
    context: SentContext | None = None
    answer: Any = Field(None, description="The answer to a repeated question.")


class Overview(Stored):
    """The overview shows the state of evolution, with each list newest first."""

    ok: bool = True
    config: Config
    signals: list[Signal]
    proposals: list[Proposal]
    rules: list[Rule]
    run_logs: list[LogEntry]
