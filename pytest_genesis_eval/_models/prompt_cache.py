"""Decides which starts of a request a service is asked to cache, and lets one call go first.

Writing to the cache costs more than plain input, so only a start that samples share is marked.
Nothing can be read from it before the first reply, so calls that start together would all write.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from .._util.clock import monotonic

_GATHERING_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 30
_LIFETIME_SECONDS = 300
_MOST_MARKS = 4
# Where calls come one at a time, two may be all there are. A third suggests that more will follow.
_SAMPLES_THAT_SHOW_A_HABIT = 3


@dataclass
class _Prefix:
    """What is known of one start of a request."""

    samples: set[Hashable] = field(default_factory=set)
    unsent: int = 0
    """So many calls that start with it have not been let go yet."""
    used_at: float = 0.0
    written: asyncio.Event | None = None
    """Once a call has gone ahead to write it, this is set when the others need wait no longer."""

    @property
    def is_shared(self) -> bool:
        """Another call is likely to read it."""
        is_habit = len(self.samples) >= _SAMPLES_THAT_SHOW_A_HABIT
        return self.written is not None or self.unsent > 1 or is_habit


@dataclass
class CacheTurn:
    """A call may go, and asks for these prefixes to be cached."""

    marks: frozenset[str] = frozenset()
    writes: asyncio.Event = field(default_factory=asyncio.Event)

    def let_others_go(self) -> None:
        """Ends the wait for this call, whether or not it has filled the cache."""
        self.writes.set()


class PromptCache:
    """Follows what one process has asked one model's service to cache."""

    def __init__(self) -> None:
        self.is_refused = False
        """The service has rejected a call with marks, and answered it without."""
        self._prefixes: dict[str, _Prefix] = defaultdict(_Prefix)

    @asynccontextmanager
    async def turn(self, hashes: Sequence[str], sample: Hashable) -> AsyncIterator[CacheTurn]:
        """Waits until a call may go. `hashes` stand for its prefixes, from the shortest on."""
        turn = CacheTurn()
        prefixes = {} if self.is_refused else {one: self._used(one, sample) for one in hashes}
        try:
            if any(prefix.written is None for prefix in prefixes.values()):
                await asyncio.sleep(_GATHERING_SECONDS)  # Calls that start together meet here.
            if _being_written(prefixes):
                await _until_written(prefixes)
            turn.marks = frozenset(() if self.is_refused else _worth_marking(prefixes))
            for mark in turn.marks:
                prefixes[mark].written = prefixes[mark].written or turn.writes
        finally:
            for prefix in prefixes.values():
                prefix.unsent -= 1
        try:
            yield turn
        finally:
            turn.let_others_go()

    def _used(self, hash: str, sample: Hashable) -> _Prefix:
        prefix = self._prefixes[hash]
        now = monotonic()
        if now - prefix.used_at > _LIFETIME_SECONDS:
            prefix.samples.clear()
            prefix.written = None
        prefix.used_at = now
        prefix.samples.add(sample)
        prefix.unsent += 1
        return prefix


def _being_written(prefixes: dict[str, _Prefix]) -> asyncio.Event | None:
    events = (prefix.written for prefix in prefixes.values())
    return next((event for event in events if event and not event.is_set()), None)


async def _until_written(prefixes: dict[str, _Prefix]) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
            while writing := _being_written(prefixes):
                await writing.wait()


def _worth_marking(prefixes: dict[str, _Prefix]) -> list[str]:
    """Of the prefixes that the same samples share, only the longest needs a mark."""
    longest = {len(one.samples): hash for hash, one in prefixes.items() if one.is_shared}
    return list(longest.values())[:_MOST_MARKS]
