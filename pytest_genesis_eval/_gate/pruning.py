"""Finds the recordings that no case or baseline needs."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._engine.engine import Engine
from .._models.caller import NOT_CALLED, CallPolicy, Survey
from .._models.limits import CallControl, Share
from .._models.recording_files import RECORDING_NAME, name_stem, read_recording
from .._suite.contents import read_contents
from .._suite.layout import project_root, suites_below
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement
from .._util.files import shown
from .baseline_file import read_baseline

_ABANDONED_SECONDS = 3600


async def _replayable(suite: Suite, samples: dict[str, set[int]]) -> set[Path]:
    """Every recording that some run of the suite, as it stands, could replay."""
    contents, survey = read_contents(suite), Survey()
    for problem in contents.errors.values():
        raise InputError(f"{problem}\nNothing was removed.")
    if suite.model.identity is None and samples:
        raise InputError(
            f"{suite.name} cannot be replayed as it is set up here, so nothing shows which "
            f"recordings it needs. Set its depends_on or workflow id, or delete the folder."
        )
    for model in suite.models.values():
        if model.provider.lacks_address:
            raise InputError(
                f"a variable in a URL of {suite.name} is not set, so no recording matches. Set it."
            )
    engine = Engine(suite, CallPolicy(survey=survey), CallControl(), Share())
    for entry in contents.entries:
        for number in samples.get(name_stem(entry.task.id), ()):
            error = (await engine.run(entry.task, number)).error
            if error and error.message != NOT_CALLED:
                raise InputError(f"{entry.task.id}: {error.message}\nNothing was removed.")
    return survey.replayed


def _unneeded_in(folder: Path, suites: Sequence[Suite]) -> Iterator[Path]:
    files, samples = set(), defaultdict(set)
    for path in folder.glob("*.json"):
        if name := RECORDING_NAME.fullmatch(path.name):
            files.add(path)
            samples[name["stem"]].add(int(name["sample"]))
    in_baselines = set()
    for suite in suites:
        files -= asyncio.run(_replayable(suite, samples))
        for case in baseline.cases if (baseline := read_baseline(suite.folder)) else ():
            in_baselines |= {id for sample in case.samples for id in sample.recording_ids}
    for path in sorted(files):
        try:
            recording = read_recording(path)
        except NoMeasurement as error:
            raise InputError(f"{error}\nNothing in {shown(folder)} was removed.") from None
        if recording and recording.id not in in_baselines:
            yield path
    # Left by a run that was killed in the middle of a write.
    yield from (
        p for p in folder.glob(".*.tmp") if time.time() - p.stat().st_mtime > _ABANDONED_SECONDS
    )


def unneeded_recordings(folders: Sequence[Path]) -> list[Path]:
    root = project_root(folders[0])
    # A suite that was not named may share a folder of recordings with one that was.
    suites = [Suite(folder, root) for folder in sorted({*folders, *suites_below(root)})]
    suites += [Suite(s.folder, root, (), name) for s in suites for name in s.settings.variants]
    return [
        path
        for place in sorted({suite.recordings for suite in suites if suite.folder in folders})
        for path in _unneeded_in(place, [suite for suite in suites if suite.recordings == place])
    ]
