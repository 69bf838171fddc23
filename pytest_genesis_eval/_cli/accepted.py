"""`genesis-eval accepted` says whether a reviewer has accepted all that blocks a run.

The job's comment keeps the list that it shows. When the label is added, that list becomes the
accepted one, and it stays so until the label is taken off.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from .._results.acceptance import LABEL, Item, ReadList, code_of, items_of
from .._results.artifact_file import read_artifact
from .._results.text.parts import Line, ReportPart, listed, one_line
from .._util.formats import Stored
from .._util.secrets import redact
from .output import show
from .pull_request import PullRequest, Unavailable, current_pull_request, labels_of_the_job

_OPENING = "<!-- accepted "
_CLOSING = " -->"
_NEWS_LISTED = 10
_NEWS_LENGTH = 200


class Acceptance(Stored):
    """The job's comment keeps this, in a line that is not displayed."""

    shown: ReadList = Field(default_factory=ReadList)
    label_event: int | None = None
    """The label had last been added by this event when `shown` was put on display."""
    accepted: ReadList = Field(default_factory=ReadList)

    @classmethod
    def of(cls, request: PullRequest) -> "Acceptance":
        """Reads what is accepted now. Raises Unavailable."""
        bodies = [one.body for one in request.job_comments() if one.is_surely_ours]
        kept = cls._kept_in(bodies[0]) if bodies else cls()
        event = request.event_that_added(LABEL)
        if event is None:
            return cls()
        accepted = kept.accepted if event == kept.label_event else kept.shown
        return cls(label_event=event, accepted=accepted)

    @classmethod
    def _kept_in(cls, body: str) -> "Acceptance":
        """Only the second line counts, since cases and models write much of the rest."""
        line = "".join(body.splitlines()[1:2])
        try:
            return cls.model_validate_json(line.removeprefix(_OPENING).removesuffix(_CLOSING))
        except ValidationError:
            return cls()

    def line_showing(self, items: Sequence[Item]) -> str:
        """Writes the line for a comment that displays these items."""
        kept = self.model_copy(update={"shown": ReadList.of(items)})
        return f"{_OPENING}{kept.model_dump_json()}{_CLOSING}"

    def what_is_left(self, items: Sequence[Item]) -> Iterator[ReportPart]:
        """Tells a reviewer which items the label does not cover, if it is there."""
        news = self.accepted.news_in(items)
        if news and self.label_event is not None and not has_own_label(items):
            yield Line(f"The label {LABEL} was added before these were listed as they are:", "bad")
            yield listed([one_line(item.text, _NEWS_LENGTH) for item in news], _NEWS_LISTED)
            yield Line("To accept the list as it is now, take the label off and add it again.")


def read_items(report: Path) -> list[Item]:
    """Returns what there is to accept in a run, which may have left no artifact."""
    return items_of(read_artifact(report)) if report.exists() else []


def _own_label(items: Sequence[Item]) -> str:
    return f"{LABEL}-{code_of(items)}"


def has_own_label(items: Sequence[Item]) -> bool:
    """Says whether a label names just this list. That takes no token, so it serves a fork."""
    return _own_label(items) in labels_of_the_job()


def run(options: Namespace) -> int:
    """Gives 0 only if the run has something to accept, and all of it is accepted."""
    items = read_items(options.report)
    if not items:
        show([Line("This run has nothing that a label can accept.")])
        return 1
    objections = [] if has_own_label(items) else list(_objections(items))
    if not objections:
        show([Line("A reviewer has accepted all that blocks this run.", "good")])
        return 0
    way = f"Where the job cannot comment, the label {_own_label(items)} accepts just this list."
    show([*objections, Line(way)])
    return 1


def _objections(items: Sequence[Item]) -> Iterator[ReportPart]:
    try:
        acceptance = Acceptance.of(current_pull_request())
    except Unavailable as reason:
        yield Line(redact(f"What was accepted cannot be read: {reason}"), "bad")
        return
    if acceptance.label_event is None:
        yield Line(f"Nothing is accepted: the label {LABEL} is not there.")
    yield from acceptance.what_is_left(items)
