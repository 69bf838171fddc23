"""Defines what the controller and its workers tell each other.

xdist's channels carry only built-in values, so each message is a TypedDict. The controller of
every xdist run imports this, so it stays light.
"""

from typing import Literal, TypedDict

PROGRESS_SECONDS = 10

# A worker gives these as reasons for skipping an item. They do not make the case a skipped one.
NOT_REACHED = "not reached: the run was stopped"
ELSEWHERE = "another worker runs this case"

Wanted = dict[int, dict[str, list[int]]]
"""The gate wants the samples of these numbers, by the suite's position in the plan and the case."""


class SuiteItems(TypedDict):
    """Says which of pytest's items are the cases of one suite."""

    indices: list[int]
    """These are positions in `session.items`, which is the same on every worker."""
    most_workers: int


class PlanMessage(TypedDict):
    """A worker sends this when it has collected, to say which cases will run."""

    kind: Literal["plan"]
    plan_json: str
    suites: list[SuiteItems]
    """These are in the order of the plan's suites."""


class ProgressMessage(TypedDict):
    """A worker sends this line for the terminal when it has waited long for a case."""

    kind: Literal["progress"]
    line: str


class PresenceMessage(TypedDict):
    """A worker sends these when its first case begins, and when it will draw no more samples."""

    kind: Literal["begun", "done"]


class ReadyMessage(TypedDict):
    """A worker sends this with its late samples so far, and waits to be told what to draw."""

    kind: Literal["ready"]
    ending_json: str


class EndingMessage(TypedDict):
    """A worker sends this at its end, with what no test's report has carried."""

    kind: Literal["ending"]
    ending_json: str


class ShareMessage(TypedDict):
    """The controller sends this to give a worker some cases of one suite."""

    kind: Literal["share"]
    suite: int
    """This is the suite's position in the plan."""
    share_index: int
    share_count: int
    indices: list[int]
    """These are positions in `session.items`."""


class StopMessage(TypedDict):
    """The controller sends this to make a worker end its calls and start no more."""

    kind: Literal["stop"]
    reason: str


class DrawMessage(TypedDict):
    """The controller answers the ready workers with what to draw next, which may be nothing."""

    kind: Literal["draw"]
    wanted: Wanted


ToController = PlanMessage | ProgressMessage | PresenceMessage | ReadyMessage | EndingMessage
ToWorker = ShareMessage | StopMessage | DrawMessage
