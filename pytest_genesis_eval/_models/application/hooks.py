"""Runs an application with the HTTP clients of model SDKs wrapped, to record its requests.

They stay wrapped for as long as some sample is under way. The application also runs in a replay.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cache, partial, wraps
from types import ModuleType
from typing import Any, NamedTuple

from ..._util.secrets import learn_environment
from ..recording import HttpResponse
from ..stand_in_keys import stand_in_keys
from ..wire.opaque_api import UPLOAD_PATH
from .aiohttp_hook import session_request
from .aws_hook import get_credentials, sign
from .capture import Capture, Received, Rewritten
from .frameworks import watch_frameworks
from .imports import watch_imports
from .lm15_hook import LM15_MODULES, wrap_lm15
from .ownership import current_owner, owned_by, passing_on_to_pools, passing_on_to_threads
from .requests import ModelRequest
from .urllib3_hook import pool_urlopen

# These call a web application in this process. It is the code under test, whatever it is sent.
_TRANSPORTS_TO_AN_APPLICATION = ("ASGITransport", "WSGITransport", "_TestClientTransport")


class _Hook(NamedTuple):
    owner: type
    name: str
    wrap: Callable[[Any], Any]


def _httpx_hooks(library: ModuleType) -> Iterator[_Hook]:
    yield _Hook(library.Client, "send", partial(_sync_send, library))
    yield _Hook(library.AsyncClient, "send", partial(_async_send, library))


# Each is the innermost public module with the class. A thread that imports it directly does not
# wait for the package around it.
_HOOKS_BY_MODULE: dict[str, Callable[[ModuleType], Iterable[_Hook]]] = {
    "httpx": _httpx_hooks,
    "httpx2": _httpx_hooks,
    "aiohttp.client": lambda module: [_Hook(module.ClientSession, "_request", session_request)],
    "urllib3.connectionpool": lambda module: [
        _Hook(module.HTTPConnectionPool, "urlopen", pool_urlopen)
    ],
    "botocore.signers": lambda module: [_Hook(module.RequestSigner, "sign", sign)],
    "boto3.session": lambda module: [_Hook(module.Session, "get_credentials", get_credentials)],
}


class _Installation:
    """Counts the samples under way, of which the first wraps the methods and the last unwraps."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._hooks = [
            _Hook(threading.Thread, "start", passing_on_to_threads),
            _Hook(ThreadPoolExecutor, "submit", passing_on_to_pools),
        ]
        self._wrapped: list[tuple[_Hook, Any, Any]] = []

    def add_library(self, name: str, module: ModuleType) -> None:
        """Takes in a library's hooks, at once if a sample is under way."""
        hooks = list(_HOOKS_BY_MODULE[name](module))
        with self._lock:
            self._hooks += hooks
            if self._users:
                self._wrap(hooks)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._wrap(self._hooks)

    def _wrap(self, hooks: list[_Hook]) -> None:
        for hook in hooks:
            original = getattr(hook.owner, hook.name)
            wrapper = wraps(original)(hook.wrap(original))
            setattr(hook.owner, hook.name, wrapper)
            self._wrapped.append((hook, original, wrapper))

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            while self._wrapped and not self._users:
                hook, original, wrapper = self._wrapped.pop()
                # If another library has wrapped ours since, ours stays, and does nothing.
                if getattr(hook.owner, hook.name) is wrapper:
                    setattr(hook.owner, hook.name, original)


_installation = _Installation()


@cache
def _watch_clients() -> None:
    """Importing every client that is installed would take up to a second, and most go unused."""
    clients = {name: partial(_installation.add_library, name) for name in _HOOKS_BY_MODULE}
    watch_imports({**clients, **dict.fromkeys(LM15_MODULES, wrap_lm15)})


@contextmanager
def catching(capture: Capture, *, is_relayed: bool = False) -> Iterator[None]:
    """Inside this block, the requests of code that belongs to this capture are caught.

    A program that `is_relayed` needs no hooks.
    """
    learn_environment()
    if not is_relayed:
        _watch_clients()
    capture.before_request = watch_frameworks  # An application may import its framework late.
    hooks = nullcontext() if is_relayed else _installation
    with hooks, stand_in_keys(capture.settings.key_variables), capture.opened():
        yield


def _sync_send(library: Any, send: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps httpx's `Client.send`."""

    def send_or_replay(client: Any, request: Any, **options: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(library, client, request)):
            return send(client, request, **options)

        def send_live(rewritten: Rewritten) -> Received:
            outgoing = _outgoing(library, request, rewritten)
            return _received(send(client, outgoing, **options | {"stream": False}))

        with owned_by(None):
            answer = owner.capture.answer_blocking(known, owner.carrier, send_live)
        return _response(library, request, answer)

    return send_or_replay


def _async_send(library: Any, send: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps httpx's `AsyncClient.send`."""

    async def send_or_replay(client: Any, request: Any, **options: Any) -> Any:
        owner = current_owner()
        if not owner or not (known := _recognised(library, client, request)):
            return await send(client, request, **options)

        async def send_live(rewritten: Rewritten) -> Received:
            outgoing = _outgoing(library, request, rewritten)
            return _received(await send(client, outgoing, **options | {"stream": False}))

        with owned_by(None):
            answer = await owner.capture.answer(known, owner.carrier, send_live)
        return _response(library, request, answer)

    return send_or_replay


def _recognised(library: Any, client: Any, request: Any) -> ModelRequest | None:
    if request.method != "POST":
        return None
    if type(client._transport_for_url(request.url)).__name__ in _TRANSPORTS_TO_AN_APPLICATION:
        return None
    if UPLOAD_PATH.search(request.url.path) and isinstance(request.stream, library.SyncByteStream):
        request.read()
    try:
        return ModelRequest.recognised(str(request.url), request.headers, request.content)
    except library.RequestNotRead:  # It is some other upload.
        return None


def _outgoing(library: Any, own: Any, rewritten: Rewritten) -> Any:
    if rewritten is None:
        return own
    parts = {"headers": rewritten.headers_to_send, "content": rewritten.content}
    return library.Request("POST", rewritten.url, **parts, extensions=own.extensions)


def _received(response: Any) -> Received:
    is_real = "network_stream" in response.extensions
    return Received(response.status_code, response.headers, response.content, is_real, response)


def _response(library: Any, request: Any, answer: Any) -> Any:
    if not isinstance(answer, HttpResponse):
        return answer
    response = library.Response(
        answer.status, headers=answer.all_headers, content=answer.content, request=request
    )
    response.elapsed = timedelta()
    return response
