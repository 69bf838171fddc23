"""`blame`, `coverage` and `suggest` start, show their progress and end through this module."""

import asyncio
import json
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Coroutine, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from .._gating.gated_suite import GatedSuite, GateOptions
from .._gating.ref.suites import Ref
from .._records.record import Record
from .._results.text.parts import Line, ReportPart, plural
from .._suite.suite import Suite
from .._trials.sampling import TrialCase, Trials
from .._util.errors import InputError, NoMeasurement
from .._util.files import shown, state_folder
from .._util.jsondata import digest
from .._util.secrets import redact_document
from .output import show

_SECONDS_A_DAY = 86_400
_SECONDS_BETWEEN_NOTES = 5
_MOST_CASES_LISTENED_TO = 100


def load_cases(suite: Suite, ref: Ref | None = None) -> tuple[GatedSuite, list[TrialCase]]:
    """Reads a suite's cases and its baseline. Any faulty case file raises InputError."""
    gated = GatedSuite(suite, GateOptions(ref=ref))
    if gated.contents.errors:
        raise InputError("\n".join(gated.contents.errors.values()))
    return gated, [TrialCase(gated, entry) for entry in gated.contents.entries]


class TrialCommand:
    """Holds one command's trials, and tells the user how far they have come."""

    def __init__(
        self,
        options: Namespace,
        suite: Suite,
        *,
        kept_days: int,
        about: str = "",
        folder_name: str = "",
    ) -> None:
        """Recordings are apart for each value of `about`, and go once they are `kept_days` old."""
        self._options = options
        if options.recordings:
            folder = options.recordings.resolve()
            _check_recordings_folder(folder, suite)
        else:
            of_the_command = state_folder(suite.root) / (folder_name or options.command)
            _remove_old_folders(of_the_command, kept_days)
            folder = of_the_command / digest([suite.name, about], 12)
        self.trials = Trials(suite, folder, options.max_calls, self._note_progress)
        self.was_interrupted = False
        self._done = 0
        self._whole = ""
        self._noted_at = time.monotonic()

    def listen(self, cases: Iterable[TrialCase]) -> dict[str, Record]:
        """Has the trials see an application's prompts, with no call. Returns what they replayed."""
        some = list({case.id: case for case in cases if not case.task.case.skip}.values())
        with redirect_stdout(self.stream):
            return asyncio.run(self.trials.listen(some[:_MOST_CASES_LISTENED_TO]))

    def run(self, work: Coroutine[Any, Any, None], whole: str) -> None:
        """Does the work to its end. `whole` says how much there is of it, as in "3 cases"."""
        self._whole = whole
        print(f"Looking into {whole}.", file=sys.stderr)

        async def work_and_close() -> None:
            try:
                await work
            finally:
                await self.trials.close()

        try:
            # What an application prints must not get into the JSON.
            with redirect_stdout(self.stream):
                asyncio.run(work_and_close())
        except KeyboardInterrupt:
            self.was_interrupted = True

    def count_one_done(self) -> None:
        """Notes that one more part of the whole is done."""
        self._done += 1

    def report(self, parts: Iterable[ReportPart], as_json: dict[str, Any]) -> None:
        """Prints the report, and under `--json` the data."""
        calls = Line(f"Calls: {self._calls()}.")
        show([*parts, calls], self.stream)
        if self._options.json:
            # GitHub Actions reads `##[` anywhere in a line as the start of a command.
            print(redact_document(json.dumps(as_json, indent=1)).replace("##[", "##\\u005b"))

    def raise_if_stopped(self, cause: NoMeasurement | None) -> None:
        """Ends the command with the cause of a stop, once its results so far have been printed."""
        sys.stdout.flush()
        if self.was_interrupted:
            raise KeyboardInterrupt
        if cause is not None:
            raise cause

    @property
    def stream(self) -> TextIO:
        """Text for people goes here. Under `--json`, standard output holds the JSON alone."""
        return sys.stderr if self._options.json else sys.stdout

    def report_estimate(self, sentence: str, calls: int) -> None:
        """Prints what `--dry-run` has to say."""
        show([Line(sentence), Line("Calls that an earlier try recorded are free.")], self.stream)
        if self._options.json:
            print(json.dumps({"estimatedCalls": calls}))

    def _calls(self) -> str:
        return f"{self.trials.live_calls:,} live, {self.trials.replayed_calls:,} replayed"

    def _note_progress(self) -> None:
        if time.monotonic() - self._noted_at >= _SECONDS_BETWEEN_NOTES:
            self._noted_at = time.monotonic()
            calls = plural(self.trials.live_calls, "live call")
            print(f"{self._done} of {self._whole} done, after {calls}", file=sys.stderr)


def _check_recordings_folder(folder: Path, suite: Suite) -> None:
    if folder.is_file():
        raise InputError(f"--recordings {shown(folder)} is a file. Name a folder.")
    if folder == suite.recordings.resolve():
        raise InputError("--recordings names the suite's own recordings. Name another folder.")
    if folder.is_relative_to(suite.folder.resolve()):
        names = folder.relative_to(suite.folder.resolve()).parts
        if not any(name.startswith(("_", ".")) for name in names):
            raise InputError(
                f"pytest would read the files in --recordings {shown(folder)} as cases. "
                "Name a folder outside the suite, or one whose name starts with `_`."
            )


def _remove_old_folders(parent: Path, kept_days: int) -> None:
    """Old answers must not speak for today's model."""
    oldest_kept = time.time() - kept_days * _SECONDS_A_DAY
    for folder in parent.glob("*/"):
        times = [path.stat().st_mtime for path in folder.glob("*.json")]
        if times and min(times) < oldest_kept:
            shutil.rmtree(folder, ignore_errors=True)
