"""`EvalSDK`: production records from inside an application."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

from .._suite.layout import project_root
from .._suite.suite import Suite
from .._util.background import Background
from .._util.errors import NoMeasurement
from .._util.formats import validated
from .answering import started
from .reviews import RESULT_FIELDS, copying, with_action, with_scores
from .service import Service
from .store.kept_record import Filters, Generate, KeptRecord, Query, Scores, UserAction

P = ParamSpec("P")
T = TypeVar("T")
Json = dict[str, Any]


def _given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _answered(record: KeptRecord) -> Json:
    if record.error:
        message = f"{record.error.message}\nThis is kept as the record {record.id}."
        raise NoMeasurement(message, retryable=record.error.retryable)
    return record.model_dump(mode="json")


class EvalSDK:
    """Records are dicts in the artifact's camelCase form. Threads may share one SDK.

    Bad input and an unknown id raise InputError. From async code, await the same methods on `aio`.
    """

    def __init__(self, suite: str | Path | None = None, *, database_url: str | None = None) -> None:
        """`suite` is the folder whose prompt, model and scores are used."""
        folder = Path(suite or ".").resolve()
        root = project_root(folder)
        self._service = Service(root, Suite(folder, root) if suite else None, database_url)
        self._loop: Background | None = None
        self._starting = threading.Lock()
        self.aio = _Awaitable(self)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._starting:  # not sooner: a thread would not survive a server's fork
            self._loop = self._loop or Background()
        return self._loop.submit(work)

    def _generating(self, prompt: str, current_config: Any, more: Json) -> Future[KeptRecord]:
        request = validated(
            Generate, {"prompt": prompt, "current_config": current_config} | more, ""
        )
        return self._submit(self._service.answerer.generate(request))

    def generate(self, prompt: str, current_config: Any = None, **more: Any) -> Json:
        """Runs the loop, and gives the scored and saved record.

        Also takes `context`, `model`, `vars`, `history`, `category` and `tags`. Raises
        NoMeasurement if no model answered.
        """
        return _answered(self._generating(prompt, current_config, more).result())

    def record_eval_start(
        self,
        prompt: str,
        current_config: Any = None,
        context: Mapping[str, str] | None = None,
        **more: Any,
    ) -> str:
        """Saves a request that the application will answer itself, and gives its id."""
        fields = _given(prompt=prompt, current_config=current_config, context=context)
        request = validated(Generate, fields | more, "")
        record = started(request)
        record.model = request.model
        self._service.records.add(record)
        return record.id

    def record_eval_result(
        self,
        id: str,
        generated_config: Any = None,
        *,
        self_correction: Mapping[str, Any] | None = None,
        auto_eval: Mapping[str, Any] | None = None,
        error: str | None = None,
    ) -> Json:
        """Adds the answer. With a suite it is scored, unless `auto_eval` is given."""
        fields = _given(
            generated_config=generated_config,
            self_correction=self_correction,
            auto_eval=auto_eval,
            error=error,
        )
        given, scored = validated(KeptRecord, {"prompt": None} | fields, ""), None
        if self._service.suite and generated_config is not None and not (auto_eval or error):
            scored = self._submit(
                self._service.answerer.scored(self._service.records.get(id), generated_config)
            ).result()

        def change(record: KeptRecord) -> None:
            loop = record.self_correction
            if scored:
                copying(scored, {*RESULT_FIELDS} - {"self_correction"})(record)
                loop.final_success = scored.self_correction.final_success
            parsed = scored and scored.generated_config is not None
            own = {"error"} if parsed else {"error", "generated_config"}
            copying(given, fields.keys() & own)(record)
            for part in ("self_correction", "auto_eval"):
                new = getattr(given, part)
                copying(new, new.model_fields_set)(getattr(record, part))
            loop.attempts = max(
                loop.attempts, len(loop.history), record.generated_config is not None
            )

        return self._service.records.update(id, change).model_dump(mode="json")

    def record_user_action(
        self,
        id: str,
        action: str,
        final_config: Any = None,
        *,
        review_duration: float | None = None,
        feedback: str | None = None,
    ) -> Json:
        """`action` is accept, reject or modify."""
        more = _given(final_config=final_config, review_duration=review_duration, feedback=feedback)
        sent = validated(UserAction, {"eval_id": id, "action": action} | more, "")
        return self._service.review(id, with_action(sent)).model_dump(mode="json")

    def add_human_eval(
        self,
        id: str,
        correctness: int,
        intent_match: int,
        quality: int,
        *,
        comments: str | None = None,
        annotator: str | None = None,
    ) -> Json:
        """Scores from 1 to 5. They replace only the same annotator's."""
        stars = {"correctness": correctness, "intent_match": intent_match, "quality": quality}
        sent = validated(Scores, stars | _given(comments=comments, annotator=annotator), "")
        return self._service.records.update(id, with_scores(sent)).model_dump(mode="json")

    def get_record(self, id: str) -> Json:
        return self._service.records.get(id).model_dump(mode="json")

    def query(self, **filters: Any) -> list[Json]:
        """Newest first. Takes the filters of `get_stats`, `limit` (100) and `offset`."""
        return list(self._service.records.query(validated(Query, filters, ""))["records"])

    def get_stats(self, **filters: Any) -> Json:
        """Takes `start_time`, `end_time`, `user_action`, `min_score`, `max_score`, `has_errors`."""
        return self._service.stats(validated(Filters, filters, ""))

    def close(self) -> None:
        """Waits for what evolution is still doing."""
        self._service.learner.close()
        if loop := self._loop:
            self._loop = None
            loop.close(self._service.close)
        self._service.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _threaded(method: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    return lambda *arguments, **keywords: asyncio.to_thread(method, *arguments, **keywords)


class _Awaitable:
    def __init__(self, sdk: EvalSDK) -> None:
        self._sdk = sdk
        self.record_eval_start = _threaded(sdk.record_eval_start)
        self.record_eval_result = _threaded(sdk.record_eval_result)
        self.record_user_action = _threaded(sdk.record_user_action)
        self.add_human_eval = _threaded(sdk.add_human_eval)
        self.get_record = _threaded(sdk.get_record)
        self.query = _threaded(sdk.query)
        self.get_stats = _threaded(sdk.get_stats)

    async def generate(self, prompt: str, current_config: Any = None, **more: Any) -> Json:
        return _answered(
            await asyncio.wrap_future(self._sdk._generating(prompt, current_config, more))
        )
