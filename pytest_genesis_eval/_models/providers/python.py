"""A function of the user's application as the model."""

import asyncio
import inspect
import warnings
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from ..._util import usercode
from ..._util.errors import InputError, NoMeasurement
from ..._util.jsondata import as_text
from ..._util.secrets import redact
from ..attachments import Attachment
from ..dependencies import dependency_hashes, file_hash
from ..provider import Provider
from ..request import Reply, Request


class PythonTarget(Provider):
    takes_vars = True
    takes_tools = True

    @property
    def _name(self) -> str:
        assert self.settings.target
        return self.settings.target

    def takes(self, attachment: Attachment) -> bool:
        return True

    def identity(self) -> dict[str, Any] | None:
        if not self.settings.depends_on:
            return None
        names = [self._name, *filter(None, [self.settings.setup])]
        sources = (usercode.source_file(name, self.folders) for name in names)
        return {
            "target": names,
            "source": [source and file_hash(source) for source in sources],
            "dependsOn": dependency_hashes(self.settings.depends_on, self.folders[0]),
        }

    async def _load(self, name: str) -> Any:
        try:
            return await usercode.in_thread(lambda: usercode.load(name, self.folders))
        except InputError as error:
            raise NoMeasurement(str(error), stops_run=True) from None

    async def open(self) -> None:
        self._function, self._clients = await self._load(self._name), None
        self._closing, self._holder = asyncio.Event(), None
        if name := self.settings.setup:
            entered = asyncio.Event()
            self._holder = asyncio.create_task(self._hold(await self._load(name), entered))
            with suppress(TimeoutError):
                await asyncio.wait_for(entered.wait(), self.settings.timeout)
            if self._holder.done() or not entered.is_set():
                cause = (
                    self._holder.result() if self._holder.done() else "It took over model.timeout."
                )
                raise NoMeasurement(f"model.setup, {name}, failed:\n{cause}", stops_run=True)

    async def _hold(self, setup: Any, entered: asyncio.Event) -> str | None:
        """Enters and leaves in one task, as many clients require. Gives the failure, if any."""
        try:
            manager = asynccontextmanager(setup) if inspect.isasyncgenfunction(setup) else setup
            async with manager() as self._clients:
                entered.set()
                await self._closing.wait()
        except (Exception, SystemExit) as error:
            return usercode.user_traceback(error)
        finally:
            entered.set()
        return None

    async def close(self) -> None:
        self._closing.set()
        if self._holder and (failure := await self._holder):
            warnings.warn(redact(f"model.setup failed on closing:\n{failure}"), stacklevel=1)

    async def complete(self, request: Request) -> Reply:
        # A target that edits current_config in place must not change what we compare with.
        own = replace(deepcopy(request), clients=self._clients)
        result = await usercode.call(self._name, self._function, own)
        reply = result if isinstance(result, Reply) else Reply(result)
        output = reply.output
        if isinstance(output, BaseModel):
            output = output.model_dump(mode="json", by_alias=True)
        try:
            if output is None:
                raise TypeError("it is None")
            return replace(reply, output=as_text(output))
        except (TypeError, ValueError, RecursionError) as error:
            raise NoMeasurement(
                f"{self._name} must return text, JSON data or a Reply, but {error}."
            ) from None
