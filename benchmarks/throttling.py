"""How a run fares against a model that answers 429: `throttling.py [PYTEST ARGUMENT ...]`.

The model takes 500 ms, with 64 calls in flight. Times are the server's, from its first call on.
"""

import json
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from harness import mock_model, timed, write_suite
from tabulate import tabulate

DELAY_SECONDS = 0.5
STORM = (2, 22)


class Run(NamedTuple):
    answered_at: list[float]
    """These are the times at which the calls that were answered came in."""
    refusals: int

    @property
    def seconds(self) -> float:
        return self.answered_at[-1] + DELAY_SECONDS

    def answered_between(self, start: float, end: float) -> int:
        return bisect_left(self.answered_at, end) - bisect_left(self.answered_at, start)


def run(cases: int, *limit: object) -> Run:
    with tempfile.TemporaryDirectory() as scratch, mock_model(500, *map(str, limit)) as url:
        folder = write_suite(Path(scratch), url, cases, file_each=False)
        timed([sys.executable, "-m", "pytest", "-q", "cases", *sys.argv[1:]], folder)
        with urlopen(f"{url}/log") as response:
            log = json.load(response)
    answered_at = [at - log[0][0] for at, status in log if status == 200]
    assert len(answered_at) == cases
    return Run(answered_at, len(log) - cases)


def seconds_to_recover(stormy: Run, free: Run) -> float:
    """Finds the first second after the storm with nine tenths of a free run's calls."""
    full_speed = len(free.answered_at) / free.seconds
    for start in stormy.answered_at:
        if start >= STORM[1] and stormy.answered_between(start, start + 1) >= 0.9 * full_speed:
            return start - STORM[1]
    return float("inf")


def rows() -> Iterator[list[object]]:
    free = run(1000)
    stormy = run(1000, "storm", *STORM)
    recovery = f"full speed {seconds_to_recover(stormy, free):.1f} s after it"
    yield ["Refuses all calls for 20 s", recovery, stormy.refusals]

    for rate, size, cases in ((30, 30, 600), (30, 2, 600), (2, 2, 80)):
        limited = run(cases, "bucket", rate, size)
        share = (cases - size) / limited.answered_at[-1] / rate
        name = f"Takes {rate} calls a second, and {size} at once"
        yield [name, f"{share:.0%} of that rate", limited.refusals]
    limited = run(600, "window", 100, 4)
    share = limited.answered_between(0, 20) / 500
    yield ["Takes 100 calls in each 4 s", f"{share:.0%} of that rate", limited.refusals]

    for wait, header in ((0, ""), (1, ", with a `Retry-After` of 1 s")):
        noisy = run(1000, "at_random", 0.2, wait)
        slowdown = f"{noisy.seconds / free.seconds:.2f} x a free run"
        yield [f"Refuses a fifth at random{header}", slowdown, noisy.refusals]


if __name__ == "__main__":
    print(tabulate(rows(), ["The model", "The run", "Refused calls"], tablefmt="github"))
