"""Joins logged calls into conversations, and keeps a bounded pool of those.

The calls wait on disk for a second pass, and only a hash of each request stays in memory.
"""

import json
import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import IO

from ..draft import DraftMessage
from .logged_call import LoggedCall

_POOL = 1000
_BYTES_OF_THE_POOL = 40_000_000
_OF_EACH_KIND = 4
_MOST_PROMPTS = 600
_LENGTH_OF_A_MARK = 80

_Place = tuple[int, int]
"""This is where a conversation's last call waits on disk, and its `opening`."""


@dataclass
class Conversation:
    """The last call of a conversation, whose request holds all the earlier ones."""

    call: LoggedCall
    opening: int
    """Its first logged request had so many messages. No logged call wrote any of those."""

    @property
    def system(self) -> str:
        """This is the text of its system prompt, which may be empty."""
        first = self.call.messages[0]
        return first["content"] if first["role"] == "system" else ""

    @property
    def tools_called(self) -> set[str]:
        """These are the names of the tools that it calls."""
        return {call["name"] for message in self.said for call in message.get("toolCalls", ())}

    @property
    def said(self) -> list[DraftMessage]:
        """These are its messages, with the last answer."""
        return [*self.call.messages, self.call.answer] if self.call.answer else self.call.messages


def went_wrong(call: LoggedCall) -> bool:
    """Says whether a person rated the answer as bad, or corrected it."""
    return call.rating == "bad" or call.correction is not None


@dataclass
class Survey:
    """What a log holds."""

    calls: int = 0
    conversations: int = 0
    distinct: int = 0
    """So many conversations are neither repeated nor accounted for otherwise."""
    gone_wrong: int = 0
    """So many of those end in an answer that was rated as bad, or corrected."""
    left_out: Counter[str] = field(default_factory=Counter)
    in_doubt: Counter[str] = field(default_factory=Counter)
    pool: list[Conversation] = field(default_factory=list)


def _requests(messages: list[DraftMessage]) -> list[tuple[int, int]]:
    """Gives the length and the hash of each request that led to this one, and last its own."""
    found, so_far, role = [], 0, ""
    for position, message in enumerate(messages):
        if message["role"] == "assistant" != role:
            found.append((position, so_far))
        role, calls = message["role"], message.get("toolCalls")
        written = json.dumps(calls, sort_keys=True) if calls else ""
        so_far = hash((so_far, role, message["content"], written))
    return [*found, (len(messages), so_far)]


def _fault(call: LoggedCall) -> str | None:
    if call.has_failed:
        return "failed calls"
    if call.has_other_parts:
        return "calls with an image or another part that is no text"
    return None if call.messages else call.doubt or "calls whose messages were not logged"


def _weight(call: LoggedCall) -> int:
    return (call.rating is not None) + went_wrong(call) * 2 + (call.correction is not None) * 2


def survey(calls: Iterable[LoggedCall], found: Survey, most_cases: int, waiting: IO[bytes]) -> None:
    """Counts a log's calls, in whatever order they come, and draws a pool to pick cases from."""
    made: Counter[int] = Counter()
    continued: Counter[int | None] = Counter()
    retold: Counter[tuple[int, int | None]] = Counter()
    weights: dict[int, int] = {}  # Of equal requests, the one that a person judged is kept.
    for call in calls:
        found.calls += 1
        *earlier, (opening, request) = _requests(call.messages)
        if fault := _fault(call):
            found.left_out[fault] += 1
            found.conversations += bool(call.messages) and not earlier
            continue
        found.in_doubt.update([call.doubt] if call.doubt else [])
        if len(call.unsent) > 1:
            request = hash((request, json.dumps(call.unsent)))
        pickle.dump((call, earlier, opening, request), waiting)
        before = earlier[-1][1] if earlier else None
        if call.is_retold:
            retold[request, before] += 1
        else:
            made[request] += 1
            continued[before] += 1
        if _weight(call) > weights.get(request, 0):
            weights[request] = _weight(call)
    for (request, before), times in retold.items():
        if request in made:  # A line that a later line extends is part of the same conversation.
            found.calls -= times
        else:
            made[request] = times
            continued[before] += times
    whole = sum(max(0, times - continued[request]) for request, times in made.items())
    found.conversations += whole

    pool = _Pool(max(_POOL, 2 * most_cases))
    end = waiting.tell()
    waiting.seek(0)
    while (position := waiting.tell()) < end:
        call, earlier, opening, request = pickle.load(waiting)
        if not made[request] or _weight(call) != weights.get(request, 0):
            continue
        if request in continued and not went_wrong(call):
            continue
        made[request] = 0  # It is taken.
        while earlier and earlier[-1][1] in made:
            opening, _ = earlier.pop()
        found.distinct += 1
        found.gone_wrong += went_wrong(call)
        pool.add(Conversation(call, opening), (position, opening))
    found.left_out["repeated conversations"] = max(0, whole - found.distinct)
    room = _BYTES_OF_THE_POOL
    for position, opening in pool.places():
        waiting.seek(position)
        found.pool.append(Conversation(pickle.load(waiting)[0], opening))
        if (room := room - (waiting.tell() - position)) < 0:
            break


class _Sample:
    """Keeps the conversations with the lowest hashes, so the log's order does not matter."""

    def __init__(self, size: int = _OF_EACH_KIND) -> None:
        self.size = size
        self.offered = 0
        self._kept: dict[int, _Place] = {}

    def add(self, rank: int, place: _Place) -> None:
        self.offered += 1
        self._kept.setdefault(rank, place)
        if len(self._kept) > 2 * self.size:
            self._kept = dict(self.lowest())

    def lowest(self) -> Iterator[tuple[int, _Place]]:
        return ((rank, self._kept[rank]) for rank in sorted(self._kept)[: self.size])


class _Pool:
    """Has a sample of the whole log, and one of each rare thing that such a sample would miss."""

    def __init__(self, size: int) -> None:
        self._any, self._wordings, self._gone_wrong = _Sample(size), _Sample(size), _Sample(size)
        self._by_tool: defaultdict[str, _Sample] = defaultdict(_Sample)
        self._by_prompt: dict[tuple[bool, str], _Sample] = {}

    def add(self, one: Conversation, place: _Place) -> None:
        text = repr([one.call.messages, one.call.unsent]).encode()
        rank = zlib.crc32(text) << 32 | zlib.adler32(text)
        self._any.add(rank, place)
        self._wordings.add(zlib.crc32(text.translate(None, b"0123456789")), place)
        self._of_prompt(one).add(rank, place)
        if went_wrong(one.call):
            self._gone_wrong.add(rank, place)
        for name in one.tools_called:
            self._by_tool[name].add(rank, place)

    def _of_prompt(self, one: Conversation) -> _Sample:
        """Requests of one prompt start or end alike, whatever stands between."""
        text, known = one.call.messages[0]["content"], self._by_prompt
        start = bool(one.system), text[:_LENGTH_OF_A_MARK]
        end = bool(one.system), text[-_LENGTH_OF_A_MARK:]
        if sample := known.get(start) or known.get(end):
            return sample
        if len(known) > 2 * _MOST_PROMPTS:  # Most of these are users' texts, each seen once.
            by_use = sorted(known.items(), key=lambda item: (item[0][0], item[1].offered))
            known = self._by_prompt = dict(by_use[-_MOST_PROMPTS:])
        known[start] = known[end] = _Sample()
        return known[start]

    def places(self) -> Iterable[_Place]:
        """The samples take turns, so each has its share wherever the pool is cut off."""
        samples = [self._gone_wrong, self._wordings, self._any, *self._by_tool.values()]
        samples += sorted(dict.fromkeys(self._by_prompt.values()), key=lambda one: -one.offered)
        turns = zip_longest(*(sample.lowest() for sample in samples))
        return dict.fromkeys(kept[1] for kept in chain.from_iterable(turns) if kept)
