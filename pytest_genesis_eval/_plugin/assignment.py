"""Keeps track of which cases are this process's to run, and which of them may start together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .._gating.gated_suite import GatedSuite
from .._models.limits import Share
from . import internals
from .items import AnyCase, CaseItem

CasesBySuite = dict[GatedSuite, list[AnyCase]]


class FixtureGroup(NamedTuple):
    """Identifies the cases of one suite that run under the same fixtures."""

    gated: GatedSuite
    fixtures: tuple[str, ...]


def fixture_group(item: CaseItem) -> FixtureGroup:
    """Returns what the cases have in common that may run ahead with this one."""
    return FixtureGroup(item.gated, internals.fixture_names(item))


class Assignment:
    """Holds this process's cases, and its share of each suite's limits."""

    def __init__(self) -> None:
        self._shares: dict[GatedSuite, Share] = {}
        self._waiting: dict[FixtureGroup, list[CaseItem]] = defaultdict(list)
        self._elsewhere: set[AnyCase] = set()
        self._unfinished: set[AnyCase] = set()

    def add(self, gated: GatedSuite, share: Share, cases: Sequence[AnyCase]) -> None:
        """Notes cases that this process is sure to run, so that they can start before their turn.

        The first share of a suite stands, even when a lost worker's cases come here later.
        """
        self._shares.setdefault(gated, share)
        self._unfinished.update(cases)
        if gated.suite.settings.run.ahead:
            for item in cases:
                if isinstance(item, CaseItem):
                    self._waiting[fixture_group(item)].append(item)

    def divide_unaided(self, selected: CasesBySuite, link: internals.ControllerLink) -> None:
        """Finds this worker's part under the `--dist` modes in which the controller deals none."""
        index = link.worker_index
        for gated, cases in selected.items():
            if link.dist_mode != "each":
                # Which items will come here is not known, so none can start before its turn.
                self.add(gated, Share(index, link.worker_count), [])
                continue
            # Every worker gets every item, and skips those that are not its own.
            owners = min(link.worker_count, gated.suite.most_workers)
            own = cases[index::owners] if index < owners else []
            self.add(gated, Share(index, owners), own)
            self._elsewhere.update(set(cases) - set(own))

    def share_of(self, gated: GatedSuite) -> Share:
        """Returns this process's share of a suite's limits, which is all unless it was told."""
        return self._shares.get(gated, Share())

    def runs_elsewhere(self, item: AnyCase) -> bool:
        """Says whether another worker runs this case, though its item comes here too."""
        return item in self._elsewhere

    def finish(self, item: AnyCase) -> bool:
        """Notes that a case's test is over, and says whether it was the last one known here."""
        if item not in self._unfinished:
            return False
        self._unfinished.remove(item)
        return not self._unfinished

    def take_group(self, item: CaseItem) -> list[CaseItem]:
        """Removes and returns the waiting cases that can start now that `item` has its fixtures."""
        waiting = self._waiting.pop(fixture_group(item), [])
        return [other for other in waiting if other is item or not other.may_be_skipped]
