"""Puts the results of a run that was split over several machines together again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from .._util.errors import InputError
from .artifact import Artifact, CaseResult, SuiteInfo, SuiteResult
from .artifact_file import new_artifact
from .assembly import assemble_suite


def merge_shards(artifacts: Sequence[Artifact], root: Path) -> Artifact:
    """Makes the artifact of the whole run. Raises InputError unless these are all its shards."""
    _check_shards(artifacts)
    suites = [_merge_suite(parts) for parts in _parts_of_each_suite(artifacts)]
    started = min(datetime.fromisoformat(artifact.started_at).timestamp() for artifact in artifacts)
    cut = not all(artifact.complete for artifact in artifacts)
    merged = new_artifact(root, started, suites, cut=cut)
    merged.git = artifacts[0].git  # The machine that merges may have another commit, or none.
    return merged


def info_of(suite: SuiteResult) -> SuiteInfo:
    """Returns what a result says of the suite itself, which is the same in every shard."""
    fields = {name: getattr(suite, name) for name in SuiteInfo.model_fields}
    if suite.setup.accepted_against:  # Judging the suite lists this anew.
        fields["setup"] = suite.setup.model_copy(update={"accepted": []})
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
    info.no_more_samples = "genesis-eval merge calls no model"
    merged = assemble_suite(info, cases)
    merged.calls.live = sum(part.calls.live for part in parts)
    return merged
