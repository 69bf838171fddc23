"""The ways in which the mock model refuses calls with a 429."""

import random
from collections.abc import Callable

Limit = Callable[[float], bytes | None]
"""Given the seconds since the first call, it returns a refusal's headers, or None to answer."""


def _retry_after(seconds: float) -> bytes:
    return b"retry-after-ms: %d\r\n" % (seconds * 1000 + 1)


def storm(start: float, end: float) -> Limit:
    return lambda now: b"" if start <= now < end else None


def at_random(share: float, wait: float = 0) -> Limit:
    chance = random.Random(1)
    headers = _retry_after(wait) if wait else b""
    return lambda now: headers if chance.random() < share else None


def bucket(per_second: float, size: float) -> Limit:
    """Each call takes a token, and tokens come back at a steady rate."""
    tokens, counted_at = size, 0.0

    def limit(now: float) -> bytes | None:
        nonlocal tokens, counted_at
        tokens = min(size, tokens + (now - counted_at) * per_second)
        counted_at = now
        if tokens < 1:
            return b""
        tokens -= 1
        return None

    return limit


def window(calls: float, seconds: float) -> Limit:
    """So many calls are answered in each window, and a refusal says when the next one opens."""
    used: dict[float, int] = {}

    def limit(now: float) -> bytes | None:
        number, into_it = divmod(now, seconds)
        used[number] = used.get(number, 0) + 1
        return _retry_after(seconds - into_it) if used[number] > calls else None

    return limit


def limit_named(name: str = "", *numbers: str) -> Limit:
    if not name:
        return lambda now: None
    limits = {one.__name__: one for one in (storm, at_random, bucket, window)}
    return limits[name](*map(float, numbers))
