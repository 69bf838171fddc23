"""Before each look of the suite test, passes every worker's samples on to all the others.

The controller of every xdist run imports this, so it stays light.
"""

import threading

from . import internals
from .messages import ShowingsMessage

# A worker that has not begun by then may be waiting for a lock that a waiting worker holds.
_SECONDS_TO_BEGIN = 15


class Relay:
    """Answers the waiting workers once each worker with cases has shown its samples or is done."""

    def __init__(self, links: internals.WorkerLinks) -> None:
        self._links = links
        self._lock = threading.Lock()  # Each worker's messages arrive on a thread of their own.
        self._yet_to_begin: set[internals.WorkerNode] = set()
        self._at_work: set[internals.WorkerNode] = set()
        self._showings: dict[internals.WorkerNode, str] = {}
        self._lacks_a_worker = False

    def expect(self, node: internals.WorkerNode) -> None:
        """Notes a worker that is dealt some cases."""
        with self._lock:
            self._yet_to_begin.add(node)

    def begin(self, node: internals.WorkerNode) -> None:
        """Notes that a worker has begun to run cases."""
        with self._lock:
            self._yet_to_begin.discard(node)
            self._at_work.add(node)

    def show(self, node: internals.WorkerNode, showing_json: str) -> None:
        """Takes a worker's samples. It waits from now on."""
        with self._lock:
            self._showings[node] = showing_json
            self._answer_if_due()
            if self._yet_to_begin:
                timer = threading.Timer(_SECONDS_TO_BEGIN, self._give_up_on_latecomers)
                timer.daemon = True
                timer.start()

    def remove(self, node: internals.WorkerNode, *, is_lost: bool = False) -> None:
        """Notes that a worker is done. If it `is_lost` before that, so are its samples."""
        with self._lock:
            if is_lost and (node in self._at_work or node in self._yet_to_begin):
                self._lacks_a_worker = True
            self._yet_to_begin.discard(node)
            self._at_work.discard(node)
            self._answer_if_due()

    def _give_up_on_latecomers(self) -> None:
        with self._lock:
            if self._yet_to_begin:
                self._lacks_a_worker = True
                self._answer_if_due()

    def _answer_if_due(self) -> None:
        showings = None
        if not self._lacks_a_worker:
            if self._yet_to_begin or not self._at_work.issubset(self._showings):
                return
            showings = list(self._showings.values())
        for node in self._showings:
            self._links.send(node, ShowingsMessage(kind="showings", showings_json=showings))
        self._showings.clear()
