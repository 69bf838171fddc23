"""One live request, under the experiment and the store's rules."""

from dataclasses import dataclass
from typing import Any

from .._models.recording import Recording
from .._suite.case import Case
from .._suite.settings import DEFAULT_VARIANT
from .._suite.suite import Suite, Task
from .._util.jsondata import as_text, digest
from .evolution import signals
from .evolution.engine import Evolution
from .evolution.learner import Learner
from .models import Experiment, ServingModels
from .reviews import RESULT_FIELDS, copying
from .store.evolution_rows import Rule
from .store.kept_record import Generate, KeptRecord, context_of
from .store.records import Records

_MOST_NOTES = 12


def started(request: Generate) -> KeptRecord:
    return KeptRecord(
        prompt=request.prompt,
        current_config=request.current_config,
        vars=request.vars,
        history=[turn.as_turn() for turn in request.history],
        context=context_of(request),
        category=request.category,
        tags=request.tags,
    )


def _task(record: KeptRecord, suite: Suite, notes: list[str]) -> Task:
    case = Case.model_validate(
        record.model_dump(include={"prompt", "current_config", "vars", "history"})
    )
    return suite.prepare(case, record.id, suite.folder, in_production=True, notes=notes)


def _request_key(record: KeptRecord, models: ServingModels, *, personal: bool) -> str:
    """An answer that one user's memory or conversation shaped is never another's."""
    remembers = any(engine.provider.keeps_conversation for engine in models.engines.values())
    scope = [personal and record.context.user_id, remembers and record.context.conversation_id]
    return digest(
        [models.setup, record.prompt, record.current_config, record.vars, record.messages, scope],
        32,
    )


async def _run(
    models: ServingModels, name: str, task: Task, record: KeptRecord, *given: Any
) -> None:
    """With a `given` answer, that is validated and scored, and no model is asked."""
    replies = (
        Recording(id="", case_id="", model="", reply=as_text(one), duration=0) for one in given
    )
    await models.engines[name].run(task, into=record, given=next(replies, None))
    if (
        record.error is None
        and record.auto_eval.correctness is None
        and record.generated_config is None
    ):
        record.generated_config = record.self_correction.history[-1].reply  # plain text


@dataclass
class _Plan:
    task: Task
    usual: str
    order: list[str]
    fast_path: Rule | None


class Answerer:
    def __init__(
        self, suite: Suite, records: Records, evolution: Evolution, learner: Learner
    ) -> None:
        self.experiment = Experiment(suite)
        self._records = records
        self._evolution = evolution
        self._learner = learner
        self._has_served = False

    def _start(self, record: KeptRecord, models: ServingModels, chosen: str | None) -> _Plan:
        suite, user = models.suite, record.context.user_id
        if not self._has_served:  # not sooner: a command in an edited checkout must retire nothing
            self._has_served = True
            self._evolution.retire_stale(
                suite.name, [m.setup for m in self.experiment.variants.values()]
            )
        task = _task(record, suite, [])
        record.messages, record.setup = task.messages_as_json, models.setup
        record.request_key = _request_key(record, models, personal=False)
        own = [signals.memory_key(user)] if user else []
        rules = self._evolution.rules_for([record.request_key, signals.routing_key(suite), *own])
        if memory := [rule for rule in rules if rule.key in own][:_MOST_NOTES]:
            task = _task(record, suite, [rule.payload["note"] for rule in memory])
            record.messages = task.messages_as_json
            record.request_key = _request_key(record, models, personal=True)
            rules = self._evolution.rules_for([record.request_key, signals.routing_key(suite)])
        routing = next(
            (rule for rule in rules if rule.payload.get("model") in models.engines), None
        )
        usual = routing.payload["model"] if routing else models.first
        record.rule_ids = [
            rule.id for rule in (*memory, *([routing] if routing and not chosen else []))
        ]
        fast_path = next((rule for rule in rules if "answer" in rule.payload and not chosen), None)
        plan = _Plan(task, usual, models.in_order(chosen or usual), fast_path)
        self._records.add(record)
        return plan

    async def _by_rule(
        self, rule: Rule, models: ServingModels, task: Task, record: KeptRecord
    ) -> bool:
        await _run(models, models.first, task, record, rule.payload["answer"])
        if record.self_correction.final_success:
            record.model, record.rule_ids = signals.FAST_PATH, [*record.rule_ids, rule.id]
        elif record.error is None:
            await self._records.database.off_loop(
                self._evolution.retire, rule.id, "its answer is no longer valid"
            )
        return record.self_correction.final_success

    async def generate(self, request: Generate) -> KeptRecord:
        """The record, which has an `error` if no model could answer."""
        record = started(request)
        # A caller who names a model has left the experiment.
        record.variant = None if request.model else self.experiment.variant_of(record.cluster)
        models = self.experiment.variants[record.variant or DEFAULT_VARIANT]
        plan = await self._records.database.off_loop(self._start, record, models, request.model)
        if not (plan.fast_path and await self._by_rule(plan.fast_path, models, plan.task, record)):
            for name in plan.order:
                record.model = name
                await _run(models, name, plan.task, record)
                if record.error is None:
                    break
        change = copying(record, (*RESULT_FIELDS, "model", "context", "rule_ids"))
        saved = await self._records.database.off_loop(self._records.update, record.id, change)
        chosen = record.model == request.model
        self._learner.observe(signals.of_answer(record, models.suite, plan.usual, chosen=chosen))
        return saved

    async def scored(self, record: KeptRecord, answer: Any) -> KeptRecord:
        """The record with the scores of an answer that the application got by itself."""
        models = self.experiment.default
        await _run(models, models.first, _task(record, models.suite, []), record, answer)
        return record

    async def close(self) -> None:
        for models in self.experiment.variants.values():
            await models.close()
