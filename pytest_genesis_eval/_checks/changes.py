"""How an answer differs from the config that it was given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._util.jsondata import brief, path_text, same
from .._util.jsonpaths import select
from .expectations import ExpectedChanges

ABSENT: Any = object()
Id = str | int


class Difference(NamedTuple):
    parts: tuple[str | int, ...]
    before: Any
    after: Any


def differences(before: Any, after: Any, parts: tuple[str | int, ...] = ()) -> Iterator[Difference]:
    """The innermost places that differ. Arrays are compared by position."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), (*parts, key))
    elif isinstance(before, list) and isinstance(after, list):
        for index in range(max(len(before), len(after))):
            old, new = (items[index] if index < len(items) else ABSENT for items in (before, after))
            yield from differences(old, new, (*parts, index))
    elif not same(before, after):
        yield Difference(parts, before, after)


def id_of(item: Any) -> Id | None:
    found = item.get("id") if isinstance(item, dict) else None
    return found if type(found) in (str, int) else None


@dataclass
class ListDiff:
    """Two arrays of objects, matched by id."""

    before: dict[Id, Any] = field(default_factory=dict)
    added: list[Any] = field(default_factory=list)
    modified: dict[Id, Any] = field(default_factory=dict)
    removed: list[Id] = field(default_factory=list)
    order: list[Id | None] = field(default_factory=list)
    """The result's ids; None for a new item."""
    repeated: list[Id] = field(default_factory=list)

    @property
    def touched(self) -> list[Any]:
        """The items that are new or changed."""
        return [*self.added, *self.modified.values()]

    @property
    def reordered(self) -> bool:
        kept = [id for id in self.order if id is not None]
        gone = set(self.removed)
        return kept != [id for id in self.before if id not in gone]


def diff_lists(before: Any, after: list[Any]) -> ListDiff:
    diff = ListDiff()
    for item in before if isinstance(before, list) else ():
        if (id := id_of(item)) is not None:
            diff.before[id] = item
    seen: set[Id] = set()
    for item in after:
        id = id_of(item)
        if id is None or id in seen or id not in diff.before:
            diff.added.append(item)
            diff.order.append(None)
        else:
            diff.order.append(id)
            if not same(item, diff.before[id]):
                diff.modified[id] = item
        if id in seen:
            diff.repeated.append(id)
        if id is not None:
            seen.add(id)
    diff.removed = [id for id in diff.before if id not in seen]
    return diff


def check_changes_can_hold(changes: ExpectedChanges, before: Any) -> None:
    """Raises ValueError for an expectation that no answer could meet."""
    if changes.only is not None:
        if before is None:
            raise ValueError("changes.only needs a currentConfig to compare with")
        return
    ids = [id_of(item) for item in before] if isinstance(before, list) else []
    if not isinstance(before, list | None) or None in ids or len(set(ids)) < len(ids):
        raise ValueError(
            "changes needs a currentConfig that is an array of objects with unique ids. "
            'For other JSON, list what may differ: {"only": ["$.title"]}'
        )
    named = [*changes.removed, *changes.modified, *(id for id in changes.order or () if id != "*")]
    if unknown := [id for id in named if id not in set(ids)]:
        raise ValueError(f"changes names the id {brief(unknown[0])}, which currentConfig lacks")


def structure_misses(changes: ExpectedChanges, before: Any, after: Any) -> tuple[float, list[str]]:
    """The share of the structure that is met, and what is not."""
    if changes.only is not None:
        return _only(changes.only, before, after)
    if not isinstance(after, list):
        return 0.0, ["the answer is not an array"]
    diff = diff_lists(before, after)
    misses = []
    if diff.repeated:
        misses.append(f"the id {brief(diff.repeated[0])} is repeated")
    elif len(diff.added) != changes.added:
        misses.append(f"expected {changes.added} added, found {len(diff.added)}")
    for name, expected, found in (
        ("removed", changes.removed, diff.removed),
        ("modified", changes.modified, list(diff.modified)),
    ):
        if set(expected) != set(found):
            wanted = brief(expected) if expected else "nothing"
            misses.append(f"expected {wanted} {name}, found {brief(found) if found else 'none'}")
    order = ["*" if id is None else id for id in diff.order]
    if changes.order is not None and order != changes.order:
        misses.append(f"expected the order {brief(changes.order)}, found {brief(order)}")
    elif changes.order is None and diff.reordered:
        misses.append(f"expected the order to stay, found {brief(order)}")
    return 1 - len(misses) / 4, misses


def _only(paths: list[str], before: Any, after: Any) -> tuple[float, list[str]]:
    free = {found.parts for p in paths for side in (before, after) for found in select(p, side)}
    stray = [
        path_text(parts)
        for parts, _, _ in differences(before, after)
        if not any(parts[:length] in free for length in range(len(parts) + 1))
    ]
    if not stray:
        return 1.0, []
    more = f" and {len(stray) - 5} more" if len(stray) > 5 else ""
    return 0.0, [
        f"only {', '.join(paths) or 'nothing'} may differ, but {', '.join(stray[:5])}{more} did"
    ]
