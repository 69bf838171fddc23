"""Compares two `[gate]` tables: what was loosened, and what holds where both must."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._suite.gate_settings import GateSettings
from .result import Difference, Fate

_Stricter = Callable[[Any, Any], Any]
# Of two values, each function gives the one that blocks more.
_STRICTER: dict[str, _Stricter] = {
    "min": max,
    "max": min,
    "max_increase": min,
    "tolerance": min,
    "alpha": max,
    "baseline_samples": max,
    "max_samples": max,
    "ratchet": max,
}
_NAMED_TABLES = ("category", "label")


class _Setting(NamedTuple):
    value: Any
    stricter: _Stricter


def _flattened(gate: GateSettings) -> dict[tuple[str, ...], _Setting]:
    """Returns every value of the table under the keys that lead to it."""
    tables: dict[tuple[str, ...], Any] = {(): gate}
    for table in _NAMED_TABLES:
        for name, limits in getattr(gate, table).items():
            tables[table, name] = limits

    settings = {}
    for path, table in tables.items():
        for key, value in table:
            if key not in _STRICTER:
                continue
            if isinstance(value, dict):
                for metric, amount in value.items():
                    settings[(*path, key, metric)] = _Setting(amount, _STRICTER[key])
            else:
                settings[(*path, key)] = _Setting(value, _STRICTER[key])
    return settings


def _is_tolerance(keys: tuple[str, ...]) -> bool:
    """A missing tolerance is the strictest one, while any other missing limit is the loosest."""
    return keys[0] == "tolerance"


def both_of(first: GateSettings, second: GateSettings) -> GateSettings:
    """Returns the settings that block whatever either of these would."""
    ones = _flattened(first)
    others = _flattened(second)
    table: dict[str, Any] = {}
    for keys, (value, stricter) in (ones | others).items():
        is_in_both = keys in ones and keys in others
        if _is_tolerance(keys) and not is_in_both:
            continue
        inner = table
        for key in keys[:-1]:
            inner = inner.setdefault(key, {})
        inner[keys[-1]] = stricter(ones[keys].value, value) if is_in_both else value
    return GateSettings.model_validate(table)


def limits_kept(old: GateSettings, new: GateSettings) -> int:
    """Counts the limits on metrics that both tables have, with the same amounts."""
    olds = _flattened(old)
    return sum(1 for keys, one in _flattened(new).items() if keys[1:] and olds.get(keys) == one)


def setting_differences(old: GateSettings, new: GateSettings) -> Iterator[Difference]:
    """Yields each setting that differs. One that was loosened needs accepting."""
    olds = _flattened(old)
    news = _flattened(new)
    for keys in olds | news:
        then = olds.get(keys)
        now = news.get(keys)
        fate: Fate
        if then == now:
            continue
        if then is not None and now is not None:
            fate = "changed"
            text = f"was {_written(then.value)}, is now {_written(now.value)}"
            is_looser = now.stricter(then.value, now.value) != now.value
        elif then is not None:
            fate = "gone"
            text = f"was {_written(then.value)}, is now gone"
            is_looser = not _is_tolerance(keys)
        else:
            fate = "added"
            text = f"is new, at {_written(news[keys].value)}"
            is_looser = _is_tolerance(keys) and news[keys].value > 0
        name = ".".join(("gate", *keys))
        needs = "acceptance" if is_looser else "nothing"
        yield Difference(subject="limit", fate=fate, name=name, text=text, needs=needs)


def _written(value: float | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"
