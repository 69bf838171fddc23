"""Reports which of two variants is better, and on which cases."""

from collections.abc import Iterator, Sequence

from ..artifact import Contest
from .comparison import comparison_blocks
from .parts import Line, ReportPart, one_line, plural


def contest_summary(contest: Contest) -> Iterator[ReportPart]:
    """Reports a contest: its winner, the cases that b won and lost, and the metrics of both."""
    yield Line(f"genesis: {contest.path}: {contest.a} against {contest.b}", "title")
    yield _winner_line(contest)
    yield Line(f"{contest.b} won {_cases_text(contest.won)}")
    yield Line(f"{contest.b} lost {_cases_text(contest.lost)}")
    yield from comparison_blocks(contest.comparison, (contest.a, contest.b))


def _winner_line(contest: Contest) -> Line:
    if not contest.complete:
        return Line("No winner can be named: some cases were not measured.", "bad")
    if contest.winner:
        return Line(f"{contest.winner} is better, beyond noise.", "good")
    return Line("No clear winner. More cases or --genesis-samples may show one.", "warning")


def _cases_text(case_ids: Sequence[str]) -> str:
    count = plural(len(case_ids), "case")
    if not case_ids:
        return f"{count}."
    return f"{count}: {one_line(', '.join(case_ids), 200)}"
