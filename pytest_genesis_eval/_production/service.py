"""What the SDK and the server both do. Its coroutines must all run on one event loop."""

from asyncio import to_thread
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.jsondata import as_text
from .._formats.case import Case
from .._formats.production import Filters, Generate, KeptRecord, context_of
from .._formats.recording import Recording
from .._formats.settings import CorrectionSettings, Targets
from .._store.database import Database
from .._store.records import Records
from .._store.stats import stats_of
from .._suite.suite import Suite, Task
from .models import LiveModels
from .reviews import Change

_RESULT = ("generated_config", "self_correction", "auto_eval", "assertions", "judge_calls")
RESULT_FIELDS = (*_RESULT, "passed", "failures", "error")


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


def case_of(record: KeptRecord) -> Case:
    inputs = record.model_dump(include={"prompt", "current_config", "vars", "history"})
    return Case.model_validate(inputs)


def copying(source: object, names: Iterable[str]) -> Callable[[object], None]:
    def change(target: object) -> None:
        for name in names:
            setattr(target, name, getattr(source, name))

    return change


class Service:
    def __init__(self, root: Path, suite: Suite | None, database_url: str | None = None) -> None:
        self.root = root
        self.suite = suite
        self._models = LiveModels(suite) if suite else None
        self.database = Database(root, database_url)
        self.records = Records(self.database)

    @property
    def models(self) -> LiveModels:
        if self._models is None:
            raise InputError('this needs a suite, for its prompt and model: EvalSDK("cases").')
        return self._models

    def _task(self, record: KeptRecord, suite: Suite) -> Task:
        return suite.prepare(case_of(record), record.id, suite.folder, live=True)

    async def generate(self, request: Generate) -> KeptRecord:
        """The record, which has an `error` if no model could answer."""
        record, models = started(request), self.models
        task, order = self._task(record, models.suite), models.in_order(request.model)
        record.messages = task.messages
        await to_thread(self.records.add, record)
        for name in order:
            record.model = name
            await models.engines[name].run(task, into=record)
            if record.error is None:
                break
        self._keep_text(record)
        change = copying(record, (*RESULT_FIELDS, "model", "context"))
        return await to_thread(self.records.update, record.id, change)

    def _keep_text(self, record: KeptRecord) -> None:
        """Where the answer is plain text, that is the config."""
        if (
            record.error is None
            and record.auto_eval.correctness is None
            and record.generated_config is None
        ):
            record.generated_config = record.self_correction.history[-1].reply

    async def scored(self, record: KeptRecord, answer: Any) -> KeptRecord:
        """The record with the scores of an answer that the application got by itself."""
        given = Recording(id="", case_id=record.id, model="", reply=as_text(answer), duration=0)
        engine = next(iter(self.models.engines.values()))
        await engine.run(self._task(record, self.models.suite), into=record, given=given)
        self._keep_text(record)
        return record

    def review(self, id: str, change: Change) -> KeptRecord:
        return self.records.update(id, change)

    def stats(self, filters: Filters) -> dict[str, Any]:
        settings = self.suite.settings if self.suite else None
        correction = settings.correction if settings else CorrectionSettings()
        targets = settings.targets if settings else Targets()
        return stats_of(self.database, filters, targets, correction.max_attempts)

    async def close(self) -> None:
        if self._models:
            await self._models.close()
        self.database.close()
