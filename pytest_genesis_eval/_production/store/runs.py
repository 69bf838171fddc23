"""Runs for the dashboard: the project's own latest ones, and those that were imported."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import select

from ..._results.artifact import ARTIFACT_VERSION
from ..._util.errors import InputError
from ..._util.formats import check_version
from ..._util.jsondata import brief
from .database import Database
from .records import UnknownId
from .tables import runs

Json = dict[str, Any]
_LISTED = 200
_IN_HISTORY = 30
_LETTERS = {"passed": "P", "failed": "F", "errored": "E", "skipped": " "}


class _Digest(NamedTuple):
    """What is remembered of one suite in one run."""

    head: Json
    prompt_hash: str
    letters: dict[str, str]


class RunShelf:
    def __init__(self, root: Path, database: Database) -> None:
        self._folder = root / ".genesis" / "runs"
        self._database = database
        self._digests: dict[str, list[_Digest]] = {}
        self._reading = threading.Lock()
        self._cached = lru_cache(maxsize=3)(self._read)

    def _local(self) -> dict[str, Path]:
        return {path.stem.partition("-")[2]: path for path in self._folder.glob("*.json")}

    def _read(self, id: str) -> Json:
        if path := self._local().get(id):
            text: Any = path.read_bytes()
        else:
            with self._database.reading() as connection:
                text = id.isprintable() and connection.scalar(
                    select(runs.c.json).where(runs.c.id == id)
                )
        if not text:
            raise UnknownId(
                f"there is no run {brief(id)}. Only the latest 50 are kept, unless imported."
            )
        try:
            run: Json = from_json(text)
        except ValueError as error:
            raise InputError(f"the run {id} is damaged: {error}") from None
        check_version(run, ARTIFACT_VERSION, f"the run {id}")
        return run

    def run(self, id: str) -> Json:
        with self._reading:  # a page asks for one large run several times at once
            return self._cached(id)

    def suite(self, id: str, index: int) -> Json:
        if not 0 <= index < len(suites := self.run(id)["suites"]):
            raise UnknownId(f"the run {id} has no suite {index}.")
        return dict(suites[index])

    def _digested(self, id: str) -> Iterator[_Digest]:
        run = self.run(id)
        for index, suite in enumerate(run["suites"]):
            head = {
                key: suite[key]
                for key in ("path", "variant", "model", "counts", "metrics", "intervals")
            }
            head |= {"run": id, "suite": index, "startedAt": run["startedAt"], "git": run["git"]}
            head |= {"verdict": suite["gate"]["verdict"]}
            head["whole"] = run["complete"] and len(suite["cases"]) == suite["suiteCases"]
            letters = {case["id"]: _LETTERS[case["status"]] for case in suite["cases"]}
            yield _Digest(head, suite["basis"]["promptHash"], letters)

    def _all(self) -> list[_Digest]:
        """Newest first."""
        with self._database.reading() as connection:
            imported = connection.scalars(
                select(runs.c.id).order_by(runs.c.timestamp.desc()).limit(_LISTED)
            ).all()
        digests = {}
        for id in {*self._local(), *imported}:
            # One that cannot be read, or that a run has just removed, must not hide the rest.
            with suppress(InputError, OSError, LookupError, TypeError):
                digests[id] = self._digests.get(id) or list(self._digested(id))
        self._digests = digests
        found = [digest for own in digests.values() for digest in own]
        return sorted(found, key=lambda d: (d.head["startedAt"], d.head["suite"]), reverse=True)

    def heads(self) -> list[Json]:
        return [digest.head for digest in self._all()]

    def history(self, id: str, index: int) -> Json:
        """Each case's statuses up to this run, and those that changed most under one prompt."""
        suite, started = self.suite(id, index), self.run(id)["startedAt"]
        past = [
            digest
            for digest in reversed(self._all())
            if digest.head["startedAt"] <= started
            and all(digest.head[key] == suite[key] for key in ("path", "variant"))
        ][-_IN_HISTORY:]
        marks, flips = {}, Counter[str]()
        for case in (case["id"] for case in suite["cases"]):
            marks[case] = "".join(digest.letters.get(case, " ") for digest in past)
            by_prompt: dict[str, list[str]] = defaultdict(list)
            for digest, letter in zip(past, marks[case], strict=True):
                by_prompt[digest.prompt_hash] += [letter] * (letter in "PF")
            flips[case] = sum(a != b for own in by_prompt.values() for a, b in pairwise(own))
        return {"marks": marks, "flakiest": (+flips).most_common(10)}
