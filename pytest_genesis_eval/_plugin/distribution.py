"""The xdist controller's link to its workers, and who runs which case.

The controller collects nothing, so workers tell it over a channel which items are cases. The
same channel carries shares and the order to stop, which therefore reach remote workers too.
"""

import threading
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from .controller import Controller

CHANNEL = "genesis_channel"
DIST_MODE = "genesis_dist"
PROGRESS_SECONDS = 10


def show_progress(config: pytest.Config, line: str) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal and config.get_verbosity() > -2:
        terminal.write(f"\ngenesis: {line} ", flush=True, light=True)


class Distributor:
    def __init__(self, config: pytest.Config) -> None:
        self.groups: list[dict[str, Any]] = []
        """For each suite: the indices of its items, and the most workers that may have them."""
        self._config = config
        self._channels: dict[Any, Any] = {}
        self._plan: str | None = None
        self._live_calls: list[list[int]] = []
        self._controller: Controller | None = None
        self._starting = threading.Lock()
        self._shown_at = 0.0

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        if not config.pluginmanager.has_plugin("genesis-distributor"):
            config.pluginmanager.register(cls(config), "genesis-distributor")
        found = config.pluginmanager.get_plugin("genesis-distributor")
        assert isinstance(found, cls)
        return found

    def connect(self, node: Any) -> None:
        self._channels[node] = node.workerinput[CHANNEL] = node.gateway.newchannel()
        node.workerinput[DIST_MODE] = self._config.option.dist
        self._channels[node].setcallback(self._receive)

    def _receive(self, message: dict[str, Any]) -> None:
        """On execnet's thread. A plan arrives before xdist's own word that collection is over."""
        if "plan" in message and self._plan is None:
            self._plan, self.groups = message["plan"], message["groups"]
        elif "liveCalls" in message:
            self._live_calls.append(message["liveCalls"])
        elif "progress" in message and time.monotonic() - self._shown_at > PROGRESS_SECONDS / 2:
            self._shown_at = time.monotonic()
            show_progress(self._config, message["progress"])

    def send(self, node: Any, message: dict[str, Any]) -> None:
        with suppress(OSError):  # the worker is gone, which xdist reports
            self._channels[node].send(message)

    def stop_workers(self, reason: str) -> None:
        for node in self._channels if self._plan else ():
            self.send(node, {"stop": reason})

    def scheduler(self, chosen: Any, log: Any) -> Any:
        return CaseScheduling(self._config, log, self) if type(chosen) is LoadScheduling else chosen

    def _start_controller(self) -> None:
        if self._plan and not self._controller:
            # On a thread, where Ctrl-C cannot leave it half done and cost us the artifact.
            ThreadPoolExecutor(1).submit(self._start_once, self._plan).result()

    def _start_once(self, text: str) -> None:
        with self._starting:
            from .plain_imports import keep_imports_plain

            keep_imports_plain(self._config)
            from .controller import Controller
            from .messages import Plan

            if not self._controller:
                plan = Plan.model_validate_json(text)
                self._controller = Controller.start(self._config, plan, self.stop_workers)

    def pytest_runtest_logstart(self) -> None:
        # Not sooner: its imports would hold up the workers' first calls.
        self._start_controller()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except BaseException:
            self.stop_workers("the run was interrupted")
            raise
        finally:
            self._start_controller()
            for counts in self._live_calls if self._controller else ():
                assert self._controller is not None
                self._controller.add_live_calls(counts)


class CaseScheduling(LoadScheduling):  # type: ignore[misc]
    """Each worker gets its cases up front, to run them ahead; other tests stay load-balanced."""

    collection: list[str] | None
    maxschedchunk: int | None

    def __init__(self, config: pytest.Config, log: Any, distributor: Distributor) -> None:
        super().__init__(config, log)
        self._distributor = distributor
        self._shares: dict[int, tuple[int, int, int]] = {}
        """For each case: its group, and which share of how many it is in."""
        self._requeued = False

    def schedule(self) -> None:
        if self.collection is not None or not self._distributor.groups:
            super().schedule()
            return
        if not self._check_nodes_have_same_collection():
            return
        self.collection = next(iter(self.node2collection.values()))
        if self.maxschedchunk is None:
            self.maxschedchunk = len(self.collection)
        nodes = sorted(self.nodes, key=lambda node: (len(node.gateway.id), node.gateway.id))
        for number, group in enumerate(self._distributor.groups):
            workers = min(len(nodes), group["workers"], len(group["indices"]))
            for turn, index in enumerate(group["indices"]):
                self._shares[index] = (number, turn % workers, workers)
        self.pending[:] = (i for i in range(len(self.collection)) if i not in self._shares)
        for place, node in enumerate(nodes):
            self._give(node, sorted(i for i, share in self._shares.items() if share[1] == place))
        for node in nodes:
            self.check_schedule(node)

    def _give(self, node: Any, indices: list[int]) -> None:
        by_share: dict[tuple[int, int, int], list[int]] = {}
        for index in indices:
            by_share.setdefault(self._shares[index], []).append(index)
        for (group, *share), own in by_share.items():
            self._distributor.send(node, {"group": group, "share": share, "indices": own})
        if indices:
            self.node2pending[node].extend(indices)
            node.send_runtest_some(indices)

    def remove_node(self, node: Any) -> str | None:
        self._requeued = True
        crashed: str | None = super().remove_node(node)
        return crashed

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if node not in self.node2collection and self._shares:
            return  # a replacement that is still collecting
        if self._requeued and not node.shutting_down:
            # A lost worker's cases move together, so that they still run ahead.
            self._requeued = False
            self._give(node, [index for index in self.pending if index in self._shares])
            self.pending[:] = (index for index in self.pending if index not in self._shares)
        super().check_schedule(node, duration)
        if self._shares and not self.pending and not node.shutting_down:
            node.shutdown()  # a worker starts its last item only on hearing this
