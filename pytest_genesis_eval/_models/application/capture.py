"""Answers the requests that an application makes in one run, and says what they came to."""

import asyncio
import re
import sys
import threading
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple, NoReturn

from ..._util.clock import monotonic
from ..._util.errors import NoMeasurement
from ..._util.files import shown
from ..._util.jsondata import as_text, dump
from ..._util.observing import note_request
from ..._util.secrets import (
    STAND_IN,
    hide_key,
    holds_secret,
    notice_credentials,
    redact,
    reveal,
    without_keys,
)
from ..call import (
    CallId,
    DiscardedReply,
    MustStartOver,
    Reply,
    ServiceReply,
    UnfinishedReply,
    oversized_reply,
)
from ..live import LiveCalls
from ..prices import cost_at
from ..recorder import Lookup, Recorder
from ..recording import (
    EMBEDDINGS_REPLY,
    Answered,
    CrashReport,
    HttpResponse,
    RecordedCall,
    Recording,
)
from ..replies import recording_of, usage_of
from ..throttle import Permit, Start
from ..wire.openai_api import is_a_refusal_as_an_error
from ..wire.responses import (
    MAX_STREAM_BYTES,
    Endings,
    excerpt,
    may_pass_later,
    parts_of,
    retry_after,
)
from .request_keys import RequestKey
from .requests import ModelRequest
from .volatile import renewals, renewed, repeated_in, replaced
from .wiretap import Wiretap
from .written_calls import with_written_calls

Carrier = threading.Thread | asyncio.Task[Any] | None
"""A request was made by this thread or task, which the application started."""
Rewritten = ModelRequest | None
"""A trial sends this in place of the application's own request."""

_STATUSES_OF_EVERY_CALL = (401, 402)
_UNRECORDED_HEADER = re.compile(
    "cookie|auth|secret|key|token$|session|organi[sz]ation|project|account|^content-|^cf-"
    "|^(transfer-encoding|connection|keep-alive|date|server|alt-svc)$"
)
_SECONDS_FOR_A_THREAD_TO_END = 0.05


class Refused(BaseException):
    """Ends the application's run. It is no `Exception`, so that no SDK waits and tries again."""


class Received(NamedTuple):
    """A live request got this response."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    is_from_the_network: bool
    original: Any
    """This is the HTTP client's own response, which the application gets."""


@dataclass(eq=False)
class _Exchange:
    """Holds one request, and its recording once it has one."""

    request: ModelRequest
    keyed: RequestKey
    lookup: Lookup
    carrier: Carrier
    recording: Recording | None = None
    replayed: bool = False
    permit: Permit | None = None
    recorded_fault: NoMeasurement | None = None
    """It has a recording that is no answer, for this reason. A live reply takes its place."""
    crashes: set[int] = field(default_factory=set)
    """The framework has said that its reply's tool calls at these positions crashed."""

    @property
    def key(self) -> str:
        """This is the hash of its content."""
        return self.keyed.hash


def _unset_key(request: ModelRequest) -> str | None:
    """Names the variable that a request needs for its key, if it has only a stand-in."""
    stand_ins = [key for key in request.keys if key.startswith(STAND_IN)]
    return stand_ins[0].removeprefix(STAND_IN) if stand_ins and not request.is_local else None


def _lookup(run: CallId, key: str, taken: Sequence[Lookup]) -> Lookup:
    """Equal requests get replies of their own, and one that is tried again keeps its number."""
    sent = {"request": key}
    used = {one.call_id for one in taken if one.sent == sent}
    call_ids = (run._replace(purpose=f"request {n}") for n in count(1))
    return Lookup(next(one for one in call_ids if one not in used), sent)


def _released_lookup(run: CallId, keyed: RequestKey, taken: Sequence[Lookup]) -> Lookup:
    return _lookup(run, keyed.released_hash, [one.released() for one in taken if one.released])


class Capture:
    """Holds the requests of one run of an application.

    It is made on the engine's loop. Any thread may then hand it a request, with the way to send it.
    """

    def __init__(
        self,
        recorder: Recorder,
        live: LiveCalls,
        call_id: CallId,
        tap: Wiretap | None,
        *,
        afresh: bool = False,
    ) -> None:
        """A run that is made `afresh` replays nothing, and its replies replace any recordings."""
        self.live = live
        self.settings = live.provider.settings
        self.is_open = False
        self.is_queued = False
        """The application has not been given this run yet, since it has enough others."""
        self.is_untraced = False
        """A service's request was credited to it only because it ran alone."""
        self.has_unseen = False
        """The application has made requests that cannot be credited to this run."""
        self.has_replayed = False
        """The sample has had a reply that the service may no longer know of."""
        self.conversation_id: str | None = None
        self.tap = tap or Wiretap(self.settings.volatile)
        self._afresh = afresh
        self._old_values: dict[str, str] = {}
        self.answer_tools: set[str] = set()
        self.before_request: Callable[[], None] = lambda: None
        self._recorder = recorder
        self._call_id = call_id
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._exchanges: list[_Exchange] = []
        self._refusal: NoMeasurement | None = None
        self._failures: dict[str, NoMeasurement] = {}
        """These requests, by their keys, have failed and have not been answered since."""

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The application's run is inside this block. An error that is fatal there stops all."""
        self.is_open = True
        try:
            yield
        finally:
            with self._lock:
                self.is_open = False
            self.live.throttle.control.stop_if_fatal(self.error)

    @property
    def error(self) -> NoMeasurement | None:
        """This makes the run no measurement, even if the application went on without an answer."""
        return self._refusal or next(iter(self._failures.values()), None)

    @property
    def is_waiting(self) -> bool:
        """It, or one of its requests, is held back by the run's limits."""
        permits = [one.permit for one in self._exchanges[:] if one.permit]
        return self.is_queued or not all(permit.granted.done() for permit in permits)

    async def answer(
        self,
        request: ModelRequest,
        carrier: Carrier,
        send: Callable[[Rewritten], Awaitable[Received]],
    ) -> Any:
        """Replays a request, or sends and records it. Raises Refused if it must not be sent.

        It returns the recorded `HttpResponse`, or else the client's own live response.
        """
        exchange = self._begin(request, carrier)
        if exchange.recording is None:
            with self._sending(exchange):
                start = await asyncio.wrap_future(self._ask_permit(exchange))
                received = await send(None if exchange.request is request else exchange.request)
                self._receive(exchange, start, received)
            return received.original
        return exchange.recording.response

    def answer_blocking(
        self, request: ModelRequest, carrier: Carrier, send: Callable[[Rewritten], Received]
    ) -> Any:
        """Does the same for a client that is not async."""
        exchange = self._begin(request, carrier)
        if exchange.recording is None:
            with self._sending(exchange):
                if _running_loop() is self._loop:  # A permit would need the loop that this blocks.
                    start = self.live.throttle.start_blocking()
                else:
                    start = self._ask_permit(exchange).result()
                received = send(None if exchange.request is request else exchange.request)
                self._receive(exchange, start, received)
            return received.original
        return exchange.recording.response

    def _ask_permit(self, exchange: _Exchange) -> Future[Start]:
        exchange.permit = Permit(self.live.throttle, self._loop, self.settings.timeout)
        return exchange.permit.granted

    def _begin(self, request: ModelRequest, carrier: Carrier) -> _Exchange:
        """Takes a request, and finds its recording."""
        note_request()
        self.before_request()
        for key in request.keys:
            if not key.startswith(STAND_IN):
                hide_key(key)
        notice_credentials(request.body, self._call_id.of_case)
        if request.model not in request.keys:
            reveal(request.model)  # It may come from a variable called MODEL_KEY.
        try:
            with self._lock:
                request = self.tap.see(request)
        except NoMeasurement as error:
            self._refuse(error)
        keyed = RequestKey(request, self.settings, self.conversation_id)
        with self._lock:
            taken = [one.lookup for one in self._exchanges]
            released = cache(partial(_released_lookup, self._call_id, keyed, taken))
            lookup = replace(_lookup(self._call_id, keyed.hash, taken), released=released)
            exchange = _Exchange(request, keyed, lookup, carrier)
            self._exchanges.append(exchange)
        try:
            read_again = partial(self._read_again, exchange)
            recorder = self._recorder.unable_to_ask() if _unset_key(request) else self._recorder
            exchange.recording = None if self._afresh else recorder.replay(lookup, read_again)
            exchange.replayed = exchange.recording is not None
            if exchange.recording is None:
                self._check_may_be_live(exchange)
            elif exchange.recording.reply != EMBEDDINGS_REPLY:
                self.has_replayed = True
                with self._lock:
                    self.tap.heard(exchange.recording)
        except NoMeasurement as error:
            self._withdraw(exchange)
            self._refuse(error)
        return exchange

    def as_recorded(self, answer: str) -> str:
        """Returns an answer with the volatile values that the replayed replies once had."""
        return replaced([answer], self._old_values)[0] if self._old_values else answer

    def _read(self, request: ModelRequest, body: bytes) -> Reply:
        """Reads a response, live or recorded. Raises NoMeasurement unless it is a whole answer."""
        endings = Endings(request.body, self.settings.normal_finish_reasons)
        try:
            parts = [] if request.api.is_opaque else parts_of(body)
            return with_written_calls(request.api.read(parts, endings), request.body)
        except (LookupError, TypeError, AttributeError, ValueError):
            if is_a_refusal_as_an_error(body):
                return ServiceReply("", finish="refusal")
            end = redact(body.decode(errors="replace"))[-300:]
            message = f"{request.host} sent the application no whole answer: {excerpt(end)}"
            raise NoMeasurement(message, retryable=True) from None

    def _read_again(self, exchange: _Exchange, old: Recording) -> Recording | None:
        """Reads a recorded response, which another release or other settings may have let by."""
        if old.response and old.volatile:
            new_values = renewals(old.volatile, exchange.keyed.volatile)
            self._old_values |= {new: value for value, new in new_values.items()}
            response = old.response.model_copy(
                update={"body": renewed(old.response.body, new_values)}
            )
            old = old.model_copy(update={"response": response})
        try:
            reply = self._read(exchange.request, old.response.content if old.response else b"")
        except NoMeasurement as fault:
            exchange.recorded_fault = fault
            return None
        new = recording_of(reply, old.case_id, old.model, old.duration)
        # A baseline keeps no request. A judge is shown it, and must find its own recording.
        keyed = exchange.keyed
        is_present = old.request or self._recorder.has(replace(exchange.lookup, released=None))
        new.request = old.request or (keyed.content if is_present else keyed.released_content)
        kept = ("id", "reasoning", "redacted", "response")
        return new.model_copy(update={name: getattr(old, name) for name in kept})

    def _check_may_be_live(self, exchange: _Exchange) -> None:
        if self._refusal:
            raise self._refusal
        self._recorder.check_may_be_live(
            lambda: self._not_recorded(exchange, "Record it with --genesis-mode auto.")
        )
        if variable := _unset_key(exchange.request):
            remedy = f"To record it, set {variable} before the run starts."
            raise self._not_recorded(exchange, remedy, stops_run=True)
        if self.has_replayed and exchange.request.builds_on_the_service:
            raise MustStartOver

    def _not_recorded(
        self, exchange: _Exchange, remedy: str, *, stops_run: bool = False
    ) -> NoMeasurement:
        folder = shown(self._recorder.folder)
        text = f"A request of sample {self._call_id.sample} has no recording in {folder}."
        used = [one.recording.request for one in self._exchanges[:] if one.recording]
        recorded = [one.request for one in self._recorder.of_case(self._call_id.case_id)]
        unused = [request for request in recorded if request and request not in used]
        if exchange.recorded_fault:
            text += f" The one that it had is no answer. {exchange.recorded_fault}"
        elif unused:
            text += f" {exchange.keyed.against_the_nearest(unused)}"
        return NoMeasurement(f"{text}\n{remedy}", stops_run=stops_run)

    def _refuse(self, error: NoMeasurement) -> NoReturn:
        """Notes why a request may not be sent, and ends the application's run."""
        self._refusal = self._refusal or error
        raise Refused(str(error)) from None

    def _withdraw(self, exchange: _Exchange) -> None:
        with self._lock, suppress(ValueError):
            self._exchanges.remove(exchange)

    @contextmanager
    def _sending(self, exchange: _Exchange) -> Iterator[None]:
        """A live request is made inside this block, which notes how it ends."""
        try:
            yield
        except NoMeasurement as error:
            self._refuse(error)
        except asyncio.CancelledError:
            self._on_loop(self.live.note_unanswered)
            raise
        except Exception as error:
            self._on_loop(self.live.note_unanswered)
            cause = excerpt(error) or type(error).__name__
            message = f"The application's request to {exchange.request.host} failed: {cause}"
            self._failures[exchange.key] = NoMeasurement(message, retryable=True)
            raise
        finally:
            if exchange.permit:
                exchange.permit.give_back()
            if exchange.recording is None:
                self._withdraw(exchange)

    def _receive(self, exchange: _Exchange, start: Start, received: Received) -> None:
        """Records a sound response. Any other is a failure, unless the application tries again."""
        if not received.is_from_the_network:
            _refuse_mocks()
        if len(received.body) > MAX_STREAM_BYTES:
            raise oversized_reply()
        request = exchange.request
        if not (200 <= received.status < 300 or is_a_refusal_as_an_error(received.body)):
            self._failures[exchange.key] = self._status_fault(request, start, received)
            return
        try:
            reply = self._read(request, received.body)
        except NoMeasurement as fault:
            if isinstance(fault, UnfinishedReply | DiscardedReply):
                usage = usage_of(fault.reply, self._call_id.case_id, request.model)
                self._pay_for(exchange, fault.reply, usage)
            else:
                self._on_loop(self.live.note_unanswered)
            self._failures[exchange.key] = fault
            return

        elapsed_ms = (monotonic() - start.at) * 1000
        recording = recording_of(reply, self._call_id.case_id, request.model, elapsed_ms)
        recording.reasoning = None  # The whole response is kept.
        recording.request = exchange.keyed.content
        self._pay_for(exchange, reply, recording)
        recording.response = _to_record(received)
        recording.volatile = repeated_in(recording.response.body, exchange.keyed.volatile)
        self._keep(exchange, recording)

    def _status_fault(
        self, request: ModelRequest, start: Start, received: Received
    ) -> NoMeasurement:
        status = received.status
        text = received.body.decode(errors="replace")
        wait = retry_after(received.headers)
        # OpenRouter answers 402 with a time to wait while calls in flight hold the credit.
        is_rate_limit = status == 429 or (status == 402 and wait is not None)
        if is_rate_limit:
            self._on_loop(self.live.throttle.pace.note_refusal, start, wait or 0)
        return NoMeasurement(
            f"{request.host} answered the application with {status}: {excerpt(text)}",
            retryable=is_rate_limit or may_pass_later(status, received.headers),
            stops_run=status in _STATUSES_OF_EVERY_CALL and not is_rate_limit,
        )

    def _keep(self, exchange: _Exchange, recording: Recording) -> None:
        self._failures.pop(exchange.key, None)
        with self._lock:
            # A thread that outlives the run may have made the request for another case.
            if self.is_open:
                replaces = self._afresh or exchange.recorded_fault is not None
                self._recorder.keep(exchange.lookup, recording, replaces=replaces)
            exchange.recording = recording
            self.tap.heard(recording)

    def _on_loop(self, note: Callable[..., object], *arguments: Any) -> None:
        if _running_loop() is self._loop:  # The next request may come before the loop runs again.
            note(*arguments)
        else:
            self._loop.call_soon_threadsafe(note, *arguments)

    def _pay_for(self, exchange: _Exchange, reply: Reply, recording: Recording) -> None:
        cost = self._cost(exchange, recording, reply)
        self._on_loop(self.live.note_paid, cost, recording.total_tokens)

    def _cost(
        self, exchange: _Exchange, recording: Recording, billed: Reply | None = None
    ) -> float | None:
        settings = self.settings
        is_priced = settings.name in (None, recording.model) or settings.records_calls
        return cost_at(
            recording, settings.price if is_priced else None, exchange.request.url, billed=billed
        )

    def disown_lasting_carriers(self) -> None:
        """Drops the requests of threads and tasks that outlive the run: they may serve others."""
        for exchange in self._exchanges[:]:
            carrier = exchange.carrier
            if isinstance(carrier, threading.Thread):
                carrier.join(_SECONDS_FOR_A_THREAD_TO_END)
                lasts = carrier.is_alive()
            else:
                lasts = carrier is not None and not carrier.done()
            if lasts:
                self.has_unseen = True
                self._withdraw(exchange)
                if exchange.recording and not exchange.replayed:
                    self._recorder.forget(exchange.lookup, exchange.recording)

    def note_crash(self, call_id: str | None, name: str | None) -> None:
        """Marks the latest call of this id. Where an id is missing, the tool's name must do."""
        for exchange in reversed(self._exchanges[:]):
            calls = exchange.recording.tool_calls if exchange.recording else None
            positions = [
                position
                for position, call in enumerate(calls or [])
                if (call.id == call_id if call.id and call_id else call.name == name)
            ]
            if positions:
                exchange.crashes.update(positions)
                return

    def answered(self) -> list[Answered]:
        """Returns the requests that have been answered so far, in the order of their starts."""
        exchanges = [one for one in self._exchanges[:] if one.recording]
        found = []
        for position, exchange in enumerate(exchanges):
            recording = exchange.recording
            assert recording is not None
            results = _results_of(recording.tool_calls or [], exchanges[position + 1 :])
            for crashed in exchange.crashes:
                results[crashed] = CrashReport(results[crashed] or "")
            cost = self._cost(exchange, recording)
            tools = frozenset(self.answer_tools)
            found.append(Answered(recording, cost, exchange.replayed, results, answer_tools=tools))
        if found:
            found[0].earlier_results = len(_results_in(exchanges[0].request))
        return found


def _to_record(received: Received) -> HttpResponse:
    """Returns a response without keys. Raises NoMeasurement if one cannot be cut out of it."""
    body = received.body
    text = body.decode(errors="replace")
    is_binary = "\0" in text or text.encode() != body
    if is_binary:
        with suppress(LookupError, ValueError):  # Bedrock's events have base64 inside.
            text += dump(parts_of(body))
        if holds_secret(text):
            raise NoMeasurement("A model's binary response holds a key, so it is not recorded.")
    headers = {name.lower(): redact(value) for name, value in received.headers.items()}
    return HttpResponse(
        content_type=headers.get("content-type", "application/json"),
        body=b64encode(body).decode() if is_binary else without_keys(text),
        is_base64=is_binary,
        status=received.status,
        headers={
            name: value
            for name, value in headers.items()
            if value.isascii() and not _UNRECORDED_HEADER.search(name)
        },
    )


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _results_in(request: ModelRequest) -> list[tuple[str, Any]]:
    try:
        return list(request.api.tool_results(request.body))
    except (LookupError, TypeError, AttributeError):
        return []


def _results_of(calls: Sequence[RecordedCall], later: Sequence[_Exchange]) -> list[str | None]:
    """Finds the results of a reply's tool calls, in the first later request that has them."""
    if not calls:
        return []
    for exchange in later:
        sent = _results_in(exchange.request)
        # A chat grows at its end, so where ids repeat or are missing, the last ones are these.
        results: list[str | None] = []
        for call in reversed(calls):
            places = [n for n, (name, _) in enumerate(sent) if name in (call.id, call.name)]
            results.insert(0, as_text(sent.pop(places[-1])[1]) if places else None)
        if any(result is not None for result in results):
            return results
    return [None for _ in calls]


def _refuse_mocks() -> None:
    """Raises NoMeasurement if respx or vcrpy may have made up a response."""
    respx: Any = sys.modules.get("respx.mocks")
    vcr: Any = sys.modules.get("vcr")
    if respx and any(mocker.routers for mocker in respx.Mocker.registry.values()):
        library = "respx"
    elif vcr and _is_cassette_in_use():
        library = "vcrpy"
    else:
        return
    raise NoMeasurement(
        f"{library} answered the application's request to its model, so no model was measured. "
        "Let that host pass through; or, if the mock is another test's, set run.ahead = false."
    )


def _is_cassette_in_use() -> bool:
    import http.client

    return getattr(http.client.HTTPConnection, "cassette", None) is not None
