"""`genesis-eval blame` finds which edits of the prompt broke which cases."""

from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from .._blame.blame import Blame, LastRun, last_run
from .._blame.report import blame_annotations, blame_json, blame_report
from .._gating.earlier import at_ref, usual_ref, without_flags
from .._gating.ref.suites import Ref
from .._publishing import COMMENT_BYTES
from .._results.text.github import append_job_summary
from .._results.text.parts import Code, Line, ReportPart, markdown, plural, terminal_lines
from .._suite.functions import file_in_id
from .._trials.sampling import TrialCase
from .._util.errors import InputError, suggest
from .._util.files import read_text, write_atomically
from .._util.secrets import redact
from .output import show
from .suites import one_suite
from .trials import TrialCommand, load_cases

_SAID_BEFORE = "Blame has searched these changes for these cases before, and reported:"


class _Chosen(NamedTuple):
    cases: list[TrialCase]
    functions: list[str]
    """These are the ids of test functions, which only pytest can run."""
    source: str
    """This sentence says where the cases come from."""
    needs_screening: bool = False


def run(options: Namespace) -> int:
    """Searches for the culprits, prints them with their evidence, and gives the exit status."""
    if options.once and (options.json or options.dry_run):
        raise InputError("--once repeats a report for people, so it takes no --json or --dry-run.")
    suite = one_suite(options.suite, options.overrides, options.variant)
    last = last_run(suite)
    command = TrialCommand(options, suite, kept_days=1, about=last.run_id if last else "")
    ref_name = options.ref or usual_ref(suite)
    with ExitStack() as copies:
        ref = copies.enter_context(closing(Ref(ref_name, flag="--ref"))) if ref_name else None
        gated, cases = load_cases(suite, ref)
        chosen = _choose(cases, options.cases, last)
        if gated.instructions:
            replayed = command.listen([*chosen.cases, *cases])
            is_cleared = not (options.cases or chosen.cases or chosen.needs_screening)
            if last and is_cleared and not last.has_replies_of(replayed):
                chosen = _reliable(cases, "The application does not replay as in the last run")
        earlier = at_ref(gated, ref) if ref else without_flags(suite)
        blame = Blame(command.trials, earlier, chosen.cases, searches_all=bool(options.cases))

    # It lies among the recordings, which are what a CI job keeps between runs.
    kept_report = suite.default_recordings / f".blame-{blame.question}-{options.max_calls}.txt"
    if options.once and kept_report.is_file():
        again: list[ReportPart] = [Line(_SAID_BEFORE, "title"), Code(read_text(kept_report))]
        show(again)
        _publish(again, blame, options.markdown)
        return 0

    to_do = plural(len(blame.cases if chosen.needs_screening else blame.open_cases), "case")
    if options.dry_run:
        changes = plural(len(blame.changes.listed), "change")
        calls = blame.expected_calls()
        more = " A change of behaviour takes more." if chosen.needs_screening else ""
        command.report_estimate(
            f"{chosen.source} With {changes} since {earlier.name}, blame would take about "
            f"{plural(calls, 'call')} for {to_do}, if one change broke them.{more}",
            calls,
        )
        return 0

    if blame.open_cases or chosen.needs_screening:
        command.run(blame.run(command.count_one_done, screens=chosen.needs_screening), to_do)
    parts = list(blame_report(blame, chosen.source, chosen.functions))
    command.report(parts, blame_json(blame, suite.root))
    _publish(parts, blame, options.markdown)
    for annotation in blame_annotations(blame):
        print(annotation, file=command.stream)
    has_ended = blame.stopped_by is None or command.trials.is_out_of_calls
    if options.once and has_ended and not command.was_interrupted:
        write_atomically(kept_report, redact("\n".join(one.text for one in terminal_lines(parts))))
    command.raise_if_stopped(blame.stopped_by)
    return 0


def _publish(parts: list[ReportPart], blame: Blame, summary: Path | None) -> None:
    append_job_summary(parts)
    if summary and blame.cases:
        before = read_text(summary) + "\n" if summary.exists() else ""
        report = markdown(parts, COMMENT_BYTES - len(before.encode()))
        write_atomically(summary, before + redact(report))


def _choose(cases: list[TrialCase], named: list[str], last: LastRun | None) -> _Chosen:
    by_id = {case.id: case for case in cases}
    if named:
        id_of_row = {case.place: case.id for case in cases}
        ids = list(dict.fromkeys(one if one in by_id else id_of_row.get(one, one) for one in named))
        for case_id in ids:
            if case_id not in by_id and not file_in_id(case_id):
                raise InputError(f"there is no case {case_id!r}. {suggest(case_id, by_id)}")
        source = f"You named {plural(len(ids), 'case')}."
    elif last is None:
        return _reliable(cases, "The suite has no run here")
    elif not _speaks_for(last, by_id):
        return _reliable(cases, "The last run was not a whole run of this prompt")
    else:
        departures = {one.id: one for one in last.departures}
        for case in cases:
            case.departure = departures.get(case.id)
        ids = [case.id for case in last.regressed] or list(departures)
        source = _about_the_run(last)
    functions = [case_id for case_id in ids if case_id not in by_id and file_in_id(case_id)]
    return _Chosen([by_id[case_id] for case_id in ids if case_id in by_id], functions, source)


def _reliable(cases: list[TrialCase], reason: str) -> _Chosen:
    """Without a run, only a case that used to pass reliably can show a loss in a few samples."""
    judged = [case for case in cases if not case.is_excused]
    reliable = [case for case in judged if case.guards]
    source = f"{reason}, so the reliable cases are asked first."
    if others := len(judged) - len(reliable):
        source += (
            f" That leaves out {plural(others, 'case')}: to cover all, run pytest before blame."
        )
    return _Chosen(reliable, [], source, needs_screening=True)


def _speaks_for(last: LastRun, by_id: dict[str, TrialCase]) -> bool:
    """Says whether a run was of the present prompt, and either found or ruled out a regression."""
    for case in last.result.cases:
        if case.id in by_id and case.prompt_hash != by_id[case.id].info.prompt_hash:
            return False
    is_complete = last.result.is_whole and not last.result.gate.incomplete_because
    return is_complete or bool(last.regressed or last.departures)


def _about_the_run(last: LastRun) -> str:
    sentence = f"In the last run, {plural(len(last.regressed), 'case')} regressed."
    if last.departures:
        sentence = "In the last run, behaviour changed. Blame searches the cases that show it best."
    if last.result.gate.incomplete_because:
        sentence += " That run was incomplete, so others may have."
    elif not last.result.is_whole:
        sentence += f" It ran {len(last.result.cases)} of the suite's {last.result.suite_cases}."
    elif not last.departures and any(one.kind == "behaviour" for one in last.result.gate.blocks):
        if last.regressed:
            sentence += " Blame traces the failed checks, and not the change of behaviour."
        else:
            sentence += " Blame cannot trace a change of behaviour of this kind without a check."
    return sentence
