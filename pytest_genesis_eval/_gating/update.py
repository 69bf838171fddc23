"""Draws a new baseline from a run, and says what that accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .._gate.account import Remark, remark_lines
from .._gate.baseline import (
    BASELINE_VERSION,
    LONGEST_ANSWER,
    WHOLE_CASE,
    Baseline,
    BaselineCase,
    Sample,
    TrackRecord,
    is_reliable,
)
from .._gate.case_decision import CaseRules, keeps, standings
from .._gate.evidence import Evidence
from .._gate.matching import KnownCase
from .._gate.redrawn import Redrawn, worse_than_before
from .._gate.result import GateBasis
from .._gate.run_info import CaseResult, SuiteInfo
from .._gate.samples import Observation, answer_text, to_sample, twin_of
from .._util.jsondata import shorten
from .baseline_file import read_baseline, write_baseline


def line_of(result: CaseResult) -> BaselineCase:
    """Makes a case's line from its samples, as yet without its track records."""
    records = result.samples
    typical = next((record for record in records if record.passed), records[0] if records else None)
    calls = [call for record in records for call in record.self_correction.calls]
    return BaselineCase(
        id=result.id,
        fingerprint=result.fingerprint,
        inputs=result.inputs,
        sent_inputs=result.sent_inputs,
        text=result.text,
        is_named=result.title is None,
        former_ids=result.former_ids if any(call.replayed for call in calls) else [],
        prompt=result.prompt_hash,
        excused=result.marked_xfail or not records,
        checks=[check.model_copy(update={"slot": ""}) for check in result.checks],
        answer=shorten(answer_text(typical), LONGEST_ANSWER) if typical else None,
        samples=[to_sample(record, result.checks) for record in records],
    )


def track_records(
    basis: GateBasis,
    rules: CaseRules,
    seen: Sequence[Observation],
    samples: Sequence[Sample],
    keys: Sequence[str],
) -> dict[str, TrackRecord]:
    """Returns the guards of a new line, which has these `samples` of the checks with these `keys`.

    An old guard stays, with the new samples added, unless `seen` shows that it never holds.
    """
    held = dict(_carried_over(basis, rules, seen))
    if WHOLE_CASE not in held and is_reliable(samples):
        held[WHOLE_CASE] = TrackRecord(sum(sample.passed for sample in samples), len(samples))
    if WHOLE_CASE in held:
        return {WHOLE_CASE: held[WHOLE_CASE]}  # A check that never holds fails the whole case.
    for key in keys:
        if not any(key in sample.failed for sample in samples):
            held.setdefault(key, TrackRecord(len(samples), len(samples)))
    return dict(sorted(held.items()))


def _carried_over(
    basis: GateBasis, rules: CaseRules, seen: Sequence[Observation]
) -> Iterator[tuple[str, TrackRecord]]:
    pairing = rules.known
    if pairing is None or rules.xfail:
        return
    fresh = [one for one in seen if twin_of(one.sample, pairing.old) is None]
    new_key_of = {old: new for new, old in pairing.old_key_of.items()} | {WHOLE_CASE: WHOLE_CASE}
    for guard, standing in standings(basis, rules, seen).items():
        if standing.state != "broken" and guard in pairing.line.guards:
            passes, samples = pairing.line.guards[guard]
            passes += sum(keeps(guard, one) for one in fresh)
            yield new_key_of[guard], TrackRecord(passes, samples + len(fresh))


def _new_line(basis: GateBasis, result: CaseResult) -> BaselineCase:
    if not result.samples and result.baseline is not None:
        # A skipped case has no new samples, so it keeps its old ones.
        changes = {"id": result.id, "former_ids": result.former_ids, "excused": True}
        return result.baseline.model_copy(update=changes)
    line = line_of(result)
    if result.samples:
        evidence = Evidence.of(result)
        keys = [check.key for check in result.checks if check.slot]
        line.held = track_records(basis, evidence.rules, evidence.seen, line.samples, keys)
    return line


def update_baseline(folder: Path, suite: SuiteInfo, results: list[CaseResult]) -> None:
    """Writes the baseline from a complete run, and notes in `suite` what that accepted."""
    lines = [_new_line(suite.basis, result) for result in results]
    new = Baseline(
        format_version=BASELINE_VERSION,
        prompt_hash=suite.basis.prompt_hash,
        recorded_as=[suite.path],
        gate=suite.basis.settings,
        cases=lines,
    )
    is_whole = len(results) == suite.suite_cases
    if not is_whole:
        _add_unvisited(new, folder, results)
    records = [record for result in results for record in result.samples]
    calls = [call for record in records for call in record.self_correction.calls]
    if not is_whole or any(call.replayed for call in calls):
        new.recorded_as += suite.former_paths
    write_baseline(folder, new)
    suite.basis.accepted = _accepted(suite.basis, results, lines, is_whole=is_whole)


def _add_unvisited(new: Baseline, folder: Path, results: Sequence[CaseResult]) -> None:
    """Keeps the old lines of the other cases: a selection cannot tell them from deleted ones."""
    old = read_baseline(folder)
    if old is None:
        return
    replaced = {result.id for result in results}
    replaced.update(result.baseline.id for result in results if result.baseline)
    new.cases = [*new.cases, *(line for line in old.cases if line.id not in replaced)]
    new.prompt_hash = old.prompt_hash  # Lines of version 1 have no hash of their own.


def _accepted(
    basis: GateBasis,
    results: Sequence[CaseResult],
    lines: Sequence[BaselineCase],
    *,
    is_whole: bool,
) -> list[str]:
    """Lists, in words, every way in which the new baseline may ask less than the old one did."""
    visited = {result.id for result in results}
    differences = [
        difference
        for difference in basis.account.differences
        if difference.needs not in ("nothing", "no-feedback")
        and (is_whole or difference.subject == "limit" or difference.name in visited)
    ]
    said_to_be_excused = {result.id for result in results if result.may_be_excused}
    redrawn = []
    for result, line in zip(results, lines, strict=True):
        excuse = "excused" if result.id in said_to_be_excused else None
        case = replace(KnownCase.of_line(line), title=result.title, excuse=excuse)
        redrawn.append(Redrawn(case, result.label, result.baseline, line, result.label_in_any_case))
    differences += worse_than_before(redrawn, basis.settings)
    return remark_lines([Remark(one.title or one.name, one.text) for one in differences])
