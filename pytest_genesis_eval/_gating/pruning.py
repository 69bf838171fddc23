"""Finds the recordings that no case or baseline needs."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._engine.engine import Engine
from .._models.limits import CallControl, Share
from .._models.recorder import RECORDING_NAME, CallPolicy, Survey, name_stem, read_recording
from .._models.recording import Recording
from .._suite.functions import file_in_id
from .._suite.layout import project_root, suites_below
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement
from .._util.files import shown
from .baseline_file import read_baseline
from .gated_suite import GatedSuite, GateOptions

_ABANDONED_SECONDS = 3600

_SampleNumbers = dict[str, set[int]]
"""These samples have recordings, by the stem that a case gives to its files' names."""


def unneeded_recordings(folders: Sequence[Path]) -> list[Path]:
    """Returns the files that can be removed from the recordings of the suites in these folders."""
    # A suite that was not named may share a folder of recordings with one that was.
    suites = _every_suite_and_variant(folders)
    recording_folders = {suite.recordings for suite in suites if suite.folder in folders}
    unneeded: list[Path] = []
    for folder in sorted(recording_folders):
        users = [suite for suite in suites if suite.recordings == folder]
        unneeded.extend(_unneeded_in(folder, users))
        unneeded.extend(_abandoned_in(folder))
    return unneeded


def _every_suite_and_variant(folders: Sequence[Path]) -> list[Suite]:
    root = project_root(folders[0])
    suites = [Suite(folder, root) for folder in sorted({*folders, *suites_below(root)})]
    variants = []
    for suite in suites:
        for name in suite.settings.variants:
            variants.append(Suite(suite.folder, root, variant=name))
    return suites + variants


def _unneeded_in(folder: Path, suites: Sequence[Suite]) -> Iterator[Path]:
    """Yields the recordings that none of these suites replays or has in its baseline."""
    candidates = set()
    sample_numbers: _SampleNumbers = defaultdict(set)
    for path in folder.glob("*.json"):
        name = RECORDING_NAME.fullmatch(path.name)
        if name:
            candidates.add(path)
            sample_numbers[name["stem"]].add(int(name["sample"]))

    ids_in_baselines: set[str] = set()
    for suite in suites:
        candidates -= asyncio.run(_replayable(suite, sample_numbers))
        ids_in_baselines.update(_ids_in_baseline(suite))

    for path in sorted(candidates):
        try:
            recording = read_recording(path)
        except NoMeasurement as error:
            raise InputError(f"{error}\nNothing in {shown(folder)} was removed.") from None
        if recording is None or recording.id in ids_in_baselines:
            continue
        if not _may_serve_a_function(recording, suites):
            yield path


def _may_serve_a_function(recording: Recording, suites: Sequence[Suite]) -> bool:
    """Only pytest can run a test function, so its recordings stay for as long as its file does."""
    file = file_in_id(recording.case_id)
    return file is not None and any((suite.folder / file).is_file() for suite in suites)


def _abandoned_in(folder: Path) -> Iterator[Path]:
    """Yields the files left by runs that were killed in the middle of a write."""
    for path in folder.glob(".*.tmp"):
        if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
            yield path


def _ids_in_baseline(suite: Suite) -> Iterator[str]:
    baseline = read_baseline(suite.folder)
    if baseline is None:
        return
    for case in baseline.cases:
        for sample in case.samples:
            yield from sample.recording_ids


async def _replayable(suite: Suite, sample_numbers: _SampleNumbers) -> set[Path]:
    """Returns every recording that some run of the suite, as it stands, could replay."""
    gated = GatedSuite(suite, GateOptions())
    contents = gated.contents
    if contents.errors:
        first_problem = next(iter(contents.errors.values()))
        raise InputError(f"{first_problem}\nNothing was removed.")
    if suite.model.identity is None and sample_numbers:
        raise InputError(
            f"{suite.name} cannot be replayed as it is set up here, so nothing shows which "
            "recordings it needs. Set its depends_on or workflow id, or delete the folder."
        )
    if any(model.provider.lacks_address for model in suite.models.values()):
        raise InputError(
            f"a variable in a URL of {suite.name} is not set, so no recording matches. Set it."
        )

    survey = Survey()
    engine = Engine(suite, CallPolicy(survey=survey), CallControl(), Share())
    for entry in contents.entries:
        task = gated.task(entry)
        numbers: set[int] = set()
        for case_id in (task.id, *task.former_ids):
            numbers.update(sample_numbers.get(name_stem(case_id), ()))
        for number in numbers:
            record = await engine.run(task, number)
            if record.error and not record.error.not_called:
                raise InputError(f"{entry.task.id}: {record.error.message}\nNothing was removed.")
    await engine.close()
    return survey.replayed
