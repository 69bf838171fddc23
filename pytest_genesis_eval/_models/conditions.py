"""What shapes a model's answers outside the recordings' keys, which can never change.

A recording stores the conditions that it was made under, and is not replayed under others.
"""

from collections.abc import Mapping
from typing import Any

from .._util.jsondata import digest

Conditions = Mapping[str, str | None]
"""A short hash for each condition by its name, or None for one that cannot be seen here."""

_HASH_LENGTH = 10


def condition_hash(value: Any) -> str:
    """Returns the hash that stands for a condition's value, which is itself never stored."""
    return digest(value, _HASH_LENGTH)


def known(conditions: Conditions) -> dict[str, str]:
    """Returns the conditions that can be seen here."""
    return {name: value for name, value in conditions.items() if value is not None}


def differences(made_under: Mapping[str, str], present: Conditions) -> list[str]:
    """Names the conditions that are known to have changed since a recording was made."""
    return [name for name, value in known(present).items() if made_under.get(name) != value]


def order_within(setting: str, table: Mapping[str, Any]) -> Conditions:
    """Returns the order of the keys inside a table's values, which a recording's key ignores.

    A model writes a schema's properties in their order. The table's own order means nothing.
    """
    orders = [order for name in sorted(table) for order in _key_orders(table[name])]
    if not orders:
        return {}
    return {f"the order of keys in {setting}": condition_hash(orders)}


def _key_orders(value: Any) -> list[list[str]]:
    orders = []
    if isinstance(value, dict):
        if len(value) > 1:
            orders.append(list(value))
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            orders += _key_orders(item)
    return orders
