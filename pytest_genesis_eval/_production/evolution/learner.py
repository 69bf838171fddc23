"""Takes signals off the path of a reply, and stores them in batches."""

import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from ..store.evolution_rows import Signal
from .engine import Evolution, needs_gate

_BATCH_SECONDS = 0.25
_log = logging.getLogger("pytest_genesis_eval")


class _Observation(NamedTuple):
    """Holds what one request or review teaches, and which earlier signals it takes back."""

    signals: Iterable[Signal]
    withdrawn_ids: list[str]


class Learner:
    """Collects signals from any thread, and hands them to evolution a moment later."""

    def __init__(self, evolution: Evolution) -> None:
        self._evolution = evolution
        self._waiting: list[_Observation] = []
        # There are two locks so that a request never waits for a batch to be stored.
        self._waiting_lock = threading.Lock()
        self._storing_lock = threading.Lock()
        self._gate_runs = ThreadPoolExecutor(1, "genesis-gate")

    def observe(self, signals: Iterable[Signal], withdrawn: Iterable[Signal] = ()) -> None:
        """Queues signals to be stored, and `withdrawn` ones to be removed.

        `signals` may be a generator, which then runs later and on another thread.
        """
        with self._waiting_lock:
            if not self._waiting:
                threading.Timer(_BATCH_SECONDS, _run_and_log_failure, [self.flush]).start()
            withdrawn_ids = [signal.id for signal in withdrawn]
            self._waiting.append(_Observation(signals, withdrawn_ids))

    def flush(self) -> None:
        """Stores all that is queued now, and starts on the proposals that may apply unasked."""
        with self._storing_lock:
            with self._waiting_lock:
                batch = self._waiting
                self._waiting = []
            if not batch:
                return

            signals, withdrawn_ids = _merged(batch)
            for proposal in self._evolution.take(signals, withdrawn_ids):
                if needs_gate(proposal):  # which is too slow to hold up the next batch
                    apply = partial(self._evolution.apply_if_safe, proposal)
                    self._gate_runs.submit(_run_and_log_failure, apply)
                else:
                    self._evolution.apply_if_safe(proposal)

    def close(self) -> None:
        """Stores what is queued, and waits for any gate that is still running."""
        self.flush()
        # The pool has one thread, so this empty job ends after all the earlier ones.
        self._gate_runs.submit(lambda: None).result()


def _merged(batch: list[_Observation]) -> tuple[list[Signal], list[str]]:
    """Gives the signals that no later observation took back, and the ids of all that were."""
    standing: dict[str, Signal] = {}
    withdrawn_ids = []
    for observation in batch:
        for signal_id in observation.withdrawn_ids:
            standing.pop(signal_id, None)
            withdrawn_ids.append(signal_id)
        for signal in observation.signals:
            standing[signal.id] = signal
    return list(standing.values()), withdrawn_ids


def _run_and_log_failure(work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:  # nobody waits for this, and a request must not fail for it
        _log.exception("Evolution could not learn from a request")
