"""Takes signals off the path of a reply, and stores them in batches."""

import logging
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ..store.evolution_rows import Signal
from .engine import Evolution

_BATCH_SECONDS = 0.25
_log = logging.getLogger("pytest_genesis_eval")


def _logging_failure(work: Any) -> None:
    try:
        work()
    except Exception:  # nobody waits for this, and a request must not fail for it
        _log.exception("Evolution could not learn from a request")


class Learner:
    def __init__(self, evolution: Evolution) -> None:
        self._evolution = evolution
        self._waiting: list[tuple[Iterable[Signal], list[str]]] = []
        self._adding, self._storing = threading.Lock(), threading.Lock()
        self._trials = ThreadPoolExecutor(1, "genesis-gate")

    def observe(self, signals: Iterable[Signal], withdrawn: Iterable[Signal] = ()) -> None:
        """`signals` may be a generator, which then runs later and elsewhere."""
        with self._adding:
            if not self._waiting:
                threading.Timer(_BATCH_SECONDS, _logging_failure, [self.flush]).start()
            self._waiting.append((signals, [signal.id for signal in withdrawn]))

    def flush(self) -> None:
        with self._storing:
            with self._adding:
                batch, self._waiting = self._waiting, []
            kept: dict[str, Signal] = {}
            for signals, withdrawn in batch:
                for id in withdrawn:
                    kept.pop(id, None)
                kept |= {signal.id: signal for signal in signals}
            withdrawn = [id for _, ids in batch for id in ids]
            for proposal in self._evolution.take(list(kept.values()), withdrawn) if batch else ():
                work = partial(self._evolution.apply_if_safe, proposal)
                if proposal.proposal_type == "fast_path_rule":
                    work()
                else:
                    self._trials.submit(_logging_failure, work)

    def close(self) -> None:
        self.flush()
        self._trials.submit(bool).result()  # after any gate that is still running
