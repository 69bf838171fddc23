"""Wraps the HTTP clients that model SDKs use, for as long as some sample is under way.

A request that belongs to no sample, or is for no model, goes on as if nothing were wrapped.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial, wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from ..._util.secrets import learn_environment
from ..stand_in_keys import stand_in_keys
from .capture import Capture
from .httpx_hook import async_send, sync_send
from .ownership import passing_on_to_pools, passing_on_to_threads


class _Hook(NamedTuple):
    owner: type
    name: str
    wrap: Callable[[Any], Any]


@cache
def _hooks() -> list[_Hook]:
    hooks = [
        _Hook(threading.Thread, "start", passing_on_to_threads),
        _Hook(ThreadPoolExecutor, "submit", passing_on_to_pools),
    ]
    for name in ("httpx", "httpx2"):
        if find_spec(name):
            library = import_module(name)
            hooks.append(_Hook(library.Client, "send", partial(sync_send, library)))
            hooks.append(_Hook(library.AsyncClient, "send", partial(async_send, library)))
    if find_spec("aiohttp"):
        from aiohttp import ClientSession

        from .aiohttp_hook import session_request

        hooks.append(_Hook(ClientSession, "_request", session_request))
    return hooks


class _Installation:
    """Counts the samples under way, of which the first wraps the methods and the last unwraps."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._wrapped: list[tuple[_Hook, Any, Any]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users > 1:
                return
            for hook in _hooks():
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


@contextmanager
def catching(capture: Capture) -> Iterator[None]:
    """Inside this block, the requests of code that belongs to this capture are caught."""
    learn_environment()
    with _installation, stand_in_keys(capture.settings.key_variables), capture.opened():
        yield
