"""Before each look of the suite test, passes every worker's samples on to all the others.

The controller of every xdist run imports this, so it stays light.
"""

import threading

from . import internals
from .messages import ShowingsMessage


class Relay:
    """Answers the waiting workers once each worker has either shown its samples or ended."""

    def __init__(self, links: internals.WorkerLinks) -> None:
        self._links = links
        self._lock = threading.Lock()  # Each worker's messages arrive on a thread of their own.
        self._at_work: set[internals.WorkerNode] = set()
        self._showings: dict[internals.WorkerNode, str] = {}
        self._has_lost_a_worker = False

    def add(self, node: internals.WorkerNode) -> None:
        """Notes a worker that is about to start."""
        with self._lock:
            self._at_work.add(node)

    def show(self, node: internals.WorkerNode, showing_json: str) -> None:
        """Takes a worker's samples. It waits from now on."""
        with self._lock:
            self._showings[node] = showing_json
            self._answer_if_due()

    def remove(self, node: internals.WorkerNode, *, is_lost: bool = False) -> None:
        """Notes that a worker has ended. If it `is_lost`, so are its samples, and the looks end."""
        with self._lock:
            self._at_work.discard(node)
            if is_lost:
                self._has_lost_a_worker = True
            self._answer_if_due()

    def _answer_if_due(self) -> None:
        showings = None
        if not self._has_lost_a_worker:
            if not self._at_work.issubset(self._showings):
                return
            showings = list(self._showings.values())
        for node in self._showings:
            self._links.send(node, ShowingsMessage(kind="showings", showings_json=showings))
        self._showings.clear()
