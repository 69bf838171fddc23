"""Searches noisy samples for the changes that break one case. It knows changes only by position.

The search is cheap and may err. So what it finds is named only after a proof on other samples.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from math import log2
from typing import Literal, NamedTuple

from .._gate.baseline import TrackRecord
from .._gate.half_broken import chance_of_the_gap
from .._util.background import together

Kept = frozenset[int]
"""The earlier version of the suite has the changes at these positions, and no others."""
Draw = Callable[[Kept, int], Awaitable[bool]]
"""This says whether the case passes its sample of this number, with these changes."""

# A probe draws samples until its passes lead its failures by so many, or the other way round.
_LEADS_OF_THE_SEARCH = (2, 3, 5)
_LEAD_TO_GO_ON = 3
_LEAD_TO_STOP = 5
_MOST_SAMPLES_OF_A_PROBE = 15
_MOST_CAUSES = 8
_SAMPLES_OF_A_PROOF = (5, 9, 15, 25)
_CHANCE_ALLOWED_A_TEST = 0.005
_FIRST_NUMBER_OF_A_PROOF = 101


class Proof(NamedTuple):
    """The case did this well with a change and without it, all else being equal."""

    change: int
    with_it: TrackRecord
    without_it: TrackRecord
    together_with: Kept
    """It breaks the case only together with these changes."""


@dataclass
class SearchResult:
    """The search ended like this for one case."""

    outcome: Literal["culprits", "fails-earlier", "passes", "unsettled"]
    earlier: TrackRecord
    now: TrackRecord | None = None
    proofs: list[Proof] = field(default_factory=list)

    @classmethod
    def of_a_failing(cls, earlier: TrackRecord) -> "SearchResult":
        """Concludes on a case that passed at most half of its samples without any change."""
        passed_under_a_third = 3 * earlier.passes < earlier.samples
        return cls("fails-earlier" if passed_under_a_third else "unsettled", earlier)

    @property
    def causes(self) -> list[Kept]:
        """Each of these sets of changes breaks the case."""
        return list(dict.fromkeys(one.together_with | {one.change} for one in self.proofs))


def expected_samples(changes: int, cases: int) -> int:
    """Estimates the samples for cases that one change breaks. Only the first needs a search."""
    without_a_search = 30
    each_halving = 3
    return round(cases * without_a_search + each_halving * log2(max(changes, 1)))


class Search:
    """Finds which of some changes break one case."""

    def __init__(self, changes: int, draw: Draw, hints: Sequence[Kept] = ()) -> None:
        """The `hints` broke another case, so they are tried first."""
        self._everything: Kept = frozenset(range(changes))
        self._draw = draw
        self._hints = hints
        self._probed: dict[Kept, list[bool]] = defaultdict(list)
        self._for_proofs: dict[Kept, list[bool]] = defaultdict(list)

    async def run(self) -> SearchResult:
        """Asks the earlier version, then the present one, and then looks between them."""
        earlier = await self.ask_earlier()
        if earlier.lead <= 0:
            return SearchResult.of_a_failing(earlier)

        now = await self._probe(self._everything, to_pass=_LEAD_TO_STOP, to_fail=_LEAD_TO_GO_ON)
        if now.lead >= _LEAD_TO_STOP:
            return SearchResult("passes", earlier, now)
        for lead in _LEADS_OF_THE_SEARCH:
            proofs = await self._prove(await self._causes(lead))
            if proofs:
                return SearchResult("culprits", earlier, now, proofs)
        return SearchResult("unsettled", earlier, now)

    async def ask_earlier(self) -> TrackRecord:
        """Draws samples without any change, until the case clearly passes or clearly fails."""
        return await self._probe(frozenset(), to_pass=_LEAD_TO_GO_ON, to_fail=_LEAD_TO_STOP)

    async def _probe(self, kept: Kept, *, to_pass: int, to_fail: int) -> TrackRecord:
        results = self._probed[kept]
        while True:
            tally = TrackRecord(sum(results), len(results))
            # No fewer samples could end the probe, so these can be drawn at once.
            needed = min(
                to_pass - tally.lead, to_fail + tally.lead, _MOST_SAMPLES_OF_A_PROBE - tally.samples
            )
            if needed <= 0:
                return tally
            results += await self._draw_several(kept, len(results) + 1, needed)

    async def _draw_several(self, kept: Kept, first: int, samples: int) -> list[bool]:
        return await together(self._draw(kept, number) for number in range(first, first + samples))

    async def _fails(self, kept: Kept, lead: int) -> bool:
        return (await self._probe(kept, to_pass=lead, to_fail=lead)).lead < 0

    async def _causes(self, lead: int) -> list[Kept]:
        """Takes sets of changes that break the case away, until what is left does not."""
        causes: list[Kept] = []
        rest = self._everything
        while rest and len(causes) < _MOST_CAUSES and await self._fails(rest, lead):
            causes.append(await self._smallest_cause(rest, lead))
            rest -= causes[-1]
        return causes

    async def _smallest_cause(self, among: Kept, lead: int) -> Kept:
        """Finds the last change that a failure needs, then the last before it, and so on."""
        for hint in self._hints:
            if hint <= among and await self._fails(hint, lead):
                return hint

        needed: Kept = frozenset()
        candidates = sorted(among)
        while True:
            # It passes with the first `passing` candidates, and fails with the first `failing`.
            passing, failing = 0, len(candidates)
            while failing - passing > 1:
                middle = (passing + failing) // 2
                if await self._fails(needed | frozenset(candidates[:middle]), lead):
                    failing = middle
                else:
                    passing = middle
            needed |= {candidates[failing - 1]}
            candidates = candidates[: failing - 1]
            if not candidates or await self._fails(needed, lead):
                return needed

    async def _prove(self, causes: list[Kept]) -> list[Proof]:
        """Tests each suspect among the branch's harmless changes, since one may make up for it."""
        harmless = self._everything.difference(*causes)
        proofs = []
        for cause in causes:
            proven = {}
            for change in sorted(cause):
                tallies = await self._compare(harmless | cause, (harmless | cause) - {change})
                if tallies:
                    proven[change] = tallies
            for change, (with_it, without_it) in proven.items():
                proofs.append(Proof(change, with_it, without_it, frozenset(proven) - {change}))
        return proofs

    async def _compare(
        self, with_it: Kept, without_it: Kept
    ) -> tuple[TrackRecord, TrackRecord] | None:
        """Returns both tallies if the first is lower beyond chance, and else None."""
        for samples in _SAMPLES_OF_A_PROOF:
            worse, better = await together(
                self._fresh_tally(kept, samples) for kept in (with_it, without_it)
            )
            if chance_of_the_gap(worse, better) <= _CHANCE_ALLOWED_A_TEST:
                return worse, better
            is_hopeless = better.passes - worse.passes < samples // 3
            if is_hopeless:
                break
        return None

    async def _fresh_tally(self, kept: Kept, samples: int) -> TrackRecord:
        results = self._for_proofs[kept]
        first = _FIRST_NUMBER_OF_A_PROOF + len(results)
        results += await self._draw_several(kept, first, samples - len(results))
        return TrackRecord(sum(results[:samples]), samples)
