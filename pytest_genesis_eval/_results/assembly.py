"""Puts results together: those of a suite's cases, and those of a run's shards."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from .._checks.results import JudgeCall
from .._gate.behaviour import compare_behaviour
from .._gate.changes import edited_file
from .._gate.limits import Figures
from .._gate.result import Difference, GateResult
from .._gate.standard import Standard
from .._gate.verdict import Run, decide, open_differences
from .._models.paid import Paid, unknown_payment
from .._records.labels import Labelled, Labels, label_scores
from .._records.metrics import COST
from .._records.record import Record
from .._records.statistics import Statistics, Tally, statistics
from .._suite.gate_settings import GateSettings
from .._util.errors import InputError
from .._util.sums import known_sum, whole_sum
from .advice import advice
from .artifact import (
    Artifact,
    Calls,
    CaseResult,
    Counts,
    GateSetup,
    InstructionChange,
    JudgeUsage,
    SuiteInfo,
    SuiteResult,
)
from .artifact_file import new_artifact
from .text.differences import difference_lines


def assemble_suite(info: SuiteInfo, cases: list[CaseResult]) -> SuiteResult:
    """Works out a suite's statistics, advice and gate from its cases, given in any order."""
    cases = sorted(cases, key=lambda case: (case.file, case.line, case.id))
    info = _with_edited_files(info, cases)
    info, instruction_changes = _with_instructions(info, cases)
    stats, by_category, labels = _measure(cases)
    run = Run(
        cases=[case.lined_up() for case in cases],
        decisions={case.id: case.gate for case in cases},
        figures=_figures(cases, stats, by_category, labels),
        figures_at_ref=_figures_at_ref(cases) if any(case.at_ref for case in cases) else None,
        is_whole=len(cases) == info.suite_cases,
        is_shard=info.is_shard,
        has_unreadable_file=info.unreadable_files > 0,
        left_out=info.left_out,
    )
    gate = _verdict(info, run)

    fields = dict(info) | dict(stats)
    if not gate.lacks_samples:
        fields |= {"no_more_samples": None, "failed_draw": None}
    if info.setup.accepted_against:
        accepted = _accepted_lines(info.setup.standard(), run)
        fields["setup"] = info.setup.model_copy(update={"accepted": accepted})
    return SuiteResult(
        **fields,
        counts=_counts(cases),
        calls=_calls(cases),
        judge=_judge_usage(cases),
        sample_cost=_sample_cost(cases),
        gate=gate,
        advice=advice(stats, by_category, info.targets, info.max_attempts),
        by_category=by_category,
        by_tag=_statistics_by_name((tag, case) for case in cases for tag in set(case.tags)),
        labels=labels,
        instruction_changes=instruction_changes,
        cases=cases,
    )


def application_files(cases: Sequence[CaseResult]) -> set[str]:
    """Returns the files of the application, which a case that made no request cannot tell."""
    return {name for case in cases if case.used for name in case.used.application}


def _with_edited_files(info: SuiteInfo, cases: Sequence[CaseResult]) -> SuiteInfo:
    """Adds to the account what only running the cases could show."""
    application = application_files(cases)
    edits = [
        edited_file(case, file.path)
        for case in cases
        for file in case.edited_files
        if not (file.may_be_the_applications and file.name in application)
    ]
    return info.model_copy(update={"setup": _with_edits(info.setup, edits)})


def _with_instructions(
    info: SuiteInfo, cases: Sequence[CaseResult]
) -> tuple[SuiteInfo, list[InstructionChange]]:
    """Says how an application's prompts have changed, and whether its new baseline has them."""
    setup = info.setup
    if not (setup.instructions or setup.redrawn_instructions) or not any(c.sent for c in cases):
        return info, []
    from .instruction_changes import changes_since, drawn_before_an_edit

    changes = changes_since(setup.instructions, cases) if setup.instructions else []
    if setup.redrawn_instructions and not info.is_shard:
        stale = drawn_before_an_edit(setup.redrawn_instructions, cases)
        differences = setup.account.differences
        differences = [*differences, *(one for one in stale if one not in differences)]
        account = setup.account.model_copy(update={"differences": differences})
        setup = setup.model_copy(update={"account": account})
    return info.model_copy(update={"setup": setup}), changes


def _with_edits(setup: GateSetup, edits: Sequence[Difference]) -> GateSetup:
    others = [difference for difference in setup.account.differences if difference.file is None]
    account = setup.account.model_copy(update={"differences": [*others, *edits]})
    return setup.model_copy(update={"account": account})


def _verdict(info: SuiteInfo, run: Run) -> GateResult:
    setup = info.setup
    if not (setup.updating or setup.among_variants):
        return decide(setup.standard(), run)
    # Such a run is held to nothing. It only has to be complete.
    gate = decide(Standard(settings=GateSettings()), run)
    if setup.updating and gate.verdict == "no-baseline":
        gate.verdict = "pass" if run.is_whole else "partial"
        if setup.settings.behaviour == "block" and not run.is_shard:
            # A habit that seems to have ended would need accepting, so redraws first confirm it.
            _, gate.draw_next = compare_behaviour(setup.standard(), run.cases)
    return gate


def _accepted_lines(standard: Standard, run: Run) -> list[str]:
    """Lists what `--genesis-accept` lets through. An edited case has this run's own figure."""
    samples_of = {one.case.id: one.new for one in run.cases}
    remarks = []
    for difference in open_differences(standard, run):
        text = difference.text
        samples = samples_of.get(difference.name)
        if difference.subject == "case" and difference.fate == "changed" and samples:
            passes = sum(sample.passed_own for sample in samples)
            text += f" (passed {passes} of {len(samples)} in this run)"
        if difference.needs != "redraw":
            remarks.append((difference, text))
    return difference_lines(remarks)


def _measure(
    cases: Sequence[CaseResult],
) -> tuple[Statistics, dict[str, Statistics], Labels | None]:
    """Returns the statistics of all the cases, those of each category, and the labels' scores."""
    whole = Tally()
    answers = []
    for case in cases:
        whole.add_case(case.samples)
        if case.label:
            given = [record.answered_label for record in case.samples if record.answered_label]
            answers.append(Labelled(case.label, given))
    by_category = _statistics_by_name((case.category, case) for case in cases if case.category)
    return statistics(whole), by_category, label_scores(answers)


def _statistics_by_name(named_cases: Iterable[tuple[str, CaseResult]]) -> dict[str, Statistics]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for name, case in named_cases:
        tallies[name].add_case(case.samples)
    return {name: statistics(tallies[name]) for name in sorted(tallies)}


def _figures(
    cases: Sequence[CaseResult],
    stats: Statistics,
    by_category: Mapping[str, Statistics],
    labels: Labels | None,
) -> Figures:
    """Returns what limits are set on. A limit would pass on the cost of only some of the calls."""
    unpriced = {case.category for case in cases if _has_unknown_cost(case)}
    no_cost = {COST.name: None}
    categories = {
        name: one.metrics | no_cost if name in unpriced else one.metrics
        for name, one in by_category.items()
    }
    return Figures(stats.metrics | no_cost if unpriced else stats.metrics, categories, labels)


def _has_unknown_cost(case: CaseResult) -> bool:
    """Says whether a sample used tokens that have no price. A refused prompt uses none."""
    loops = [record.self_correction for record in case.samples]
    return any(loop.total_tokens and loop.total_cost is None for loop in loops)


def _figures_at_ref(cases: Sequence[CaseResult]) -> Figures:
    """Works out a run's figures by the ref's checks, and in the ref's categories."""
    as_at_ref = [
        case.but(
            samples=[record.by_standard for record in case.samples],
            category=(case.at_ref or case).category,
        )
        for case in cases
    ]
    return _figures(as_at_ref, *_measure(as_at_ref))


def _counts(cases: list[CaseResult]) -> Counts:
    statuses = Counter(case.status for case in cases)
    return Counts(
        cases=len(cases),
        passed=statuses["passed"],
        failed=statuses["failed"],
        errored=statuses["errored"],
        skipped=statuses["skipped"],
    )


def _all_records(cases: list[CaseResult]) -> Iterator[Record]:
    """Yields the samples and also the redraws, which are in no metric but did make calls."""
    for case in cases:
        yield from case.samples
        yield from case.redraws
        yield from case.of_old_prompt


def _calls(cases: list[CaseResult]) -> Calls:
    live = 0
    replayed = 0
    for record in _all_records(cases):
        attempts = [one for one in record.self_correction.history if one.requests_seen != "none"]
        for call in (call for attempt in attempts for call in attempt.calls):
            if call.replayed:
                replayed += 1
            else:
                live += 1
    return Calls(live=live, replayed=replayed)


def _judge_usage(cases: list[CaseResult]) -> JudgeUsage | None:
    calls: list[JudgeCall] = []
    for record in _all_records(cases):
        calls.extend(record.judge_calls)
    if not calls:
        return None
    replayed = sum(1 for call in calls if call.replayed)
    return JudgeUsage(
        calls=Calls(live=len(calls) - replayed, replayed=replayed),
        total_tokens=known_sum(call.tokens for call in calls),
        cost=whole_sum(call.cost for call in calls),
    )


def _sample_cost(cases: list[CaseResult]) -> float | None:
    """Returns the mean cost of the samples that ran to their end, unless a part is unknown."""
    loops = [one.self_correction for case in cases for one in case.samples if not one.error]
    total = known_sum(loop.total_cost for loop in loops)
    if total is None or any(map(_has_unknown_cost, cases)):
        return None
    return total / len(loops)


def with_paid(suite: SuiteResult, paid: Paid) -> SuiteResult:
    """Adds what the run paid, which takes in calls that no record shows."""
    # Such are those that were discarded, or made ahead for cases that were then never reached.
    live = max(suite.calls.live, paid.calls - paid.judge_calls)
    judge_calls = max(suite.judge.calls.live if suite.judge else 0, paid.judge_calls)
    if live + judge_calls > paid.calls:  # A process has ended without saying what it paid.
        counts = {"calls": live + judge_calls, "judge_calls": judge_calls}
        paid = paid.model_copy(update=counts) + unknown_payment()
    calls = Calls(live=live, replayed=suite.calls.replayed)
    return suite.model_copy(update={"calls": calls, "paid": paid})


def paid_in_all(suites: Iterable[SuiteResult]) -> Paid:
    """Adds up what was paid for these results. Those of earlier releases only count their calls."""
    total = Paid()
    for suite in suites:
        total += suite.paid or Paid(calls=suite.calls.live, is_whole=not suite.calls.live)
    return total


def merge_shards(
    artifacts: Sequence[Artifact],
    root: Path,
    settle: Callable[[list[SuiteResult]], list[SuiteResult]] = list,
) -> Artifact:
    """Makes the artifact of the whole run. Raises InputError unless these are all its shards.

    `settle` may give the merged suites the samples that their gates still want.
    """
    _check_shards(artifacts)
    suites = settle([_merge_suite(parts) for parts in _parts_of_each_suite(artifacts)])
    # Wherever runs are sorted by their starts, the whole must come after each of its parts.
    last = max(datetime.fromisoformat(artifact.started_at) for artifact in artifacts)
    started = (last + timedelta(milliseconds=1)).timestamp()
    cut = not all(artifact.complete for artifact in artifacts)
    merged = new_artifact(root, started, suites, cut=cut)
    merged.git = artifacts[0].git  # The machine that merges may have another commit, or none.
    return merged


def info_of(suite: SuiteResult) -> SuiteInfo:
    """Returns what a result says of the suite itself, which is the same in every shard."""
    fields = {name: getattr(suite, name) for name in SuiteInfo.model_fields}
    # Judging the suite lists the edited files anew, and what is accepted.
    fields["setup"] = _with_edits(suite.setup, [])
    if suite.setup.accepted_against:
        fields["setup"].accepted = []
    return SuiteInfo(**fields)


def _check_shards(artifacts: Sequence[Artifact]) -> None:
    """Raises InputError unless each shard of one split, of one commit, is there once."""
    shards = [artifact.shard for artifact in artifacts if artifact.shard]
    totals = {shard.of for shard in shards}
    if len(shards) < len(artifacts) or len(totals) > 1:
        raise InputError("every artifact must come from --genesis-shard I/N, with the same N.")

    total = shards[0].of
    times_given = Counter(shard.index for shard in shards)
    for index in range(1, total + 1):
        if times_given[index] != 1:
            fault = "is missing" if times_given[index] == 0 else "is given more than once"
            raise InputError(f"shard {index}/{total} {fault}. Name each shard's artifact once.")

    commits = {artifact.git.commit for artifact in artifacts}
    if len(commits) > 1:
        raise InputError("the shards are of different commits. Run them all on one.")


def _parts_of_each_suite(artifacts: Sequence[Artifact]) -> list[list[SuiteResult]]:
    """Groups the shards' results by suite and variant. Every shard must have every one."""
    by_suite: dict[tuple[str, str | None], list[SuiteResult]] = defaultdict(list)
    for artifact in artifacts:
        for suite in artifact.suites:
            by_suite[suite.path, suite.variant].append(suite)

    groups = list(by_suite.values())
    if not groups or any(len(parts) < len(artifacts) for parts in groups):
        raise InputError("a shard lacks a suite: it failed to collect it, or ran other paths.")
    return groups


def _merge_suite(parts: Sequence[SuiteResult]) -> SuiteResult:
    cases: list[CaseResult] = []
    for part in parts:
        cases.extend(part.cases)

    info = info_of(parts[0])
    suites_differ = any(info_of(part) != info for part in parts)
    cases_overlap = len({case.id for case in cases}) < len(cases)
    if suites_differ or cases_overlap:
        raise InputError(
            f"the shards of {info.path} differ in their prompt, cases, settings or baseline. "
            "Run them all on one commit with the same flags."
        )
    info.is_shard = False
    return with_paid(assemble_suite(info, cases), paid_in_all(parts))
