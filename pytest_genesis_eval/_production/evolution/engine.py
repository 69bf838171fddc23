"""Turns signals into proposals and proposals into rules, and ends rules again."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

from ..._suite.settings import EvolutionSettings
from ..._suite.suite import Suite
from ..._util.errors import InputError
from ..._util.jsondata import digest
from ..store.database import Database
from ..store.evolution_rows import (
    Config,
    ConfigChange,
    LogEntry,
    Overview,
    Proposal,
    Row,
    Rule,
    RuleEffect,
    Signal,
)
from ..store.ledger import Ledger
from ..store.records import UnknownId
from .gating import gate_objection

_MOST_ROWS = 200


class WrongState(InputError):
    """A proposal was decided already, or a rule has ended already."""


class Evolution:
    """Keeps the signals, proposals and rules of one store, and logs every step between them."""

    def __init__(self, database: Database, suite: Suite | None) -> None:
        self._database = database
        self._suite = suite
        settings = suite.settings.evolution if suite else EvolutionSettings()
        self._min_repeats = settings.min_repeats

    def overview(self) -> Overview:
        """Gives the config, all proposals and rules, and the latest signals and steps."""
        with self._reading() as ledger:
            return Overview(
                config=ledger.config(),
                signals=ledger.newest(Signal, _MOST_ROWS),
                proposals=ledger.newest(Proposal, None),
                rules=ledger.newest(Rule, None),
                run_logs=ledger.newest(LogEntry, _MOST_ROWS),
            )

    def rules_for(self, keys: Sequence[str]) -> list[Rule]:
        """Gives the active rules that have one of these keys, newest first.

        They are never cached, so that a revert reaches every server at once.
        """
        with self._reading() as ledger:
            return ledger.with_key(Rule, keys, _MOST_ROWS)

    def take(self, signals: Sequence[Signal], withdrawn_ids: Sequence[str] = ()) -> list[Proposal]:
        """Stores signals, and proposes what they have now repeated often enough.

        It gives those of the new proposals that may apply by themselves.
        """
        with self._writing() as ledger:
            if withdrawn_ids:
                ledger.remove_signals(withdrawn_ids)
            if signals:
                ledger.add(*sorted(signals, key=lambda signal: signal.id))

        keys = sorted({signal.key for signal in signals if signal.key})
        if not keys:
            return []
        # This is a second transaction, so that it sees other servers' signals too.
        with self._writing() as ledger:
            proposals = []
            for key in keys:
                proposal = self._propose_if_repeated(ledger, key)
                if proposal is not None:
                    proposals.append(proposal)
            return [proposal for proposal in proposals if _may_apply_by_itself(ledger, proposal)]

    def propose_prompt(self, diff: str, evidence: dict[str, Any]) -> None:
        """Adds the optimiser's patch as a proposal, unless the same patch is there already."""
        effect = {
            "proposalType": "prompt_patch",
            "summary": "The optimiser's prompt",
            "payload": {"diff": diff},
        }
        key = digest(effect)
        proposal = Proposal.model_validate(effect | {"id": key, "evidence": evidence})
        with self._writing() as ledger:
            is_new = ledger.add(proposal) > 0
            if is_new:
                ledger.add(Signal(kind="optimizer_result", key=key))
                _log(ledger, "proposed", proposal, proposal.summary)

    def apply_if_safe(self, proposal: Proposal) -> None:
        """Makes a proposal a rule with no person's approval, unless the suite's gate objects.

        This may take as long as a run of the suite.
        """
        is_gated = needs_gate(proposal)
        objection = gate_objection(self._suite, proposal) if is_gated else None
        with self._writing() as ledger:
            # A person may have decided, or changed the mode, meanwhile.
            current = ledger.locked(Proposal, proposal.id)
            if is_gated:
                _save_gate_result(ledger, current, objection)
            if objection or current.status != "pending_review":
                return
            if _is_autonomous(ledger.config()):
                _make_rule(ledger, current, "auto_applied")

    def configure(self, change: ConfigChange) -> Config:
        """Changes the settings that are given, and gives the config as it then is."""
        given = {name: value for name, value in change if value is not None}
        with self._writing() as ledger:
            config = ledger.configure(given)
            detail = config.model_dump_json(exclude={"updated_at"})
            ledger.add(LogEntry(step="configured", detail=detail))
            return config

    def decide(self, proposal_id: str, *, approve: bool) -> Proposal:
        """Approves or rejects a proposal. Raises WrongState if it is no longer waiting."""
        with self._writing() as ledger:
            proposal = ledger.locked(Proposal, proposal_id)
            if proposal.status != "pending_review":
                raise WrongState(
                    f"the proposal {proposal_id} is {proposal.status} already. "
                    "A rule can be reverted."
                )
            if approve:
                _make_rule(ledger, proposal, "approved")
            else:
                proposal.status = "rejected"
                ledger.save(proposal)
                _log(ledger, "rejected", proposal)
            return proposal

    def revert(self, rule_id: str) -> Rule:
        """Ends a rule at a person's request. Raises WrongState if it has ended already."""
        with self._writing() as ledger:
            rule = ledger.locked(Rule, rule_id)
            if rule.status != "active":
                raise WrongState(f"the rule {rule_id} is {rule.status} already.")
            _end_rule(ledger, rule, "reverted")

            proposal = ledger.locked(Proposal, rule_id)  # a rule has its proposal's id
            proposal.status = "reverted"
            ledger.save(proposal)
            return rule

    def retire(self, rule_id: str, why: str) -> None:
        """Ends a rule that no longer holds, if it is still active."""
        # The rule may have been deleted with its user.
        with self._writing() as ledger, suppress(UnknownId):
            rule = ledger.locked(Rule, rule_id)
            if rule.status == "active":
                _end_rule(ledger, rule, "retired", why)

    def retire_stale(self, suite_name: str, setups: Collection[str]) -> None:
        """Retires the suite's fast paths that were learnt under none of its present setups.

        Those of another prompt or schema match no request any more, and their status should say so.
        """
        with self._reading() as ledger:
            active = [rule for rule in ledger.newest(Rule, None) if rule.status == "active"]
        for rule in active:
            setup = rule.payload.get("setup") or ""
            suite_of_rule, _, _ = setup.rpartition("@")
            if suite_of_rule == suite_name and setup not in setups:
                self.retire(rule.id, "the prompt, model or schema changed")

    @contextmanager
    def _reading(self) -> Iterator[Ledger]:
        with self._database.reading() as connection:
            yield Ledger(self._database, connection)

    @contextmanager
    def _writing(self) -> Iterator[Ledger]:
        with self._database.writing() as connection:
            yield Ledger(self._database, connection)

    def _propose_if_repeated(self, ledger: Ledger, key: str) -> Proposal | None:
        """Adds and gives a proposal, if enough signals have this key and it has none yet."""
        signals = ledger.with_key(Signal, [key], self._min_repeats)
        if len(signals) < self._min_repeats:
            return None
        effect = signals[0].change
        if effect is None:
            return None

        evidence = {
            "signals": Counter(signal.kind for signal in signals),
            "evalIds": [signal.eval_id for signal in signals],
        }
        proposal = Proposal(
            **dict(effect), id=key, user_id=_user_told_of(effect, signals), evidence=evidence
        )
        # Its id is its signals' key, so a rejected one is still there and cannot come back.
        is_new = ledger.add(proposal) > 0
        if not is_new:
            return None
        _log(ledger, "proposed", proposal, proposal.summary)
        return proposal


def needs_gate(proposal: Proposal) -> bool:
    """Says whether the suite must pass its gate under a proposal before that applies by itself."""
    return proposal.proposal_type != "fast_path_rule"


def _user_told_of(effect: RuleEffect, signals: Sequence[Signal]) -> str | None:
    """Finds the one user whose words a proposal holds, so that it is deleted with that user."""
    if effect.proposal_type not in ("memory_patch", "fast_path_rule"):
        return None
    users = {signal.user_id for signal in signals}
    return users.pop() if len(users) == 1 else None


def _is_autonomous(config: Config) -> bool:
    return config.mode == "autonomous" and config.auto_apply_low_risk_rules


def _may_apply_by_itself(ledger: Ledger, proposal: Proposal) -> bool:
    if proposal.proposal_type == "prompt_patch":  # only a person's commit changes the prompt
        return False
    return _is_autonomous(ledger.config())


def _save_gate_result(ledger: Ledger, proposal: Proposal, objection: str | None) -> None:
    if objection:
        step = "gate_objected"
        proposal.gate = objection
    else:
        step = "gate_passed"
        proposal.gate = "The suite passes its gate."
    ledger.save(proposal)
    _log(ledger, step, proposal, proposal.gate)


def _make_rule(
    ledger: Ledger, proposal: Proposal, status: Literal["approved", "auto_applied"]
) -> None:
    # A user's memories add up. Any other rule replaces those that apply to the same requests.
    if proposal.applies_to and proposal.proposal_type != "memory_patch":
        for older in ledger.with_key(Rule, [proposal.applies_to], _MOST_ROWS):
            _end_rule(ledger, older, "retired", f"{proposal.id} takes its place")

    proposal.status = status
    ledger.save(proposal)
    fields = proposal.model_dump(exclude={"status", "evidence", "gate", "timestamp"})
    ledger.add(Rule.model_validate(fields | {"key": proposal.applies_to}))
    _log(ledger, status, proposal)


def _end_rule(
    ledger: Ledger, rule: Rule, status: Literal["reverted", "retired"], why: str = ""
) -> None:
    rule.status = status
    rule.key = None  # requests find rules by their key, so none finds this one again
    ledger.save(rule)
    _log(ledger, status, rule, why)


def _log(ledger: Ledger, step: str, subject: Row, detail: str = "") -> None:
    ledger.add(LogEntry(step=step, subject=subject.id, detail=detail, user_id=subject.user_id))
