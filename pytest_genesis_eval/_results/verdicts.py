"""What the pages say of a run's verdict and of each suite's, in the terminal summary's words."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypedDict

from .._gate.result import Decision, GateOutcome
from .artifact import SuiteResult
from .text.comparison import account_summary, more_samples_lines, unproven_lines
from .text.gate import balance_lines, verdict_line
from .text.next_steps import next_steps
from .text.parts import Code, Line, ReportPart, plural
from .text.summary import failed_cases_text

Json = dict[str, Any]

_WORST_FIRST: tuple[GateOutcome, ...] = ("fail", "incomplete", "no-baseline", "partial", "pass")
_MEANING_FOR_SUITES = {
    "fail": "The merge is blocked by {suites}.",
    "incomplete": "Something was not measured in {suites}, so this is no pass.",
    "no-baseline": "Nothing blocks, but nothing was compared in {suites}.",
    "partial": "Nothing blocks, but cases were left out of {suites}.",
    "pass": "The merge is not blocked by any suite.",
}


class RunVerdict(TypedDict):
    """This is the verdict on a whole run, which is that of its worst suite or worse."""

    verdict: GateOutcome
    text: str
    suite: int
    """This is the index of the worst suite, which a reader should see first."""


class Paragraph(TypedDict):
    """This is a sentence of a report, or else lines whose spacing is kept."""

    text: str
    isCode: bool
    isWarning: bool


class GateWords(TypedDict):
    """This is what is said of the gate's decision on one suite."""

    headline: str
    balance: list[Paragraph]
    """This sets what was lost against what was won."""
    failedCases: str | None
    """This counts the failed cases by what the gate made of them, if it excused any."""
    account: list[Paragraph]
    """The account says what was compared, what was not, and what has changed."""
    doubts: list[Paragraph]
    nextSteps: list[str]


def run_verdict(run: Json) -> RunVerdict:
    """Judges a run as a whole. One that ended early is no pass, whatever its suites say."""
    verdicts = [suite["gate"]["verdict"] for suite in run["suites"]]
    if not verdicts:
        text = "Gate: incomplete. The cases could not be collected, so this is no pass."
        return RunVerdict(verdict="incomplete", text=text, suite=0)

    worst = min(verdicts, key=_WORST_FIRST.index)
    position = verdicts.index(worst)
    if worst not in ("fail", "incomplete") and not run["complete"]:
        cause = "The run ended early"
        if run.get("collectionErrors"):
            cause = "Some cases could not be collected"
        text = f"Gate: incomplete. {cause}, so this is no pass."
        return RunVerdict(verdict="incomplete", text=text, suite=position)

    suites = f"{Counter(verdicts)[worst]} of {plural(len(verdicts), 'suite')}"
    meaning = _MEANING_FOR_SUITES[worst].format(suites=suites)
    return RunVerdict(verdict=worst, text=f"Gate: {worst}. {meaning}", suite=position)


def gate_words(suite_json: Json, *, speaks_for_run: bool) -> GateWords:
    """Puts the gate's decision on a suite into words."""
    # Of the cases, these words need only the most samples that one has. The rest is slow to read.
    most_sampled = sorted(suite_json["cases"], key=lambda case: len(case["samples"]))[-1:]
    suite = SuiteResult.model_validate(suite_json | {"cases": most_sampled})
    # The first release did not note which cases it compared.
    has_account = "compared" in suite_json["gate"]
    return GateWords(
        headline=verdict_line(suite, speaks_for_run=speaks_for_run).text,
        balance=_paragraphs(balance_lines(suite)),
        failedCases=_failed_cases_text(suite_json["cases"]),
        account=_paragraphs(account_summary(suite)) if has_account else [],
        doubts=_paragraphs(_doubts(suite)),
        nextSteps=next_steps(suite, [], _flags(suite)),
    )


def _failed_cases_text(cases: list[Json]) -> str | None:
    return failed_cases_text(
        Decision.model_validate(case["gate"]) for case in cases if case["status"] == "failed"
    )


def _doubts(suite: SuiteResult) -> list[Line]:
    """Says what the suite test saw and could not prove."""
    gate = suite.gate
    lines = []
    if gate.suspicious:
        names = ", ".join(gate.suspicious)
        lines.append(Line(f"A drop is suspicious but unproven: {names}.", "warning"))
    for comparison in gate.comparisons:
        if not gate.blocks:
            lines.extend(unproven_lines(comparison))
        lines.extend(more_samples_lines(suite, comparison))
    return lines


def _flags(suite: SuiteResult) -> list[str]:
    return ["--genesis-variant", suite.variant] if suite.variant else []


def _paragraphs(parts: Iterable[ReportPart]) -> list[Paragraph]:
    paragraphs = []
    for part in parts:
        if isinstance(part, Code):
            paragraphs.append(Paragraph(text=part.text, isCode=True, isWarning=False))
        elif isinstance(part, Line):
            is_warning = part.tone in ("warning", "bad")
            paragraphs.append(Paragraph(text=part.text, isCode=False, isWarning=is_warning))
    return paragraphs
