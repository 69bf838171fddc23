"""Finds the rules that no request gets, and says why."""

from collections import defaultdict
from collections.abc import Sequence

from ..store.evolution_rows import Rule, RuleEffect
from ..traffic_split import Experiment
from .reported import question_key
from .signals import routing_key

MOST_NOTES = 12
"""A request gets this many of its user's memories, the newest ones."""
SETUP_CHANGED = "the prompt, model or schema changed"


class Served:
    """This knows what a suite answers requests with at present."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._suite = experiment.default.suite

    def has_outgrown(self, effect: RuleEffect) -> bool:
        """Says whether this is a fast path that the suite learnt under none of its setups."""
        setups = [models.setup for models in self._experiment.variants.values()]
        return self._was_learnt_here(effect) and effect.payload["setup"] not in setups

    def why_idle(self, effect: RuleEffect) -> str | None:
        """Says why the suite's requests would not get a rule with this effect, or gives None."""
        if self.has_outgrown(effect):
            return SETUP_CHANGED

        if effect.applies_to == routing_key(self._suite):
            model = effect.payload["model"]
            if all(model not in models.engines for models in self._experiment.variants.values()):
                return f"the suite has no model named {model!r}"
            if self._experiment.is_between_models:
                return "routing waits while an experiment compares models"

        question = effect.payload.get("question")
        suite_name = self._suite.name
        was_reported_here = question and effect.applies_to == question_key(question, suite_name)
        if self._experiment.is_comparing and (was_reported_here or self._was_learnt_here(effect)):
            return "fast paths wait while an experiment runs"
        return None

    def _was_learnt_here(self, effect: RuleEffect) -> bool:
        setup: str = effect.payload.get("setup") or ""
        suite_name, _, _ = setup.rpartition("@")
        return bool(setup) and suite_name == self._suite.name


class Reach:
    """Knows which rules are in effect, and so which others can have none."""

    def __init__(self, rules: Sequence[Rule], served: Served | None) -> None:
        """Takes all the rules, newest first, and the suite if one is at hand."""
        self._served = served
        self._memories = {rule.id: rule for rule in rules if rule.proposal_type == "memory_patch"}
        self._quoted: dict[str | None, set[str]] = defaultdict(set)
        """These are the ids of the memories that requests get, by their user's key."""
        for memory in self._memories.values():
            quoted = self._quoted[memory.applies_to]
            if memory.status == "active" and len(quoted) < MOST_NOTES:
                quoted.add(memory.id)

    def why_rule_is_idle(self, rule: Rule) -> str | None:
        """Says why an active rule changes no request, or gives None if it can."""
        is_memory = rule.proposal_type == "memory_patch" and rule.applies_to is not None
        if is_memory and rule.id not in self._quoted[rule.applies_to]:
            return f"only a user's newest {MOST_NOTES} memories apply"
        return self.why_idle(rule)

    def why_idle(self, effect: RuleEffect) -> str | None:
        """Says why a new rule with this effect would change no request, or gives None."""
        if effect.proposal_type == "prompt_patch":
            return "nothing applies this but a commit of yours"
        if effect.applies_to is None:
            return _what_was_not_reported(effect)
        if self._has_other_memories_now(effect):
            return "its user's memories have changed since it was learnt"
        return self._served.why_idle(effect) if self._served else None

    def _has_other_memories_now(self, effect: RuleEffect) -> bool:
        """A request's key includes its user's memories, so a fast path needs the same ones."""
        ids = effect.payload.get("underRules", [])
        then = [self._memories[rule_id] for rule_id in ids if rule_id in self._memories]
        if not then:
            return False
        return {memory.id for memory in then} != self._quoted[then[0].applies_to]


def _what_was_not_reported(effect: RuleEffect) -> str:
    if effect.proposal_type == "memory_patch":
        return "its signals name no user; report them with a `userId` in `context`"
    if effect.proposal_type == "fast_path_rule" and "answer" not in effect.payload:
        return "its signals have no answer; report them with an `answer`"
    return 'its signals name no suite; report them through one, as in EvalSDK("cases")'
