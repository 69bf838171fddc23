"""`genesis-eval compare`."""

from argparse import Namespace
from collections.abc import Iterator

from .._gate.comparison import compare, worsenings
from .._gate.samples import answer_text
from .._results.artifact import Artifact, SuiteResult
from .._results.artifact_file import read_artifact
from .._results.run_pairs import changed_cases, pair_runs, passes
from .._results.text.failure import failing_sample
from .._results.text.gate import answer_change, comparison_blocks, listed
from .._results.text.parts import Line, ReportPart
from .._results.text.summary import title
from .._util.errors import EXIT_TRY_AGAIN, InputError
from .output import show


def _matched(old: Artifact, new: Artifact) -> list[tuple[SuiteResult, SuiteResult]]:
    if len(old.suites) == len(new.suites) == 1:
        return [(old.suites[0], new.suites[0])]
    olds = {(suite.path, suite.variant): suite for suite in old.suites}
    return [(olds[s.path, s.variant], s) for s in new.suites if (s.path, s.variant) in olds]


def _changed(old: SuiteResult, new: SuiteResult) -> Iterator[ReportPart]:
    lines = []
    for before, after in changed_cases(old, new):
        lines.append(f"{after.id}: passed {passes(before)}, now {passes(after)}")
        good = next((sample for sample in before.samples if sample.passed), None)
        if good and (bad := failing_sample(after)):
            lines += [f"  {line}" for line in answer_change(answer_text(good), answer_text(bad))]
    if lines:
        yield Line("Changed cases, the worst first:")
        yield listed(lines, 200)
    olds, news = ({(c.id, c.fingerprint) for c in suite.cases} for suite in (old, new))
    if apart := sorted({id for id, _ in olds ^ news}):
        yield Line("Not compared, since they are new, gone or edited:")
        yield listed(apart)


def run(options: Namespace) -> int:
    old_run, new_run = read_artifact(options.old), read_artifact(options.new)
    worse, compared = False, 0
    for old, new in _matched(old_run, new_run):
        pairs, settings = pair_runs(old, new), new.basis.settings
        comparison = compare(pairs, settings)
        blocks = [f"{b.name}: {b.reason}" for b in worsenings(pairs, comparison, settings)]
        worse, compared = worse or bool(blocks), compared + comparison.cases
        verdict = (
            [Line("Worse:", "bad"), listed(blocks)]
            if blocks
            else [Line("No metric is worse beyond noise.")]
        )
        show(
            [
                Line(title(new), "title"),
                *verdict,
                *comparison_blocks(comparison, ("old", "new")),
                *_changed(old, new),
            ]
        )
    complete = old_run.complete and new_run.complete
    if not compared and complete:
        raise InputError("the artifacts have no case in common. Compare two runs of one suite.")
    print("compare cannot redraw, so one changed case may be noise. pytest with a baseline can.")
    if not complete:
        print("A run is incomplete: its errored cases were left out, so this is no pass.")
    return 1 if worse else 0 if complete else EXIT_TRY_AGAIN
