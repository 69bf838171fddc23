"""Defines what the controller and its workers tell each other.

xdist's channels carry only built-in values, so each message is a TypedDict. The controller of
every xdist run imports this, so it stays light.
"""

from typing import Literal, TypedDict

# A worker gives these as reasons for skipping an item. They do not make the case a skipped one.
NOT_REACHED = "not reached: the run was stopped"
ELSEWHERE = "another worker runs this case"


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
    """A worker sends these when its first case begins, and when it will show no more samples."""

    kind: Literal["begun", "done"]


class ShowingMessage(TypedDict):
    """A worker sends its samples before each look of the suite test, and waits for everyone's."""

    kind: Literal["showing"]
    showing_json: str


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


class ShowingsMessage(TypedDict):
    """The controller answers a showing with those of all workers, or with None if one is absent."""

    kind: Literal["showings"]
    showings_json: list[str] | None


ToController = PlanMessage | ProgressMessage | PresenceMessage | ShowingMessage | EndingMessage
ToWorker = ShareMessage | StopMessage | ShowingsMessage
