"""The playground answers with the suite's files as they are now, while production keeps its own.

A half-written edit or a checkout must not reach users, so the API and the SDK stay with the suite
that they started with. Only a person who tries a prompt out gets the edited one.
"""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request

from .._production.answering import Answerer
from .._production.service import Service
from .._production.store.kept_record import Generate, KeptRecord, Sent
from .._records.record import Record
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import read_text, shown
from .._util.jsondata import digest
from .._util.secrets import redact
from .record_list import Outcome

Versions = dict[Path, str | None]
"""A hash of each file's text. It is None for what cannot be read as text."""
Json = dict[str, Any]

# The form has controls of its own for these names, or else the suite fills them in.
_NAMES_THAT_ARE_NO_VARS = {"prompt", "currentConfig", "schema", "vars"}
_NAMES_OF_A_CORRECTION = {"report", "errors", "reply", "attempt"}


class Playground:
    """Chooses between production's answerer and one for the edited suite."""

    def __init__(self, served: Answerer) -> None:
        self._served = served
        self._suite = served.experiment.default.suite
        suites = [models.suite for models in served.experiment.variants.values()]
        self._served_versions = _versions_of(path for suite in suites for path in _files_of(suite))
        self._started_at = time.time()
        self._edited: Answerer | None = None
        self._edited_versions: Versions = {}
        self._users: Counter[Answerer] = Counter()
        self._loading = asyncio.Lock()

    def edited_files(self) -> list[Path]:
        """Gives the files that differ from what production serves."""
        return _edited_since(self._served_versions)

    def edited_code(self) -> list[Path]:
        """Gives the edited files among the project's code and what it needs, which load once."""
        paths = self._suite.dependency_paths | _imported_files(self._suite.root)
        return sorted(path for path in paths if _was_written_after(path, self._started_at))

    @asynccontextmanager
    async def answerer(self) -> AsyncIterator[Answerer]:
        """Lends an answerer for the files as they now are. A broken edit raises InputError."""
        async with self._loading:
            answerer = await self._current_answerer()
            self._users[answerer] += 1
        try:
            yield answerer
        finally:
            self._users[answerer] -= 1
            await self._close_if_unused(answerer)

    @asynccontextmanager
    async def closed_at_end(self) -> AsyncIterator[None]:
        """Closes the edited suite's models when the server shuts down."""
        yield
        if self._edited:
            await self._edited.experiment.close()

    async def _current_answerer(self) -> Answerer:
        if not self.edited_files():
            return self._served
        if self._edited and not _edited_since(self._edited_versions):
            return self._edited

        outdated = self._edited
        try:
            edited, self._edited_versions = await asyncio.to_thread(self._load)
        except InputError as error:
            raise InputError(f"The edited suite cannot be loaded. {error}") from None
        self._edited = edited
        if outdated:
            await self._close_if_unused(outdated)
        return edited

    def _load(self) -> tuple[Answerer, Versions]:
        # The files are read first, so that an edit during the loading is noticed next time.
        before = _versions_of([*self._served_versions, *self._edited_versions])
        suite = Suite(self._suite.folder, self._suite.root)
        return self._served.for_trying(suite), _versions_of(_files_of(suite)) | before

    async def _close_if_unused(self, answerer: Answerer) -> None:
        is_outdated = answerer not in (self._served, self._edited)
        if is_outdated and self._users[answerer] == 0:
            del self._users[answerer]
            await answerer.experiment.close()


class _Edit(Sent):
    """The page sends this to learn whether a person's edit of a draft is valid."""

    eval_id: str
    config: Any


def playground_routes(service: Service) -> APIRouter:
    """Builds the routes that describe the suite as it now is, answer with it, and check edits."""
    playground = Playground(service.answerer)
    routes = APIRouter(prefix="/playground", lifespan=lambda _app: playground.closed_at_end())

    @routes.get("")
    async def describe() -> Json:
        """Says what the form needs, which files were edited, and whether an edit is broken."""
        models = service.answerer.experiment.default
        problem = None
        try:
            async with playground.answerer() as answerer:
                models = answerer.experiment.default
        except InputError as error:
            problem = redact(str(error))
        suite = models.suite
        variables = suite.prompts.variables - _NAMES_THAT_ARE_NO_VARS
        if suite.settings.prompt.correction:
            variables -= _NAMES_OF_A_CORRECTION
        return {
            "preset": suite.settings.preset,
            "models": list(models.engines),
            "variables": sorted(variables),
            "editedFiles": [shown(path) for path in playground.edited_files()],
            "editedCode": [shown(path) for path in playground.edited_code()],
            "problem": problem,
        }

    @routes.post("/generate")
    async def generate(request: Generate, connection: Request) -> Json:
        """Answers a request, and says who answered and why the draft is invalid if it is."""
        async with playground.answerer() as answerer:
            record = await _while_caller_waits(connection, answerer.generate(request))
        if record.error:
            return {"evalId": record.id, "error": record.error.message}
        return {
            "evalId": record.id,
            "config": record.generated_config,
            "reply": record.self_correction.history[-1].reply,
            "success": record.self_correction.final_success,
            "validity": _validity_of(record),
            "errors": _errors_of(record),
            "model": record.model,
            "variant": record.variant,
        }

    @routes.post("/check")
    async def check(edit: _Edit) -> list[Json]:
        """Validates an edit as if the model had given it. Nothing is saved."""
        record = await service.database.off_loop(service.records.get, edit.eval_id)
        async with playground.answerer() as answerer:
            scored = await answerer.scored(record, edit.config)
        if scored.error:
            raise InputError(f"The edit could not be checked. {scored.error.message}")
        return _errors_of(scored)

    return routes


def _errors_of(record: Record) -> list[Json]:
    """Gives what makes the record's last answer invalid."""
    errors = record.self_correction.history[-1].validation_result.errors
    return [{"path": error.path, "message": error.message} for error in errors]


def _validity_of(record: Record) -> Outcome:
    """Says whether the record's last answer is valid. Where no schema checked it, nobody knows."""
    if not record.self_correction.final_success:
        return "invalid"
    return "valid" if record.auto_eval.correctness else "unchecked"


async def _while_caller_waits(
    connection: Request, work: Coroutine[Any, Any, KeptRecord]
) -> KeptRecord:
    """Does the work, but cancels it if the caller hangs up."""
    working = asyncio.create_task(work)
    # The body has been read, so the only message that can still come is the end of the connection.
    hanging_up = asyncio.ensure_future(connection.receive())
    await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
    hanging_up.cancel()
    if working.cancel():
        await asyncio.wait([working])
        raise InputError("The request was cancelled.")
    return working.result()


def _files_of(suite: Suite) -> set[Path]:
    """Gives the files that are read anew whenever the suite is loaded. Its cases are left out."""
    paths = {suite.folder / SETTINGS_FILE, *suite.named_paths, *suite.prompts.load_included()}
    if suite.schema:
        paths |= suite.schema.files
    return {path for path in paths if path.suffix != ".py"}


def _versions_of(paths: Iterable[Path]) -> Versions:
    """Reads the files as they now are."""
    versions: Versions = {}
    for path in paths:
        try:
            versions[path] = digest(read_text(path))
        except InputError:
            versions[path] = None
    return versions


def _edited_since(versions: Versions) -> list[Path]:
    """Gives the files whose text is no longer what it was."""
    now = _versions_of(versions)
    return sorted(path for path in versions if now[path] != versions[path])


def _imported_files(root: Path) -> set[Path]:
    # Asking a lazy module for an attribute could import more, so its own dict is read.
    modules = list(sys.modules.values())
    names = [str(getattr(module, "__dict__", {}).get("__file__")) for module in modules]
    own = [name for name in names if name.startswith(str(root)) and "site-packages" not in name]
    return set(map(Path, own))


def _was_written_after(path: Path, moment: float) -> bool:
    try:
        return path.stat().st_mtime > moment
    except OSError:
        return True  # It has been deleted.
