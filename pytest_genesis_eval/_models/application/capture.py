"""Answers the requests that an application makes in one run, and says what they came to."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, islice
from typing import NoReturn

from ..._util.errors import NoMeasurement
from ..._util.files import shown
from ..._util.jsondata import as_text, digest, dump
from ..._util.secrets import STAND_IN, hide, learn_environment
from ..call import CallId
from ..limits import Allowance, CallControl
from ..prices import cost_at
from ..recorder import NOT_CALLED, Recordings
from ..recording import Answered, RecordedCall, Recording
from ..settings import ModelSettings
from ..stand_in_keys import stand_in_keys
from .exchange import Exchange, Refused
from .hooks import hooks_installed
from .ownership import Carrier
from .requests import ModelRequest, differences
from .turns import Turns

_DIFFERENCES_SHOWN = 3
_SECONDS_FOR_A_THREAD_TO_END = 0.05


class Recorder:
    """Holds what the captures of one suite share. It must be made on the engine's loop."""

    def __init__(
        self,
        settings: ModelSettings,
        recordings: Recordings,
        control: CallControl,
        allowance: Allowance,
    ) -> None:
        self.settings = settings
        self.recordings = recordings
        self.turns = Turns(control, allowance)
        self.volatile = settings.volatile_patterns


class Capture:
    """Holds the requests of one run of an application. Any of its threads may call this."""

    def __init__(self, recorder: Recorder, call_id: CallId) -> None:
        self.is_open = False
        self.turns = recorder.turns
        self._recorder = recorder
        self._call_id = call_id
        self._lock = threading.Lock()
        self._exchanges: list[Exchange] = []
        self._refusal: NoMeasurement | None = None
        self._failures: dict[str, NoMeasurement] = {}
        """These requests, by their keys, have failed and have not been answered since."""
        self.has_unseen = False
        """The application has made requests that cannot be credited to this run."""

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Inside this block, the requests of code that belongs to this capture are caught."""
        learn_environment()
        with hooks_installed(), stand_in_keys(self._recorder.settings.key_variables):
            self.is_open = True
            try:
                yield
            finally:
                with self._lock:
                    self.is_open = False

    @property
    def error(self) -> NoMeasurement | None:
        """This makes the run no measurement, even if the application went on without an answer."""
        return self._refusal or next(iter(self._failures.values()), None)

    @property
    def is_waiting(self) -> bool:
        """One of its requests is held back by the run's limits."""
        return any(exchange.is_waiting for exchange in self._exchanges[:])

    def begin(self, request: ModelRequest, carrier: Carrier) -> Exchange:
        """Takes a request, and finds its recording. Raises Refused if it must not be sent."""
        recorder = self._recorder
        for key in request.keys:
            if not key.startswith(STAND_IN):
                hide(key)
        content = request.content(
            getattr(recorder.settings, "recording_id", None), recorder.volatile
        )
        key = digest(dump(content), 32)  # As text, since the order of keys can change an answer.
        with self._lock:
            # Equal requests get replies of their own, and one that is tried again keeps its number.
            taken = {one.call_id for one in self._exchanges if one.key == key}
            call_ids = (replace(self._call_id, purpose=f"request {n}") for n in count(1))
            call_id = next(one for one in call_ids if one not in taken)
            exchange = Exchange(self, request, content, key, call_id, carrier)
            self._exchanges.append(exchange)
        try:
            exchange.recording = recorder.recordings.replay(call_id, {"request": key})
            exchange.replayed = exchange.recording is not None
            if not exchange.replayed:
                self._check_may_be_live(exchange)
        except NoMeasurement as error:
            self.withdraw(exchange)
            self.refuse(error)
        return exchange

    def _check_may_be_live(self, exchange: Exchange) -> None:
        policy = self._recorder.recordings.policy
        if self._refusal:
            raise self._refusal
        if policy.survey:
            policy.survey.live += 1
            raise NoMeasurement(NOT_CALLED)
        if policy.mode == "replay":
            raise NoMeasurement(f"{self._miss_text(exchange)}\nRecord it with --genesis-mode auto.")
        stand_ins = [key for key in exchange.request.keys if key.startswith(STAND_IN)]
        if stand_ins and not exchange.request.is_local:
            variable = stand_ins[0].removeprefix(STAND_IN)
            remedy = f"To record it, set {variable} before the run starts."
            raise NoMeasurement(f"{self._miss_text(exchange)}\n{remedy}", stops_run=True)

    def _miss_text(self, exchange: Exchange) -> str:
        from rapidfuzz import fuzz

        recordings = self._recorder.recordings
        call_id = exchange.call_id
        text = (
            f"A request of sample {call_id.sample} has no recording in {shown(recordings.folder)}."
        )
        used = [one.content for one in self._exchanges[:] if one.recording]
        known = [one.request for one in recordings.of_case(call_id) if one.request]
        candidates = [request for request in known if request not in used]
        if not candidates:
            return text
        wanted = dump(exchange.content)
        nearest = max(candidates, key=lambda request: fuzz.ratio(dump(request), wanted))
        found = list(islice(differences(nearest, exchange.content), _DIFFERENCES_SHOWN))
        if not found:
            return f"{text} Only another sample of the case has recorded it."
        advice = "If such a part varies from run to run, add a pattern for it to model.volatile."
        lines = [
            f"{text} Against the nearest recorded one:",
            *(f"  {one}" for one in found),
            advice,
        ]
        return "\n".join(lines)

    def refuse(self, error: NoMeasurement) -> NoReturn:
        """Notes why a request may not be sent, and ends the application's run."""
        self._refusal = self._refusal or error
        raise Refused(str(error)) from None

    def withdraw(self, exchange: Exchange) -> None:
        """Forgets a request that got no answer."""
        with self._lock, suppress(ValueError):
            self._exchanges.remove(exchange)

    def note_failure(self, exchange: Exchange, error: NoMeasurement) -> None:
        """Notes a live request that failed. The application may yet try it again."""
        self._failures[exchange.key] = error

    def keep(self, exchange: Exchange, recording: Recording) -> None:
        """Records a live request's answer."""
        self._failures.pop(exchange.key, None)
        self.turns.note_answer(self._cost(exchange, recording))
        with self._lock:
            # A thread that outlives the run may have made the request for another case.
            if self.is_open:
                sent = {"request": exchange.key}
                self._recorder.recordings.keep(exchange.call_id, sent, recording)
            exchange.recording = recording

    def _cost(self, exchange: Exchange, recording: Recording) -> float | None:
        settings = self._recorder.settings
        is_priced = settings.name in (None, recording.model) or settings.records_calls
        return cost_at(recording, settings.price if is_priced else None, exchange.request.url)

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
                self.withdraw(exchange)
                if exchange.recording and not exchange.replayed:
                    sent = {"request": exchange.key}
                    self._recorder.recordings.forget(exchange.call_id, sent, exchange.recording)

    def answered(self) -> list[Answered]:
        """Returns the requests that have been answered so far, in the order of their starts."""
        exchanges = [one for one in self._exchanges[:] if one.recording]
        found = []
        for position, exchange in enumerate(exchanges):
            recording = exchange.recording
            assert recording is not None
            results = _results_of(recording.tool_calls or [], exchanges[position + 1 :])
            found.append(
                Answered(recording, self._cost(exchange, recording), exchange.replayed, results)
            )
        return found


def _results_of(calls: Sequence[RecordedCall], later: Sequence[Exchange]) -> list[str | None]:
    """Finds the results of a reply's tool calls, in the first later request that has them."""
    if not calls:
        return []
    for exchange in later:
        try:
            sent = list(exchange.request.api.tool_results(exchange.request.body))
        except (LookupError, TypeError, AttributeError):
            continue
        # A chat grows at its end, so where ids repeat or are missing, the last ones are these.
        results: list[str | None] = []
        for call in reversed(calls):
            places = [n for n, (name, _) in enumerate(sent) if name in (call.id, call.name)]
            results.insert(0, as_text(sent.pop(places[-1])[1]) if places else None)
        if any(result is not None for result in results):
            return results
    return [None for _ in calls]
