"""Starts the service of `model.start`, waits for it, and ends it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..._util.hosts import is_loopback
from ..._util.processes import Process, words_of
from ..call import Reply, TransientFault
from ..provider import Provider
from ..wire.environment import expanded
from .ownership import current_owner, owned_by
from .programs import PORT, CommandLine, as_line, end_of_log, start
from .relay import Relay
from .traces import Traces

_POLL_SECONDS = 0.02
_SECONDS_TO_END = 0.2

Post = Callable[[dict[str, str]], Awaitable[Reply]]
"""Asks the service, with these further headers."""


class Service:
    """One process of a service. It is made on the engine's loop, and starts at once."""

    def __init__(
        self, command: CommandLine, url: str, folders: tuple[Path, Path], *, is_relayed: bool
    ) -> None:
        self.port = _free_port()
        address = urlsplit(expanded(url.replace(PORT, str(self.port))))
        if not (is_loopback(address.hostname) and address.netloc.rpartition(":")[2].isdigit()):
            message = f"With model.start, model.url must be like http://127.0.0.1:{PORT}/chat."
            raise NoMeasurement(message, stops_run=True)
        self._host, self.port = address.hostname, int(address.netloc.rpartition(":")[2])
        self._command, self._folder, self._is_relayed = command, folders[0], is_relayed
        self.users: set[Provider] = set()
        self._relay, self._traces = Relay(command, folders), Traces()
        self._process: Process | None = None
        self._listening = asyncio.get_running_loop().create_future()
        with owned_by(None):
            self.running = asyncio.create_task(self._run())
            """It ends in a NoMeasurement that says why, unless we end it."""

    async def _run(self) -> None:
        if await self._listens():
            raise NoMeasurement(
                f"Something already listens on port {self.port}, and it may run other code. "
                f"End it, or write {PORT} for the port in model.url.",
                stops_run=True,
            )
        relaying = self._relay.listening(self._traces.whose)
        async with (
            relaying if self._is_relayed else nullcontext(current_environment()) as variables
        ):
            words = [word.replace(PORT, str(self.port)) for word in words_of(self._command)]
            self._process = start(words, self._folder, {**variables, "PORT": str(self.port)})
            ending = asyncio.create_task(self._process.finish())
            try:
                while not (ending.done() or await self._listens()):
                    await asyncio.sleep(_POLL_SECONDS)
                if not ending.done():
                    self._listening.set_result(None)
                raise self._fault(f"ended with exit code {await ending}")
            finally:
                self._process.end()

    async def _listens(self) -> bool:
        try:
            _, writer = await asyncio.open_connection(self._host, self.port)
        except OSError:
            return False
        writer.close()
        return True

    def _fault(self, what: str) -> NoMeasurement:
        log = end_of_log(self._process) if self._process else ""
        message = f"The service `{as_line(self._command)}` {what}.{log}"
        return NoMeasurement(message, stops_run=True)

    async def answer(self, post: Post, seconds: float) -> Reply:
        """Asks the service once it listens, which may take so many seconds."""
        capture = owner.capture if self._is_relayed and (owner := current_owner()) else None
        if capture:
            capture.is_queued = True
        either = [self._listening, self.running]
        if not (await asyncio.wait(either, timeout=seconds, return_when="FIRST_COMPLETED"))[0]:
            raise self._fault(f"did not listen on port {self.port} within model.timeout")
        if self.running.done():
            self.running.result()
        if capture is None:
            return await self._post(post, {})
        async with self._relay.visit(capture) as visit, self._traces.tracing(visit) as headers:
            return await self._post(post, headers)

    async def _post(self, post: Post, headers: dict[str, str]) -> Reply:
        try:
            with owned_by(None):  # The service itself may take requests as a model's API does.
                return await post(headers)
        except TransientFault:
            if (await asyncio.wait([self.running], timeout=_SECONDS_TO_END))[0]:
                self.running.result()
            raise

    async def close(self) -> None:
        """Ends the service, with its children."""
        self.running.cancel()
        await asyncio.gather(self.running, return_exceptions=True)
        await self._relay.close()


_services: dict[object, Service] = {}


def service_for(user: Provider, command: CommandLine, url: str) -> Service:
    """Returns a running service. Variants and alterations of a suite share one, and its port."""
    is_relayed = user.settings.records_calls and current_owner() is not None
    key = (asyncio.get_running_loop(), user.suite_folder, as_line(command), url, is_relayed)
    # In production, one that has died is started again.
    if key not in _services or (_services[key].running.done() and not is_relayed):
        _services[key] = Service(command, url, user.folders, is_relayed=is_relayed)
    _services[key].users.add(user)
    return _services[key]


async def leave_services(user: Provider) -> None:
    """Ends the services that only this provider was still using."""
    for key, service in list(_services.items()):
        service.users.discard(user)
        if not service.users:
            _services.pop(key, None)
            await service.close()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
