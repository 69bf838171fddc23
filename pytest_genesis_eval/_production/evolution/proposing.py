"""Keeps proposals and rules in line with their signals: it proposes, withdraws and retires."""

from ..._util.jsondata import digest
from ..store.evolution_rows import Proposal, Rule, RuleEffect, Signal
from ..store.ledger import Ledger
from .evidence import Evidence
from .steps import end_rule, log


class Proposer:
    """A proposer weighs the signals in one ledger, which must be locked for it to write."""

    def __init__(self, ledger: Ledger, min_repeats: int) -> None:
        self._ledger = ledger
        self._min_repeats = min_repeats

    def follow(self, key: str, *, weakened: bool) -> Proposal | None:
        """Acts on a change in the signals with this key, and gives the proposal that then waits.

        `weakened` says that a user took one of them back.
        """
        earlier = self._ledger.proposals_of(key)
        if any(proposal.status in ("rejected", "reverted") for proposal in earlier):
            return None  # a person has said no
        rules = self._rules_of(earlier)
        evidence = Evidence.read(self._ledger, key, _last_end(rules))

        active = [rule for rule in rules if rule.status == "active"]
        for rule in active:
            self._retire_if_unfounded(rule, evidence, weakened=weakened)
        if active:
            return None
        if earlier and earlier[0].status in ("pending_review", "withdrawn"):
            return self._reconsider(earlier[0], evidence)
        return self._propose(key, evidence, earlier)

    def weigh(self, proposal: Proposal) -> None:
        """Gives an undecided proposal its present evidence and status, and stores nothing.

        Records are deleted without a word to evolution, so what is stored may be out of date.
        """
        is_undecided = proposal.status in ("pending_review", "withdrawn")
        if not is_undecided or "evalIds" not in proposal.evidence:  # the optimiser's has its own
            return
        key = proposal.signals_key
        since = 0
        if proposal.key:
            since = _last_end(self._rules_of(self._ledger.proposals_of(key)))
        self._apply(Evidence.read(self._ledger, key, since), proposal)

    def note_if_repeated(self, slow: Signal) -> None:
        """Leaves one `fast_path_candidate` for a slow request, once it has come often enough."""
        times = len(self._ledger.latest_votes(str(slow.key), self._min_repeats))
        if times < self._min_repeats:
            return
        fields = {"id": f"{slow.key}:candidate", "key": None, "kind": "fast_path_candidate"}
        candidate = slow.model_copy(update=fields)
        self._ledger.remove_signals([candidate.id])
        self._ledger.add(candidate)

    def _rules_of(self, proposals: list[Proposal]) -> list[Rule]:
        rules = [self._ledger.find(Rule, proposal.id) for proposal in proposals]
        return [rule for rule in rules if rule is not None]

    def _apply(self, evidence: Evidence, proposal: Proposal) -> None:
        proposal.evidence = evidence.as_json()
        proposal.reason = evidence.contradiction(proposal) or evidence.shortfall(self._min_repeats)
        proposal.status = "withdrawn" if proposal.reason else "pending_review"

    def _retire_if_unfounded(self, rule: Rule, evidence: Evidence, *, weakened: bool) -> None:
        why = evidence.contradiction(rule)
        # Signals that merely grew old and were deleted take no rule with them.
        if weakened and not why:
            why = evidence.shortfall(self._min_repeats)
        if why:
            end_rule(self._ledger, rule, "retired", why)

    def _reconsider(self, proposal: Proposal, evidence: Evidence) -> Proposal | None:
        status_before = proposal.status
        self._apply(evidence, proposal)
        self._ledger.save(proposal)
        if proposal.status == "withdrawn":
            if status_before != "withdrawn":
                log(self._ledger, "withdrawn", proposal, proposal.reason or "")
            return None
        if status_before == "withdrawn":
            log(self._ledger, "proposed", proposal, proposal.summary)
        return proposal

    def _propose(self, key: str, evidence: Evidence, earlier: list[Proposal]) -> Proposal | None:
        if evidence.shortfall(self._min_repeats):
            return None
        newest = self._ledger.find(Signal, evidence.fresh[0].id)
        if newest is None or newest.change is None or evidence.contradiction(newest.change):
            return None

        proposal = Proposal(**dict(newest.change), id=key, evidence=evidence.as_json())
        if earlier:  # whose rules were retired, and keep their ids
            proposal.id = digest([key, earlier[0].id])
            proposal.key = key
        if _tells_of_one_user(newest.change, evidence):
            proposal.user_id = newest.user_id
        self._ledger.add(proposal)
        log(self._ledger, "proposed", proposal, proposal.summary)
        return proposal


def _last_end(rules: list[Rule]) -> int:
    """Gives the time at which the last of these rules ended, or 0 if none has."""
    ended = [rule for rule in rules if rule.status != "active"]
    # The first release did not note when a rule ended.
    return max((rule.ended_at or rule.timestamp for rule in ended), default=0)


def _tells_of_one_user(effect: RuleEffect, evidence: Evidence) -> bool:
    """Says whether a proposal holds one user's words, and so must be deleted with that user."""
    if effect.proposal_type not in ("memory_patch", "fast_path_rule"):
        return False
    return len({vote.user_key for vote in evidence.in_favour}) == 1
