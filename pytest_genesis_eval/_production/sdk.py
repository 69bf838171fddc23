"""`EvalSDK` lets an application answer requests and keep production records from its own Python."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

from .._suite.layout import project_root
from .._suite.suite import Suite
from .._util.background import Background
from .._util.errors import InputError, NoMeasurement
from .._util.formats import validated
from .answering import new_record
from .reviews import with_action, with_result, with_scores
from .service import Service
from .store.kept_record import (
    Filters,
    Generate,
    KeptRecord,
    Query,
    ReportedRecord,
    Scores,
    UserAction,
)
from .store.ledger import SentSignal

P = ParamSpec("P")
T = TypeVar("T")
Json = dict[str, Any]


class EvalSDK:
    """Answers requests with a suite's prompt and model, and keeps a record of each.

    Records are dicts in the artifact's camelCase form. Bad input and an unknown id raise
    InputError. Threads may share one SDK. From async code, await the same methods on `aio`.
    """

    def __init__(self, suite: str | Path | None = None, *, database_url: str | None = None) -> None:
        """Opens the store. `suite` is the folder whose prompt, model and scores are used."""
        folder = Path(suite or ".").resolve()
        root = project_root(folder)
        self._service = Service(root, Suite(folder, root) if suite else None, database_url)
        self._loop: Background | None = None
        self._starting_loop = threading.Lock()
        self.aio = _AsyncMethods(self)

    def generate(self, prompt: str, current_config: Any = None, **more: Any) -> Json:
        """Generates, validates and corrects an answer, and gives the scored and saved record.

        It also takes `context`, `model`, `vars`, `history`, `category` and `tags`. It raises
        NoMeasurement if no model answered.
        """
        record = self._start_generating(prompt, current_config, more).result()
        return _answered_json(record)

    def record_eval_start(
        self,
        prompt: str,
        current_config: Any = None,
        context: Mapping[str, str] | None = None,
        **more: Any,
    ) -> str:
        """Saves a request that the application will answer itself, and gives its id."""
        fields = _without_none(prompt=prompt, current_config=current_config, context=context)
        request = validated(Generate, fields | more, "")
        record = new_record(request)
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
        correction_history: Sequence[Mapping[str, Any]] | None = None,
    ) -> Json:
        """Adds the application's own answer to a record, and gives the record.

        If the SDK has a suite, that scores the answer, unless `auto_eval` or `error` is given.
        `correction_history` is short for `self_correction={"history": ...}`. The totals, the
        verdict and the answer are worked out from those attempts, unless they are given. Each
        attempt has `success` or `errors`, and may have `generatedConfig`, `tokens`, `cost` and
        `duration` (in ms).
        """
        if correction_history is not None:
            self_correction = _with_history(self_correction, correction_history)
        fields = _without_none(
            generated_config=generated_config,
            self_correction=self_correction,
            auto_eval=auto_eval,
            error=error,
        )
        sent = validated(ReportedRecord, {"prompt": None} | fields, "")
        history = sent.self_correction.history
        if any(min(one.duration, one.tokens or 0, one.cost or 0) < 0 for one in history):
            raise InputError("history: an attempt's duration, tokens or cost is negative.")
        if generated_config is None and history and not error and not self._was_given_answer(id):
            generated_config = history[-1].generated_config
            sent.generated_config = generated_config

        scored = None
        needs_scores = generated_config is not None and not auto_eval and not error
        if needs_scores and self._service.suite:
            started = self._service.records.get(id)
            scored = self._submit(self._service.answerer.scored(started, generated_config)).result()
        edit = with_result(sent, scored, has_suite=self._service.suite is not None)
        return _as_json(self._service.records.update(id, edit))

    def record_user_action(
        self,
        id: str,
        action: str,
        final_config: Any = None,
        *,
        review_duration: float | None = None,
        feedback: str | None = None,
    ) -> Json:
        """Saves what the user did with a draft, and gives the record.

        `action` is `accept`, `reject` or `modify`, and `review_duration` is in ms.
        """
        details = _without_none(
            final_config=final_config, review_duration=review_duration, feedback=feedback
        )
        sent = validated(UserAction, {"eval_id": id, "action": action} | details, "")
        return _as_json(self._service.review(id, with_action(sent)))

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
        """Saves a person's three scores, each from 1 to 5, and gives the record.

        They replace that annotator's earlier scores, and nobody else's.
        """
        stars = {"correctness": correctness, "intent_match": intent_match, "quality": quality}
        details = _without_none(comments=comments, annotator=annotator)
        sent = validated(Scores, stars | details, "")
        return _as_json(self._service.records.update(id, with_scores(sent)))

    def get_record(self, id: str) -> Json:
        """Gives the record that has this id."""
        return _as_json(self._service.records.get(id))

    def query(self, **filters: Any) -> list[Json]:
        """Finds records, newest first.

        It takes the filters of `get_stats`, and also `limit` (100 by default) and `offset`.
        """
        found, _total = self._service.records.query(validated(Query, filters, ""))
        return found

    def get_stats(self, **filters: Any) -> Json:
        """Gives every metric of the records that the filters choose.

        The filters are `start_time`, `end_time`, `user_action`, `min_score`, `max_score`,
        `has_errors` and `source`.
        """
        return self._service.stats(validated(Filters, filters, ""))

    def record_signal(
        self,
        kind: str,
        content: str,
        *,
        context: Mapping[str, str] | None = None,
        answer: Any = None,
    ) -> Json:
        """Saves a signal that the application has seen for itself, and gives it.

        `kind` is `repeated_question`, `model_correction` or `user_preference`, and `content` is
        then the question, the model's name or the preference. Equal ones make a proposal.
        """
        fields = {"kind": kind, "content": content, "context": context, "answer": answer}
        signal = self._service.learner.report(validated(SentSignal, fields, ""))
        return signal.model_dump(mode="json")

    def list_proposals(self) -> list[Json]:
        """Gives all of evolution's proposals, newest first, with every signal so far counted."""
        proposals = self._service.learner.overview().proposals
        return [proposal.model_dump(mode="json") for proposal in proposals]

    def close(self) -> None:
        """Waits for what evolution is still doing, and then closes the models and the store."""
        self._service.learner.close()
        loop = self._loop
        if loop is not None:
            self._loop = None
            loop.close(self._service.close)
        self._service.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_generating(self, prompt: str, current_config: Any, more: Json) -> Future[KeptRecord]:
        fields = {"prompt": prompt, "current_config": current_config} | more
        request = validated(Generate, fields, "")
        return self._submit(self._service.answerer.generate(request))

    def _was_given_answer(self, record_id: str) -> bool:
        """Says whether a record has an answer that was not just taken from its last attempt."""
        record = self._service.records.get(record_id)
        history = record.self_correction.history
        last_attempted = history[-1].generated_config if history else None
        return record.generated_config not in (None, last_attempted)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Runs a coroutine on the SDK's own event loop."""
        # The loop starts at its first use, because its thread would not survive a server's fork.
        with self._starting_loop:
            if self._loop is None:
                self._loop = Background()
        return self._loop.submit(work)


class _AsyncMethods:
    """Offers the methods of an EvalSDK in a form that can be awaited."""

    def __init__(self, sdk: EvalSDK) -> None:
        self._sdk = sdk
        self.record_eval_start = _in_thread(sdk.record_eval_start)
        self.record_eval_result = _in_thread(sdk.record_eval_result)
        self.record_user_action = _in_thread(sdk.record_user_action)
        self.add_human_eval = _in_thread(sdk.add_human_eval)
        self.get_record = _in_thread(sdk.get_record)
        self.query = _in_thread(sdk.query)
        self.get_stats = _in_thread(sdk.get_stats)
        self.record_signal = _in_thread(sdk.record_signal)
        self.list_proposals = _in_thread(sdk.list_proposals)

    async def generate(self, prompt: str, current_config: Any = None, **more: Any) -> Json:
        """Does what `EvalSDK.generate` does, and holds no thread while the model answers."""
        generating = self._sdk._start_generating(prompt, current_config, more)
        return _answered_json(await asyncio.wrap_future(generating))


def _in_thread(method: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """Wraps a method that blocks, so that it can be awaited."""

    def start(*arguments: P.args, **keywords: P.kwargs) -> Awaitable[T]:
        return asyncio.to_thread(method, *arguments, **keywords)

    return start


def _with_history(loop: Mapping[str, Any] | None, history: Sequence[Mapping[str, Any]]) -> Json:
    if loop and "history" in loop:
        raise InputError("correction_history: self_correction has a history too. Give only one.")
    return {**(loop or {}), "history": history}


def _without_none(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _as_json(record: KeptRecord) -> Json:
    return record.model_dump(mode="json")


def _answered_json(record: KeptRecord) -> Json:
    """Gives the record as JSON data, or raises NoMeasurement if no model answered it."""
    if record.error:
        message = f"{record.error.message}\nThis is kept as the record {record.id}."
        raise NoMeasurement(message, retryable=record.error.retryable)
    return _as_json(record)
