"""Says whether the merge is blocked, and by what."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..._gate.result import ANSWERS, Blocker, GateOutcome
from ..._records.metrics import MACRO_F1, PASS_RATE
from ..artifact import CaseResult, SuiteResult
from .differences import difference_lines
from .failure import about_lines, failing_sample, first_failure
from .parts import Line, Tone, names_text, one_line, plural, remark_lines

_FEWEST_LOSSES_OF_A_TRADE = 2
_NOUN_OF_BLOCKER = {
    "case": "case",
    "lapsed": "case",
    "limit": "limit",
    "change": "change",
    "behaviour": "behaviour change",
    "fixed": "fixed case",
    "gain": "gain",
}
WORST_FIRST: tuple[GateOutcome, ...] = ("fail", "incomplete", "no-baseline", "partial", "pass")
_MEANING_FOR_SUITES: dict[GateOutcome, tuple[str, Tone]] = {
    "fail": ("The merge is blocked by {suites}.", "bad"),
    "incomplete": ("Something was not measured in {suites}, so this is no pass.", "bad"),
    "no-baseline": ("Nothing blocks, but nothing was compared in {suites}.", "warning"),
    "partial": ("Nothing blocks, but cases were left out of {suites}.", "warning"),
    "pass": ("The merge is not blocked by any suite.", "good"),
}


def judge_run(
    verdicts: Sequence[GateOutcome], *, is_complete: bool, has_collection_errors: bool
) -> tuple[GateOutcome, Line]:
    """Judges a run by its suites' verdicts. One that ended early is no pass, whatever they say."""
    worst = min(verdicts, key=WORST_FIRST.index, default=None)
    if worst is None:
        cause = "The cases could not be collected"
    elif worst in ("fail", "incomplete") or is_complete:
        meaning, tone = _MEANING_FOR_SUITES[worst]
        suites = f"{Counter(verdicts)[worst]} of {plural(len(verdicts), 'suite')}"
        return worst, Line(f"Gate: {worst}. {meaning.format(suites=suites)}", tone)
    elif has_collection_errors:
        cause = "Some cases could not be collected"
    else:
        cause = "The run ended early"
    return "incomplete", Line(f"Gate: incomplete. {cause}, so this is no pass.", "bad")


def balance_lines(suite: SuiteResult) -> Iterator[Line]:
    """Sets what was lost against what was won, among rows and among cases that block alone."""
    gate = suite.gate
    if _FEWEST_LOSSES_OF_A_TRADE <= len(gate.regressed) <= len(gate.improved):
        yield Line(
            f"{plural(len(gate.regressed), 'case')} lost and {len(gate.improved):,} won, as after "
            "a change of model. Each blocks by itself. If you have dozens of examples, and not "
            'requirements, set gate.cases = "together".',
            "warning",
        )
    rows = gate.comparison
    if rows and rows.is_of_rows and (rows.fresh_cases or gate.lost_rows or gate.won_rows):
        lost = plural(len(gate.lost_rows), "row")
        yield Line(f"{lost} lost, {len(gate.won_rows):,} won, of {rows.cases:,} judged together.")


def verdict_line(suite: SuiteResult, *, speaks_for_run: bool = True) -> Line:
    """Says in one line what the gate decided about a suite.

    Only a suite whose verdict is also its run's may say that nothing blocks the merge.
    """
    nothing = "Nothing" if speaks_for_run else "Nothing in this suite"
    outcome = suite.gate.verdict
    if outcome == "fail":
        return Line(_fail_text(suite), "bad")
    if outcome == "incomplete":
        return Line(_incomplete_text(suite), "bad")
    if suite.is_gone:
        return Line("Gate: no-baseline. The suite is gone, which was accepted.", "warning")
    if suite.setup.among_variants:
        return Line("Gate: no-baseline. A variant is gated only when it runs alone.", "warning")
    if outcome == "no-baseline":
        return Line(f"Gate: no-baseline. {nothing} blocks, but nothing was compared.", "warning")
    if suite.setup.updating:
        return Line(f"Gate: {outcome}. This run draws the baseline.", "good")
    if outcome == "partial":
        selected = f"{suite.counts.cases} of {suite.suite_cases} cases"
        text = f"Gate: partial. {nothing} blocks in {selected}; the suite test needs all."
        return Line(text, "warning")
    meaning = "The merge is not blocked" if speaks_for_run else "This suite does not block"
    return Line(f"Gate: pass. {meaning}.", "good")


def _fail_text(suite: SuiteResult) -> str:
    blockers = suite.gate.blocks
    causes = _counted_blockers(suite) + _fallen_metrics(blockers)

    *first, last = causes
    all_causes = f"{', '.join(first)} and {last}" if first else last
    text = f"Gate: fail. The merge is blocked by {all_causes}."
    kinds = {blocker.kind for blocker in blockers}
    if "case" in kinds and suite.setup.baseline_cases is None:
        where = f" at {suite.setup.ref}" if suite.setup.ref else ""
        text += f" With no baseline{where}, every failure blocks."
    if suite.setup.ref and kinds & {"lapsed", "change"}:
        text += f" It differs from {suite.setup.ref} in ways that a reviewer must see."
    if "behaviour" in kinds and suite.gate.behaviour:
        unconfirmed = {note.id for note in suite.gate.behaviour.unconfirmed}
        if others := unconfirmed - {blocker.name for blocker in blockers}:
            text += f" Another {plural(len(others), 'case')} may have changed too."
    if suite.gate.incomplete_because:
        text += f" {suite.gate.incomplete_because}."
    return text


def _counted_blockers(suite: SuiteResult) -> list[str]:
    """Counts the blockers of each kind. A case that also behaves otherwise counts once."""
    names_by_noun: dict[str, set[str]] = {noun: set() for noun in _NOUN_OF_BLOCKER.values()}
    for blocker in suite.gate.blocks:
        kind = "behaviour" if blocker.name == ANSWERS else blocker.kind
        if kind in _NOUN_OF_BLOCKER:
            names_by_noun[_NOUN_OF_BLOCKER[kind]].add(blocker.name)
    names_by_noun[_NOUN_OF_BLOCKER["behaviour"]] -= names_by_noun["case"]
    return [plural(len(names), noun) for noun, names in names_by_noun.items() if names]


def _fallen_metrics(blockers: Sequence[Blocker]) -> list[str]:
    """Names the drop once, however many metrics show it."""
    names = {blocker.name for blocker in blockers if blocker.kind == "metric"}
    if PASS_RATE.name in names:
        return ["a lower pass rate"]
    return ["lower scores"] if len(names) > 1 else [f"a lower {name}" for name in names]


def _incomplete_text(suite: SuiteResult) -> str:
    cause = suite.gate.incomplete_because or "Not every case was measured"
    text = f"Gate: incomplete. {cause}, so this is no pass."
    if suite.setup.updating:
        text += " The baseline is unchanged."
    return text


def block_lines(suite: SuiteResult) -> list[str]:
    """Writes an entry for each thing that blocks the merge.

    Failed cases come last: the other blockers are few, and nothing else shows them.
    """
    return [*lines_beside_cases(suite), *case_entries(suite)]


def lines_beside_cases(suite: SuiteResult, *, with_behaviour: bool = True) -> list[str]:
    """Writes a line for each cause that blocks the merge and is no failed case."""
    left_out = ("case",) if with_behaviour else ("case", "behaviour")
    blockers = [blocker for blocker in suite.gate.blocks if blocker.kind not in left_out]
    by_label = _drops_that_follow(suite)
    others = [one for one in blockers if one.difference is None and one not in by_label]
    lines = difference_lines((one.difference, one.reason) for one in blockers if one.difference)
    lines += remark_lines((one.title or one.name, one.reason) for one in others)
    if by_label:
        lines.append("With that, " + "; ".join(f"{one.name} {one.reason}" for one in by_label))
    return lines


def _drops_that_follow(suite: SuiteResult) -> list[Blocker]:
    """Returns the drops in a classifier's scores, if they only spell out a lower pass rate."""
    drops = [blocker for blocker in suite.gate.blocks if blocker.kind == "metric"]
    if all(drop.name != PASS_RATE.name for drop in drops):
        return []
    of_suite = {name for one in suite.gate.comparisons for name in one.metrics} - {MACRO_F1.name}
    return [drop for drop in drops if drop.name not in of_suite]


def case_entries(suite: SuiteResult) -> list[str]:
    """Says of each failed case that blocks why it does, and on further lines what it is about."""
    return [
        "\n  ".join([f"{case.shown_as}: {reason}", *about_lines(case)])
        for case, reason in _blocking_cases(suite)
    ]


def case_lines(suite: SuiteResult, most: int | None) -> list[str]:
    """Says why the failed cases block, with the commonest reason first.

    If that takes more than `most` lines, the last one only names the other cases.
    """
    names_by_reason = defaultdict(list)
    for case, reason in _blocking_cases(suite):
        names_by_reason[reason].append(case.shown_as)
    groups = sorted(names_by_reason.items(), key=lambda group: -len(group[1]))
    lines = [f"{names_text(names)}: {reason}" for reason, names in groups]
    if most is None or len(lines) <= most:
        return lines
    others = [name for _, names in groups[most - 1 :] for name in names]
    return [*lines[: most - 1], f"Also: {names_text(others)}"]


def _blocking_cases(suite: SuiteResult) -> Iterator[tuple[CaseResult, str]]:
    cases = {case.id: case for case in suite.cases}
    for blocker in suite.gate.blocks:
        if blocker.kind == "case":
            case = cases[blocker.name]
            yield case, blocker.reason or _first_failure(case)


def _first_failure(case: CaseResult) -> str:
    sample = failing_sample(case)
    if sample is None:
        return ""
    return one_line(first_failure(case, sample), 120)
