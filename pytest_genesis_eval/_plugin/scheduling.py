"""Deals out cases through xdist's scheduler, which xdist does not document.

Like `internals.py`, it must work from xdist 3.6.1 on. A run without workers never imports it.
"""

from typing import Protocol

import pytest
from xdist.scheduler import LoadScheduling

from .internals import WorkerNode


class Dealer(Protocol):
    """Decides for the scheduler which worker runs which case."""

    def has_suites(self) -> bool:
        """Says whether the workers have collected any suite."""

    def deal(self, worker_count: int) -> dict[int, int]:
        """Returns, for the index of each item that is a case, the position of its worker."""

    def announce(self, node: WorkerNode, indices: list[int]) -> None:
        """Tells a worker which cases it is about to be sent."""


def is_default_scheduler(scheduler: object) -> bool:
    """Says whether this is the scheduler of `--dist load`, and not another plugin's subclass."""
    return type(scheduler) is LoadScheduling


def _worker_order(node: WorkerNode) -> tuple[int, str]:
    """Sorts `gw2` before `gw10`."""
    return len(node.gateway.id), node.gateway.id


class CaseScheduling(LoadScheduling):  # type: ignore[misc]
    """Gives each worker its cases up front, to run them ahead; other tests stay load-balanced."""

    collection: list[str] | None
    maxschedchunk: int | None

    def __init__(self, config: pytest.Config, log: object, dealer: Dealer) -> None:
        super().__init__(config, log)
        self._dealer = dealer
        self._worker_of_case: dict[int, int] = {}
        self._requeued = False

    def schedule(self) -> None:
        """Deals out the cases once every worker has collected. Later calls are xdist's own."""
        has_started = self.collection is not None
        if has_started or not self._dealer.has_suites():
            super().schedule()
            return

        # These steps are those with which xdist's own first call begins.
        if not self._check_nodes_have_same_collection():
            return
        self.collection = next(iter(self.node2collection.values()))
        if self.maxschedchunk is None:
            self.maxschedchunk = len(self.collection)

        nodes = sorted(self.nodes, key=_worker_order)
        self._worker_of_case = self._dealer.deal(len(nodes))
        self.pending[:] = range(len(self.collection))
        cases = self._take_pending_cases()
        for position, node in enumerate(nodes):
            own = [index for index in cases if self._worker_of_case[index] == position]
            self._give(node, own)
        for node in nodes:
            self.check_schedule(node)

    def _take_pending_cases(self) -> list[int]:
        """Removes the cases from the items that no worker has, and returns them."""
        cases = [index for index in self.pending if index in self._worker_of_case]
        self.pending[:] = [index for index in self.pending if index not in self._worker_of_case]
        return cases

    def _give(self, node: WorkerNode, indices: list[int]) -> None:
        if indices:
            self._dealer.announce(node, indices)
            self.node2pending[node].extend(indices)
            node.send_runtest_some(indices)

    def remove_node(self, node: WorkerNode) -> str | None:
        """Lets xdist requeue the items of a worker that is gone, and notes that it has."""
        self._requeued = True
        crashed_item: str | None = super().remove_node(node)
        return crashed_item

    def check_schedule(self, node: WorkerNode, duration: float = 0) -> None:
        """Gives a worker more items, or tells it that there are no more."""
        has_cases = bool(self._worker_of_case)
        if has_cases and node not in self.node2collection:
            return  # a replacement that is still collecting
        if self._requeued and not node.shutting_down:
            # A lost worker's cases move together, so that they still run ahead.
            self._requeued = False
            self._give(node, self._take_pending_cases())
        super().check_schedule(node, duration)
        if has_cases and not self.pending and not node.shutting_down:
            node.shutdown()  # a worker starts its last item only on hearing this
