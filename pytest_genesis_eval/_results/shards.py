"""One run split over several machines, and put together again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from .._gate.run_info import SuiteInfo
from .._suite.contents import Contents
from .._util.errors import InputError
from .artifact import Artifact, Shard, SuiteResult
from .artifact_file import new_artifact
from .assembly import assemble_suite


def ids_in_shard(contents: Contents, shard: Shard) -> set[str]:
    """Decided on the whole suite, so that no order or selection moves a case."""
    return set(sorted(entry.task.id for entry in contents.entries)[shard.index - 1 :: shard.of])


def _check_shards(artifacts: Sequence[Artifact]) -> None:
    shards = [artifact.shard for artifact in artifacts if artifact.shard]
    if len(shards) < len(artifacts) or len({shard.of for shard in shards}) > 1:
        raise InputError("every artifact must come from --genesis-shard I/N, with the same N.")
    seen, total = Counter(shard.index for shard in shards), shards[0].of
    for index in range(1, total + 1):
        if seen[index] != 1:
            fault = "is given more than once" if seen[index] else "is missing"
            raise InputError(f"shard {index}/{total} {fault}. Name each shard's artifact once.")
    if len({artifact.git.commit for artifact in artifacts}) > 1:
        raise InputError("the shards are of different commits. Run them all on one.")


def info_of(suite: SuiteResult) -> SuiteInfo:
    return SuiteInfo(**{name: getattr(suite, name) for name in SuiteInfo.model_fields})


def _merged(parts: Sequence[SuiteResult]) -> SuiteResult:
    infos = [info_of(part) for part in parts]
    cases = [case for part in parts for case in part.cases]
    if any(info != infos[0] for info in infos) or len({c.id for c in cases}) < len(cases):
        raise InputError(
            f"the shards of {parts[0].path} differ in their prompt, cases, settings or baseline. "
            "Run them all on one commit with the same flags."
        )
    return assemble_suite(infos[0], cases, sum(part.calls.live for part in parts))


def merge_shards(artifacts: Sequence[Artifact], root: Path) -> Artifact:
    _check_shards(artifacts)
    parts = defaultdict(list)
    for suite in (suite for artifact in artifacts for suite in artifact.suites):
        parts[suite.path, suite.variant].append(suite)
    if not parts or any(len(some) < len(artifacts) for some in parts.values()):
        raise InputError("a shard lacks a suite: it failed to collect it, or ran other paths.")
    started = min(datetime.fromisoformat(a.started_at).timestamp() for a in artifacts)
    cut = not all(artifact.complete for artifact in artifacts)
    merged = new_artifact(root, started, [_merged(some) for some in parts.values()], cut=cut)
    merged.git = artifacts[0].git
    return merged
