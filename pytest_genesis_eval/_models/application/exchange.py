"""One request of an application and its response, whether that is replayed or live."""

import asyncio
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._util.errors import NoMeasurement
from ..._util.secrets import redact
from ..call import MAX_REPLY_BYTES, CallId, oversized_reply
from ..recording import HttpResponse, Recording
from ..replies import recording_of
from ..wire.responses import excerpt, may_pass_later, retry_after
from .apis import Json, parts_of
from .ownership import Carrier
from .requests import ModelRequest
from .turns import Turn

if TYPE_CHECKING:
    from .capture import Capture

_STATUSES_OF_EVERY_CALL = (401, 402)
_LONGEST_PAUSE_SECONDS = 120
_MOST_RESPONSE_BYTES = 10 * MAX_REPLY_BYTES


class Refused(BaseException):
    """Ends the application's run. It is no `Exception`, so that no SDK waits and tries again."""


class Received(NamedTuple):
    """A live request got this response."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    is_from_the_network: bool


@dataclass(eq=False)
class Exchange:
    """Holds one request, and its recording once it has one."""

    capture: "Capture"
    request: ModelRequest
    content: Json
    """This is the part of the request that is in its key."""
    key: str
    call_id: CallId
    carrier: Carrier
    recording: Recording | None = None
    replayed: bool = False
    is_waiting: bool = False
    _turn: Turn | None = None
    _started: float = 0

    @property
    def response(self) -> HttpResponse | None:
        """The application gets this. Where a live request failed, it gets the real response."""
        return self.recording.response if self.recording else None

    @contextmanager
    def live(self) -> Iterator[None]:
        """The live request is made inside this block, which notes how it ends."""
        try:
            yield
        except NoMeasurement as error:
            self.capture.refuse(error)
        except Exception as error:
            cause = excerpt(error) or type(error).__name__
            message = f"The application's request to {self.request.host} failed: {cause}"
            self.capture.note_failure(self, NoMeasurement(message, retryable=True))
            raise
        finally:
            self.is_waiting = False
            if self._turn:
                self._turn.end()
            if self.recording is None:
                self.capture.withdraw(self)

    def wait_for_turn(self) -> None:
        """Blocks until the run's limits let the request go."""
        turns = self.capture.turns
        if turns.would_block_the_loop:
            turns.take_at_once()
        else:
            self._queue().has_come.result()
        self._start()

    async def await_turn(self) -> None:
        """Waits for the same without blocking."""
        await asyncio.wrap_future(self._queue().has_come)
        self._start()

    def _queue(self) -> Turn:
        self.is_waiting = True
        self._turn = self.capture.turns.ask()
        return self._turn

    def _start(self) -> None:
        self.is_waiting = False
        self._started = time.monotonic()

    def receive(self, received: Received) -> None:
        """Records a sound response, and notes any other as a failure."""
        if not received.is_from_the_network:
            _refuse_mocks()
        if len(received.body) > _MOST_RESPONSE_BYTES:
            raise oversized_reply()
        text = received.body.decode(errors="replace")
        if not 200 <= received.status < 300:
            self.capture.note_failure(self, self._refusal(received, text))
            return
        try:
            reply = self.request.api.read(parts_of(text))
        except (LookupError, TypeError, AttributeError, ValueError):
            message = (
                f"{self.request.host} sent the application no whole answer: {excerpt(text[-300:])}"
            )
            self.capture.note_failure(self, NoMeasurement(message, retryable=True))
            return

        elapsed_ms = (time.monotonic() - self._started) * 1000
        recording = recording_of(reply, self.call_id.case_id, self.request.model, elapsed_ms)
        recording.reasoning = None  # The whole response is kept.
        recording.request = self.content
        content_type = received.headers.get("content-type", "application/json")
        recording.response = HttpResponse(content_type=content_type, body=redact(text))
        self.capture.keep(self, recording)

    def _refusal(self, received: Received, text: str) -> NoMeasurement:
        status = received.status
        wait = retry_after(received.headers)
        # OpenRouter answers 402 with a time to wait while calls in flight hold the credit.
        is_rate_limit = status == 429 or (status == 402 and wait is not None)
        if is_rate_limit:
            pause = min(wait or 0, _LONGEST_PAUSE_SECONDS)
            self.capture.turns.note_rate_limit(self._turn, pause)
        return NoMeasurement(
            f"{self.request.host} answered the application with {status}: {excerpt(text)}",
            retryable=is_rate_limit or may_pass_later(status),
            stops_run=status in _STATUSES_OF_EVERY_CALL and not is_rate_limit,
        )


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
