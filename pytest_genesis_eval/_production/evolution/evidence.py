"""Weighs the signals for a proposal against those that contradict it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..._results.text.parts import plural
from ..store.evolution_rows import RuleEffect
from ..store.ledger import Ledger, Vote
from .preferences import stated_preferences

_MOST_VOTES = 1000
_MOST_RECORDS_NAMED = 10
_ACCEPTED_FOR_EACH_REFUSAL = 4
_REFUSALS = ("rejected_answer", "edited_answer")
_MODEL_FAILURE = "model_failure"


@dataclass
class Evidence:
    """Evidence holds the signals on each side of one proposal, newest first."""

    in_favour: list[Vote]
    against: list[Vote]
    fresh: list[Vote]
    """These are the signals in favour that came after the end of the last rule made of them."""

    @classmethod
    def read(cls, ledger: Ledger, key: str, since: int = 0) -> "Evidence":
        """Reads the latest signals with this key. Those from `since` on are fresh."""
        in_favour = []
        against = []
        for vote in ledger.latest_votes(key, _MOST_VOTES):
            if vote.kind == _MODEL_FAILURE:
                against.append(vote)
                break  # what a model did before it last failed says nothing of it now
            if vote.kind in _REFUSALS:
                against.append(vote)
            else:
                in_favour.append(vote)
        fresh = [vote for vote in in_favour if vote.timestamp >= since]
        return cls(in_favour, against, fresh)

    def shortfall(self, min_repeats: int) -> str | None:
        """Says that too few signals are in favour, or gives None if there are enough."""
        if len(self.fresh) >= min_repeats:
            return None
        count = f"it has {plural(len(self.fresh), 'signal')} in favour, and needs {min_repeats}"
        if any(vote.kind == _MODEL_FAILURE for vote in self.against):
            return f"since that model last failed, {count}"
        return count

    def contradiction(self, effect: RuleEffect) -> str | None:
        """Says what speaks against a rule however many signals it has, or gives None."""
        refusals = [vote for vote in self.against if vote.kind in _REFUSALS]
        if len(self.in_favour) < _ACCEPTED_FOR_EACH_REFUSAL * len(refusals):
            reviews = plural(len(self.in_favour) + len(refusals), "review")
            return f"its answer was rejected or edited in {len(refusals):,} of {reviews}"
        # One user who accepts again and again must not outvote the others.
        if _count_users(self.in_favour) < _ACCEPTED_FOR_EACH_REFUSAL * _count_users(refusals):
            users = _count_users([*self.in_favour, *refusals])
            if users > 1:
                return (
                    f"{_count_users(refusals):,} of {users:,} users rejected or edited its answer"
                )

        # The first release took quoted copy for a preference, and its signals are still stored.
        is_stated = {vote.kind for vote in self.in_favour} == {"stated_preference"}
        if is_stated and not any(stated_preferences(effect.payload["note"])):
            return "its words are copy for a page, and no preference"
        return None

    def as_json(self) -> dict[str, Any]:
        """Gives a proposal's `evidence`: each side's count by kind, and its latest records."""
        return {
            "signals": Counter(vote.kind for vote in self.in_favour),
            "evalIds": _record_ids(self.in_favour),
            "against": Counter(vote.kind for vote in self.against),
            "againstEvalIds": _record_ids(self.against),
        }


def _count_users(votes: list[Vote]) -> int:
    """Counts the users behind these signals, where each signal without one is another."""
    return len({vote.user_key or vote.id for vote in votes})


def _record_ids(votes: list[Vote]) -> list[str]:
    return [vote.eval_id for vote in votes if vote.eval_id][:_MOST_RECORDS_NAMED]
