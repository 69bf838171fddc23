"""The dashboard finds its runs here: the project's own latest ones, and the imported ones."""

import threading
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from pydantic_core import from_json
from sqlalchemy import select

from ..._results.artifact_file import make_whole
from ..._util.errors import InputError
from ..._util.jsondata import brief
from .database import Database
from .records import UnknownId
from .tables import runs

Json = dict[str, Any]
"""An artifact and its parts stay the JSON that was read, since a large one is slow to validate."""

_MOST_IMPORTED_RUNS = 200
_MOST_RUNS_IN_HISTORY = 30
_MOST_FLAKY_CASES = 10
_CACHED_RUNS = 3

_PASSED = "P"
_FAILED = "F"
_NOT_RUN = " "
_LETTER_OF_STATUS = {"passed": _PASSED, "failed": _FAILED, "errored": "E", "skipped": _NOT_RUN}


class SuiteHead(TypedDict):
    """A head is what the list of runs shows of one suite in one run."""

    path: str
    variant: str | None
    model: str
    counts: dict[str, int]
    metrics: dict[str, float | None]
    intervals: dict[str, list[float]]
    run: str
    suite: int
    """This is the suite's index in its run."""
    startedAt: str
    git: Json | None
    verdict: str
    whole: bool
    """A whole run was completed, and has every case of the suite."""


class CaseHistory(TypedDict):
    """A history says how each case of a suite fared in the latest runs."""

    marks: dict[str, str]
    """Each case has one letter for each run, oldest first."""
    flakiest: list[tuple[str, int]]
    """These cases changed most often under one prompt, each this many times."""


class _Digest(NamedTuple):
    """A digest is what is remembered of one suite in one run."""

    head: SuiteHead
    prompt_hash: str
    letters: dict[str, str]
    """This holds the letter of each case's status, by the case's id."""

    def letter_of(self, case_id: str) -> str:
        """Gives the letter of a case's status, which is blank if the run did not have the case."""
        return self.letters.get(case_id, _NOT_RUN)


class RunShelf:
    """The shelf reads runs from the project's folder and from the database, and caches them."""

    def __init__(self, root: Path, database: Database) -> None:
        self._folder = root / ".genesis" / "runs"
        self._database = database
        self._digests_by_run: dict[str, list[_Digest]] = {}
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

    def history(self, run_id: str, index: int) -> CaseHistory:
        """Gives the statuses of a suite's cases up to this run, and names the flakiest cases."""
        suite = self.suite(run_id, index)
        past = self._past_of(suite, until=self.run(run_id)["startedAt"])

        marks = {}
        flips: Counter[str] = Counter()
        for case in suite["cases"]:
            case_id = case["id"]
            marks[case_id] = "".join(digest.letter_of(case_id) for digest in past)
            flip_count = _count_flips(case_id, past)
            if flip_count:
                flips[case_id] = flip_count
        return CaseHistory(marks=marks, flakiest=flips.most_common(_MOST_FLAKY_CASES))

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
        by_run = {}
        for run_id in {*self._local_files(), *imported_ids}:
            # One that cannot be read, or that a run has just removed, must not hide the rest.
            with suppress(InputError, OSError, LookupError, TypeError):
                by_run[run_id] = self._digests_of(run_id)
        self._digests_by_run = by_run

        digests = []
        for of_one_run in by_run.values():
            digests.extend(of_one_run)
        digests.sort(key=lambda one: (one.head["startedAt"], one.head["suite"]), reverse=True)
        return digests

    def _digests_of(self, run_id: str) -> list[_Digest]:
        remembered = self._digests_by_run.get(run_id)
        if remembered:
            return remembered
        run = self.run(run_id)
        return [_digest(run_id, run, index) for index in range(len(run["suites"]))]

    def _read(self, run_id: str) -> Json:
        text = self._stored_text(run_id)
        if not text:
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
        return {path.stem.partition("-")[2]: path for path in self._folder.glob("*.json")}

    def _imported_ids(self) -> list[str]:
        newest = select(runs.c.id).order_by(runs.c.timestamp.desc()).limit(_MOST_IMPORTED_RUNS)
        with self._database.reading() as connection:
            return list(connection.scalars(newest))


def _digest(run_id: str, run: Json, index: int) -> _Digest:
    suite = run["suites"][index]
    head = SuiteHead(
        path=suite["path"],
        variant=suite["variant"],
        model=suite["model"],
        counts=suite["counts"],
        metrics=suite["metrics"],
        intervals=suite["intervals"],
        run=run_id,
        suite=index,
        startedAt=run["startedAt"],
        git=run["git"],
        verdict=suite["gate"]["verdict"],
        whole=run["complete"] and len(suite["cases"]) == suite["suiteCases"],
    )
    letters = {case["id"]: _LETTER_OF_STATUS[case["status"]] for case in suite["cases"]}
    return _Digest(head, suite["basis"]["promptHash"], letters)


def _count_flips(case_id: str, past: list[_Digest]) -> int:
    """Counts how often a case went from passing to failing, or back, under an unchanged prompt."""
    flips = 0
    last_letter_by_prompt: dict[str, str] = {}
    for digest in past:
        letter = digest.letter_of(case_id)
        if letter not in (_PASSED, _FAILED):
            continue
        last_letter = last_letter_by_prompt.get(digest.prompt_hash)
        if last_letter is not None and letter != last_letter:
            flips += 1
        last_letter_by_prompt[digest.prompt_hash] = letter
    return flips
