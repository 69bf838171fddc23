"""Knows which sample the running code belongs to, across tasks, threads and thread pools."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .capture import Capture, Carrier

# Tasks inherit the variable by themselves. None says that the code belongs to no sample.
_in_context: ContextVar[Capture | None] = ContextVar("genesis_capture")
_of_thread: WeakKeyDictionary[threading.Thread, Capture | None] = WeakKeyDictionary()


class Owner(NamedTuple):
    """The running code belongs to this sample, because this task or thread was started by it."""

    capture: Capture
    carrier: Carrier


def current_owner() -> Owner | None:
    """Returns the sample that the running code belongs to, if that is still under way."""
    try:
        capture = _in_context.get()
        if capture is None:
            return None
        if capture.is_open:
            return Owner(capture, _current_task())
    except LookupError:
        pass
    thread = threading.current_thread()
    capture = _of_thread.get(thread)
    return Owner(capture, thread) if capture and capture.is_open else None


def _current_task() -> "asyncio.Task[Any] | None":
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None


@contextmanager
def owned_by(capture: Capture | None) -> Iterator[None]:
    """Makes the code in this block, and all that it starts, belong to a sample or to none."""
    token = _in_context.set(capture)
    try:
        yield
    finally:
        _in_context.reset(token)


@contextmanager
def thread_owned_by(capture: Capture | None) -> Iterator[None]:
    """Does the same for this whole thread, which also covers a loop that was made earlier."""
    thread = threading.current_thread()
    before = _of_thread.get(thread)
    _of_thread[thread] = capture
    try:
        yield
    finally:
        _of_thread[thread] = before


def passing_on_to_threads(start: Callable[[threading.Thread], None]) -> Callable[..., None]:
    """Wraps `Thread.start`, so that a thread belongs to the sample that starts it."""

    def start_owned(thread: threading.Thread) -> None:
        owner = current_owner()
        if owner is not None:
            _of_thread[thread] = owner.capture
        start(thread)

    return start_owned


def passing_on_to_pools(submit: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
    """Wraps a pool's `submit`, so that each piece of work belongs to the sample that submits it."""

    def submit_owned(
        pool: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        owner = current_owner()
        if owner is None:
            return submit(pool, function, *args, **kwargs)

        def work() -> Any:
            # `asyncio.to_thread` brings a context of its own, which may not have the variable.
            with owned_by(owner.capture), thread_owned_by(owner.capture):
                return function(*args, **kwargs)

        with owned_by(None):  # The pool's own threads serve everyone.
            return submit(pool, work)

    return submit_owned
