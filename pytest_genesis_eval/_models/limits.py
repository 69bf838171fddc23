"""The run's limits on live calls: a stop, the number in flight, and the budgets."""

import asyncio
import os
from collections import Counter
from dataclasses import dataclass, field

from pydantic import Field

from .._util.clock import monotonic
from .._util.errors import NoMeasurement
from .._util.formats import Written
from .concurrency import ServiceLimit
from .paid import Paid

_POLL_SECONDS = 0.1
_MOST_CALLS_AT_ONCE = 128


class RunSettings(Written):
    """The `[run]` table says how a suite's cases are run, and what they may spend."""

    concurrency: int = Field(
        16,
        ge=1,
        description="At most this many calls are made at the same time, across all workers. "
        "Unset, it rises to as many as 128 while a model's service keeps up.",
    )
    samples: int = Field(
        1,
        ge=1,
        description="Each case is run this many times. Each of those runs is called a sample. "
        "Unset, a small suite whose requests have changed takes up to 5.",
    )
    requests_per_minute: float | None = Field(
        None, gt=0, description="Each model is called at most this many times a minute."
    )
    max_calls: int | None = Field(
        None,
        ge=0,
        description="The run stops as incomplete if it needs more calls than this. Replayed "
        "answers do not count.",
    )
    max_cost: float | None = Field(
        None,
        ge=0,
        description="The run stops as incomplete once it has spent this many dollars. Calls that "
        "are under way can take it past that.",
    )
    ahead: bool = Field(
        True,
        description="With `true`, cases run in the background before pytest reaches them. With "
        "`false`, each case runs in its turn, under all its fixtures.",
    )
    recordings: str | None = Field(
        None,
        description="The model's answers are recorded in this folder. Without it, they go under "
        "`.genesis/recordings`.",
    )

    @property
    def chosen_samples(self) -> int | None:
        """The settings ask for this many samples of each case, unless they leave that open."""
        return self.samples if "samples" in self.model_fields_set else None


@dataclass(frozen=True)
class Share:
    """This process is number `index` among `of` that divide a run's limits between them."""

    index: int = 0
    of: int = 1

    def part(self, total: int) -> int:
        """Returns this process's part of a total. The first processes take the remainder."""
        each, remainder = divmod(total, self.of)
        if self.index < remainder:
            return each + 1
        return each


@dataclass
class CallControl:
    """Controls the live calls of one process, across suites. Any thread may stop them."""

    stopped_by: NoMeasurement | None = None
    counts: Counter[str] = field(default_factory=Counter)
    _places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(0))
    _place_count: int = 0
    _cores: asyncio.Semaphore | None = None
    _service_limits: dict[str, ServiceLimit] = field(default_factory=dict)

    def stop(self, cause: NoMeasurement) -> None:
        """Stops the run's live calls. The first cause is the one that is reported."""
        if self.stopped_by is None:
            self.stopped_by = cause

    def stop_if_fatal(self, error: NoMeasurement | None) -> None:
        """Stops the run's live calls if this error would meet them all."""
        if error is not None and error.stops_run:
            self.stop(error)

    def check(self) -> None:
        """Raises NoMeasurement if the run has been stopped."""
        cause = self.stopped_by
        if cause is not None:
            raise NoMeasurement(str(cause), retryable=cause.retryable, stops_run=True)

    async def sleep(self, seconds: float) -> None:
        """Waits this long, but raises NoMeasurement as soon as the run is stopped."""
        end = monotonic() + seconds
        while (left := end - monotonic()) > 0:
            self.check()
            await asyncio.sleep(min(left, _POLL_SECONDS))

    def cores(self, share: Share) -> asyncio.Semaphore:
        """Returns the semaphore that gives each running command one of this process's cores."""
        if self._cores is None:
            own_cores = share.part(os.cpu_count() or 1)
            self._cores = asyncio.Semaphore(max(1, own_cores))
        return self._cores

    def places_for_calls(self, at_least: int) -> asyncio.Semaphore:
        """Returns the semaphore for calls in flight, grown to `at_least` places if it had fewer.

        Suites share it, so that together they stay within the largest `concurrency`.
        """
        while self._place_count < at_least:
            self._place_count += 1
            self._places.release()
        return self._places

    def limit_of(self, address: str, allowance: "Allowance") -> ServiceLimit:
        """Returns what finds a service's limit, for all its models and all suites."""
        first = ServiceLimit(allowance.concurrency, allowance.share.part(_MOST_CALLS_AT_ONCE))
        return self._service_limits.setdefault(address, first)


class Allowance:
    """Counts what one process spends on one suite, whichever of its models is called."""

    def __init__(self, settings: RunSettings, share: Share) -> None:
        self.share = share
        self.concurrency = max(1, share.part(settings.concurrency))
        self.least_gap = 0.0
        """At least this many seconds lie between the starts of two calls to one model."""
        if settings.requests_per_minute:
            self.least_gap = 60 * share.of / settings.requests_per_minute
        self._settings = settings
        self.started = 0
        """This many live calls have started."""
        self._max_calls = settings.max_calls
        self._max_calls_as_written = f"run.max_calls = {settings.max_calls}"
        self.paid = Paid()
        self._cost_unknown = False

    def bound_by_flag(self, max_calls: int) -> None:
        """Lets a command's `--max-calls` take the place of `run.max_calls`."""
        self._max_calls = max_calls
        self._max_calls_as_written = f"--max-calls {max_calls}"

    @property
    def is_used_up(self) -> bool:
        """As many calls have started, or as much has been spent, as is allowed."""
        return self._is_out_of_calls or self._is_out_of_money

    @property
    def _is_out_of_calls(self) -> bool:
        return self._max_calls is not None and self.started >= self.share.part(self._max_calls)

    @property
    def _is_out_of_money(self) -> bool:
        max_cost = self._settings.max_cost
        return max_cost is not None and self.paid.known_cost >= max_cost / self.share.of

    def take(self) -> None:
        """Counts a call that is about to start. Raises NoMeasurement if no more may start."""
        if self._is_out_of_calls:
            raise self._used_up(self._max_calls_as_written)
        max_cost = self._settings.max_cost
        if max_cost is not None:
            if self._cost_unknown:
                raise NoMeasurement(
                    "run.max_cost cannot hold, since a reply's cost is unknown. Set model.price.",
                    stops_run=True,
                )
            if self._is_out_of_money:
                raise self._used_up(f"run.max_cost = {max_cost:g}")
        self.started += 1

    def spend(self, cost: float | None, tokens: int | None) -> None:
        """Counts a reply, with its cost in dollars. None means that the amount is unknown."""
        is_known = cost is not None
        self.paid += Paid(calls=1, tokens=tokens or 0, known_cost=cost or 0, is_whole=is_known)
        if not is_known:
            self._cost_unknown = True

    def _used_up(self, setting: str) -> NoMeasurement:
        limit = setting
        if self.share.of > 1:
            limit = f"This worker's share (1 of {self.share.of}) of {setting}"
        return NoMeasurement(
            f"{limit} is used up. Raise it, or run again to go on from here.",
            stops_run=True,
        )
