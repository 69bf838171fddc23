"""A function of the user's application as the model."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from .._base import usercode
from .._base.errors import InputError, NoMeasurement
from .._base.jsondata import as_text
from .contract import Provider, Reply, Request
from .dependencies import dependency_hashes, file_hash


class PythonTarget(Provider):
    takes_vars = True
    takes_tools = True

    @property
    def _name(self) -> str:
        assert self.settings.target
        return self.settings.target

    def identity(self) -> dict[str, Any] | None:
        if not self.settings.depends_on:
            return None
        source = usercode.source_file(self._name, self.folders)
        return {
            "target": self._name,
            "source": source and file_hash(source),
            "dependsOn": dependency_hashes(self.settings.depends_on, self.folders[0]),
        }

    async def open(self) -> None:
        try:
            self._function = await usercode.in_thread(
                lambda: usercode.load(self._name, self.folders)
            )
        except InputError as error:
            raise NoMeasurement(str(error), stops_run=True) from None

    async def complete(self, request: Request) -> Reply:
        # A target that edits current_config in place must not change what we compare with.
        result = await usercode.call(self._name, self._function, deepcopy(request))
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
