"""The dashboard finds its runs here: the project's own latest ones, and the imported ones."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from pydantic_core import from_json
from sqlalchemy import select

from ..._results.artifact_file import make_whole
from ..._results.verdicts import run_verdict
from ..._util.errors import InputError
from ..._util.files import shown
from ..._util.jsondata import brief
from .case_history import NOT_RUN, FlakyCase, Showing, flakiest, showing_of
from .database import Database
from .records import UnknownId
from .tables import runs

Json = dict[str, Any]
"""An artifact and its parts stay the JSON that was read, since a large one is slow to validate."""

_MOST_IMPORTED_RUNS = 200
_MOST_RUNS_IN_HISTORY = 30
_CACHED_RUNS = 3


class SuiteHead(TypedDict):
    """A head is what the list of runs shows of one suite in one run.

    A run that could not collect any suite has one head, without a path.
    """

    run: str
    suite: int
    """This is the suite's index in its run."""
    startedAt: str
    git: Json | None
    shard: Json | None
    runVerdict: str
    path: str | None
    variant: str | None
    model: str
    counts: dict[str, int]
    metrics: dict[str, float | None]
    intervals: dict[str, list[float]]
    verdict: str
    whole: bool
    """The run selected every case of the suite, whether or not it could measure them."""
    amongVariants: bool


class UnreadableRun(TypedDict):
    """This names a run that is in no list, and says why."""

    where: str
    reason: str


class PastRun(TypedDict):
    """This names one suite in one run."""

    run: str
    suite: int
    startedAt: str


class CaseHistory(TypedDict):
    """A history says how each case of a suite fared in the latest runs."""

    runs: list[PastRun]
    marks: dict[str, str]
    """Each case has one letter for each of the runs, oldest first."""
    flakiest: list[FlakyCase]


class _Digest(NamedTuple):
    """A digest is what is remembered of one suite in one run."""

    head: SuiteHead
    showings: dict[str, Showing]
    """These stand by the cases' ids."""


class RunShelf:
    """The shelf reads runs from the project's folder and from the database, and caches them."""

    def __init__(self, root: Path, database: Database) -> None:
        self._folder = root / ".genesis" / "runs"
        self._database = database
        self._digests_by_run: dict[str, list[_Digest]] = {}
        self._unreadable: list[UnreadableRun] = []
        self._reading = threading.Lock()
        self._read_cached = lru_cache(maxsize=_CACHED_RUNS)(self._read)

    def run(self, run_id: str) -> Json:
        """Gives a run's artifact, or raises UnknownId."""
        with self._reading:  # a page asks for one large run several times at once
            return self._read_cached(run_id)

    def suite(self, run_id: str, index: int) -> Json:
        """Gives one suite of a run, or raises UnknownId."""
        suites = self.run(run_id)["suites"]
        if not 0 <= index < len(suites):
            raise UnknownId(f"the run {run_id} has no suite {index}.")
        return dict(suites[index])

    def heads(self) -> list[SuiteHead]:
        """Lists every suite of every run, newest first."""
        return [digest.head for digest in self._digests_newest_first()]

    def unreadable(self) -> list[UnreadableRun]:
        """Lists the runs that `heads` leaves out, since they cannot be read."""
        self._digests_newest_first()
        return self._unreadable

    def history(self, run_id: str, index: int) -> CaseHistory:
        """Gives the statuses of a suite's cases up to this run, and names the flakiest cases."""
        suite = self.suite(run_id, index)
        past = self._past_of(suite, until=self.run(run_id)["startedAt"])

        marks = {}
        showings_by_case = {}
        for case in suite["cases"]:
            showings = [digest.showings.get(case["id"]) for digest in past]
            marks[case["id"]] = "".join(one.letter if one else NOT_RUN for one in showings)
            showings_by_case[case["id"]] = [one for one in showings if one]
        past_runs = [
            PastRun(run=head["run"], suite=head["suite"], startedAt=head["startedAt"])
            for head, _ in past
        ]
        return CaseHistory(runs=past_runs, marks=marks, flakiest=flakiest(showings_by_case))

    def _past_of(self, suite: Json, until: str) -> list[_Digest]:
        """Finds the last runs of the same suite and variant up to a time, oldest first."""
        past = []
        for digest in reversed(self._digests_newest_first()):
            head = digest.head
            is_same_suite = head["path"] == suite["path"] and head["variant"] == suite["variant"]
            if is_same_suite and head["startedAt"] <= until:
                past.append(digest)
        return past[-_MOST_RUNS_IN_HISTORY:]

    def _digests_newest_first(self) -> list[_Digest]:
        imported_ids = self._imported_ids()
        files = self._local_files()
        by_run = {}
        unreadable = []
        # The newest are read last, so that they are the ones that stay in the cache.
        for run_id in dict.fromkeys([*reversed(imported_ids), *files]):
            try:
                by_run[run_id] = self._digests_of(run_id)
            except (UnknownId, FileNotFoundError):
                continue  # A new run has just removed this old one.
            except (
                InputError,
                OSError,
                AttributeError,
                LookupError,
                TypeError,
                ValueError,
            ) as error:
                where = shown(files[run_id]) if run_id in files else f"The imported run {run_id}"
                unreadable.append(UnreadableRun(where=where, reason=_why_unreadable(error)))
        self._digests_by_run = by_run
        self._unreadable = unreadable

        digests = []
        for of_one_run in by_run.values():
            digests.extend(of_one_run)
        digests.sort(key=lambda one: (one.head["startedAt"], -one.head["suite"]), reverse=True)
        return digests

    def _digests_of(self, run_id: str) -> list[_Digest]:
        remembered = self._digests_by_run.get(run_id)
        if remembered:
            return remembered
        run = self.run(run_id)
        if not run["suites"]:
            return [_Digest(_head_without_suite(run_id, run), {})]
        return [_digest(run_id, run, index) for index in range(len(run["suites"]))]

    def _read(self, run_id: str) -> Json:
        text = self._stored_text(run_id)
        if text is None:
            raise UnknownId(
                f"there is no run {brief(run_id)}. Only the latest 50 are kept, unless imported."
            )
        try:
            run: Json = from_json(text)
        except ValueError as error:
            raise InputError(f"the run {run_id} is damaged: {error}") from None
        make_whole(run, f"the run {run_id}")
        return run

    def _stored_text(self, run_id: str) -> bytes | str | None:
        path = self._local_files().get(run_id)
        if path is not None:
            return path.read_bytes()

        text: str | None = None
        with self._database.reading() as connection:
            if run_id.isprintable():  # PostgreSQL refuses text that holds a NUL
                text = connection.scalar(select(runs.c.json).where(runs.c.id == run_id))
        return text

    def _local_files(self) -> dict[str, Path]:
        """Finds the project's own runs by id, which follows the first hyphen of a file's name."""
        oldest_first = sorted(self._folder.glob("*.json"))
        return {path.stem.split("-", 1)[-1]: path for path in oldest_first}

    def _imported_ids(self) -> list[str]:
        newest = select(runs.c.id).order_by(runs.c.timestamp.desc()).limit(_MOST_IMPORTED_RUNS)
        with self._database.reading() as connection:
            return list(connection.scalars(newest))


def _why_unreadable(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "it lacks parts that every run has"


def _head_without_suite(run_id: str, run: Json) -> SuiteHead:
    verdict = run_verdict(run)["verdict"]
    return SuiteHead(
        run=run_id,
        suite=0,
        startedAt=run["startedAt"],
        git=run["git"],
        shard=run["shard"],
        runVerdict=verdict,
        path=None,
        variant=None,
        model="",
        counts={},
        metrics={},
        intervals={},
        verdict=verdict,
        whole=False,
        amongVariants=False,
    )


def _digest(run_id: str, run: Json, index: int) -> _Digest:
    suite = run["suites"][index]
    head = _head_without_suite(run_id, run)
    head.update(
        {
            "suite": index,
            "path": suite["path"],
            "variant": suite["variant"],
            "model": suite["model"],
            "counts": suite["counts"],
            "metrics": suite["metrics"],
            "intervals": suite["intervals"],
            "verdict": suite["gate"]["verdict"],
            "whole": len(suite["cases"]) == suite["suiteCases"],
            "amongVariants": suite["basis"]["amongVariants"],
        }
    )
    return _Digest(head, {case["id"]: showing_of(case, suite) for case in suite["cases"]})
