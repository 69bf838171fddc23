"""The playground answers with the suite's files as they are now, while production keeps its own.

A half-written edit or a checkout must not reach users, so the API and the SDK stay with the suite
that they started with. Only a person who tries a prompt out gets the edited one.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from .._suite.suite import Suite
from .._util.errors import InputError
from .answering import Answerer
from .suite_edits import LoadedCode, Versions, edited_since, files_of, versions_of


class Playground:
    """Chooses between production's answerer and one for the edited suite."""

    def __init__(self, served: Answerer) -> None:
        self._served = served
        self._suite = served.experiment.default.suite
        suites = [models.suite for models in served.experiment.variants.values()]
        self._served_versions = versions_of(path for suite in suites for path in files_of(suite))
        self.code = LoadedCode(self._suite)
        self._edited: Answerer | None = None
        self._edited_versions: Versions = {}
        self._users: Counter[Answerer] = Counter()
        self._loading = asyncio.Lock()

    def edited_files(self) -> list[Path]:
        """Gives the files that differ from what production serves."""
        return edited_since(self._served_versions)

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

    async def close(self) -> None:
        """Closes the edited suite's models."""
        if self._edited:
            await self._edited.close()

    async def _current_answerer(self) -> Answerer:
        if not self.edited_files():
            return self._served
        if self._edited and not edited_since(self._edited_versions):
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
        before = versions_of([*self._served_versions, *self._edited_versions])
        suite = Suite(self._suite.folder, self._suite.root)
        return self._served.for_trying(suite), versions_of(files_of(suite)) | before

    async def _close_if_unused(self, answerer: Answerer) -> None:
        is_outdated = answerer not in (self._served, self._edited)
        if is_outdated and self._users[answerer] == 0:
            del self._users[answerer]
            await answerer.close()
