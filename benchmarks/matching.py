"""Unordered `matches` on long and on deep arrays in which one item is wrong."""

import json
import random
import time
from collections.abc import Callable
from typing import Any

from tabulate import tabulate

from pytest_genesis_eval._checks.matching import Matcher

RANDOM = random.Random(1)
LENGTHS = (500, 5_000)
DEPTHS = (20, 40, 80)
WORK: dict[str, tuple[Callable[[int], Any], dict[str, Any]]] = {
    "Numbers": (lambda n: n, {}),
    "One text, repeated": (lambda n: "same", {}),
    "Objects": (lambda n: {"id": n, "name": f"Item {n}", "tags": ["new", f"t{n % 7}"]}, {}),
    "Objects, `ignoreCase`": (lambda n: {"id": n, "name": f"Café {n}"}, {"ignore_case": True}),
    "Prices, `tolerance`": (lambda n: {"id": n, "price": n % 90 + 0.5}, {"tolerance": 0.01}),
    "Points of a grid, `tolerance`": (lambda n: {"x": n % 70, "y": n // 70}, {"tolerance": 0.1}),
    "Shares, each near a fifth of all": (lambda n: RANDOM.random(), {"tolerance": 0.1}),
}


def shuffled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: shuffled(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return RANDOM.sample([shuffled(inner) for inner in value], len(value))
    return value


def spoilt(item: Any) -> Any:
    """The item with its last value changed to a number that no other item has."""
    if isinstance(item, dict):
        return item | {list(item)[-1]: -9}
    return -9


def seconds(expected: Any, found: Any, **options: Any) -> float:
    found = json.loads(json.dumps(shuffled(found)))
    times = []
    for _ in range(3):
        started = time.process_time()
        mismatches = list(Matcher(unordered=True, **options).mismatches(expected, found))
        times.append(time.process_time() - started)
        assert len(mismatches) == 1, mismatches
    return sorted(times)[1]


def nested(depth: int, innermost: int) -> Any:
    value: Any = innermost
    for level in range(depth):
        value = [value, *({"level": level, "n": n} for n in range(10))]
    return value


def main() -> None:
    rows = []
    for name, (item, options) in WORK.items():
        times = []
        for length in LENGTHS:
            expected = [item(n) for n in range(length)]
            times.append(seconds(expected, [*expected[:-1], spoilt(expected[-1])], **options))
        rows.append([name, f"{times[-1]:.2f} s", f"{times[-1] / times[0]:.0f} x"])
    print(tabulate(rows, ["Items", f"{LENGTHS[1]:,}", f"Against {LENGTHS[0]}"], "github"), "\n")

    times = [seconds(nested(depth, 1), nested(depth, 2)) for depth in DEPTHS]
    rows = [[d, f"{t:.3f} s", f"{t / times[0]:.1f} x"] for d, t in zip(DEPTHS, times, strict=True)]
    print(tabulate(rows, ["Depth", "Time", f"Against {DEPTHS[0]}"], "github"))


if __name__ == "__main__":
    main()
