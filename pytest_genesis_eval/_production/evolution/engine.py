"""From signals to proposals, and from proposals to rules and back."""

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
    Signal,
)
from ..store.ledger import Ledger
from ..store.records import UnknownId
from .gating import gate_objection

_LISTED = 200


class WrongState(InputError):
    pass


def _log(ledger: Ledger, step: str, subject: Row, detail: str = "") -> None:
    ledger.add(LogEntry(step=step, subject=subject.id, detail=detail, user_id=subject.user_id))


def _end(ledger: Ledger, rule: Rule, status: Literal["reverted", "retired"], why: str = "") -> None:
    rule.status, rule.key = status, None
    ledger.save(rule)
    _log(ledger, status, rule, why)


def _apply(ledger: Ledger, proposal: Proposal, status: Literal["approved", "auto_applied"]) -> None:
    if proposal.applies_to and proposal.proposal_type != "memory_patch":
        for older in ledger.with_key(Rule, [proposal.applies_to], _LISTED):
            _end(ledger, older, "retired", f"{proposal.id} takes its place")
    proposal.status = status
    ledger.save(proposal)
    fields = proposal.model_dump(exclude={"status", "evidence", "gate", "timestamp"})
    ledger.add(Rule.model_validate(fields | {"key": proposal.applies_to}))
    _log(ledger, status, proposal)


def _is_autonomous(config: Config) -> bool:
    return config.mode == "autonomous" and config.auto_apply_low_risk_rules


class Evolution:
    def __init__(self, database: Database, suite: Suite | None) -> None:
        self._database = database
        self._suite = suite
        self._repeats = (suite.settings.evolution if suite else EvolutionSettings()).min_repeats

    @contextmanager
    def _ledger(self, *, writes: bool = True) -> Iterator[Ledger]:
        with self._database.writing() if writes else self._database.reading() as connection:
            yield Ledger(self._database, connection)

    def overview(self) -> Overview:
        with self._ledger(writes=False) as ledger:
            return Overview(
                config=ledger.config(),
                signals=ledger.newest(Signal, _LISTED),
                proposals=ledger.newest(Proposal, None),
                rules=ledger.newest(Rule, None),
                run_logs=ledger.newest(LogEntry, _LISTED),
            )

    def rules_for(self, keys: Sequence[str]) -> list[Rule]:
        """The active ones, newest first. Never cached, so a revert reaches every server at once."""
        with self._ledger(writes=False) as ledger:
            return ledger.with_key(Rule, keys, _LISTED)

    def take(self, signals: Sequence[Signal], withdrawn: Sequence[str] = ()) -> list[Proposal]:
        """Keeps the signals. Gives the new proposals that may now apply by themselves."""
        with self._ledger() as ledger:
            if withdrawn:
                ledger.remove_signals(withdrawn)
            if signals:
                ledger.add(*sorted(signals, key=lambda signal: signal.id))
        if not (keys := sorted({signal.key for signal in signals if signal.key})):
            return []
        with self._ledger() as ledger:  # a second one, which sees other servers' signals too
            new = [proposal for key in keys if (proposal := self._propose(ledger, key))]
            return [
                p
                for p in new
                if p.proposal_type != "prompt_patch" and _is_autonomous(ledger.config())
            ]

    def _propose(self, ledger: Ledger, key: str) -> Proposal | None:
        seen = ledger.with_key(Signal, [key], self._repeats)
        if len(seen) < self._repeats or seen[0].change is None:
            return None
        users, kinds = {signal.user_id for signal in seen}, Counter(signal.kind for signal in seen)
        personal = (
            seen[0].change.proposal_type in ("memory_patch", "fast_path_rule") and len(users) == 1
        )
        evidence = {"signals": kinds, "evalIds": [signal.eval_id for signal in seen]}
        proposal = Proposal(
            **dict(seen[0].change),
            id=key,
            user_id=users.pop() if personal else None,
            evidence=evidence,
        )
        # Its id is its signals' key, so a rejected one is still there and cannot come back.
        if not ledger.add(proposal):
            return None
        _log(ledger, "proposed", proposal, proposal.summary)
        return proposal

    def propose_prompt(self, diff: str, evidence: dict[str, Any]) -> None:
        change = {
            "proposalType": "prompt_patch",
            "summary": "The optimiser's prompt",
            "payload": {"diff": diff},
        }
        key = digest(change)
        proposal = Proposal.model_validate(change | {"id": key, "evidence": evidence})
        with self._ledger() as ledger:
            if ledger.add(proposal):
                ledger.add(Signal(kind="optimizer_result", key=key))
                _log(ledger, "proposed", proposal, proposal.summary)

    def apply_if_safe(self, proposal: Proposal) -> None:
        """May take as long as a run of the suite."""
        gated = proposal.proposal_type != "fast_path_rule"
        against = gate_objection(self._suite, proposal) if gated else None
        with self._ledger() as ledger:
            proposal = ledger.locked(Proposal, proposal.id)
            if gated:
                proposal.gate = against or "The suite passes its gate."
                ledger.save(proposal)
                _log(ledger, "gate_objected" if against else "gate_passed", proposal, proposal.gate)
            # A person may have decided, or changed the mode, meanwhile.
            if (
                not against
                and proposal.status == "pending_review"
                and _is_autonomous(ledger.config())
            ):
                _apply(ledger, proposal, "auto_applied")

    def configure(self, change: ConfigChange) -> Config:
        with self._ledger() as ledger:
            config = ledger.configure({name: value for name, value in change if value is not None})
            ledger.add(
                LogEntry(step="configured", detail=config.model_dump_json(exclude={"updated_at"}))
            )
            return config

    def decide(self, id: str, *, approve: bool) -> Proposal:
        with self._ledger() as ledger:
            proposal = ledger.locked(Proposal, id)
            if proposal.status != "pending_review":
                raise WrongState(
                    f"the proposal {id} is {proposal.status} already. A rule can be reverted."
                )
            if approve:
                _apply(ledger, proposal, "approved")
            else:
                proposal.status = "rejected"
                ledger.save(proposal)
                _log(ledger, "rejected", proposal)
            return proposal

    def revert(self, id: str) -> Rule:
        with self._ledger() as ledger:
            if (rule := ledger.locked(Rule, id)).status != "active":
                raise WrongState(f"the rule {id} is {rule.status} already.")
            _end(ledger, rule, "reverted")
            ledger.save(ledger.locked(Proposal, id).model_copy(update={"status": "reverted"}))
            return rule

    def retire(self, id: str, why: str) -> None:
        with self._ledger() as ledger, suppress(UnknownId):  # deleted with its user
            if (rule := ledger.locked(Rule, id)).status == "active":
                _end(ledger, rule, "retired", why)

    def retire_stale(self, suite_name: str, setups: Collection[str]) -> None:
        """Fast paths of another prompt or schema match no request any more; this says so."""
        with self._ledger(writes=False) as ledger:
            rules = [rule for rule in ledger.newest(Rule, None) if rule.status == "active"]
        for rule in rules:
            setup = rule.payload.get("setup") or ""
            if setup.rpartition("@")[0] == suite_name and setup not in setups:
                self.retire(rule.id, "the prompt, model or schema changed")
