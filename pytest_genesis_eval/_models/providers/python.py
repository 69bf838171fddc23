"""A function of the user's application as the model."""

import ast
import asyncio
import inspect
import warnings
from collections.abc import Collection
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ..._util import usercode
from ..._util.errors import InputError, NoMeasurement
from ..._util.formats import CodeName
from ..._util.jsondata import as_text
from ..._util.secrets import redact
from ..call import ModelCall, Reply, Request, prompt_with_correction
from ..input_hashes import USED_FILES, dependency_hashes, file_hash
from ..messages import Attachment, messages_as_json
from ..provider import Provider
from ..replies import plain_data
from ..settings import WithMemory, WithRecordedCalls, WithRecordingId, WithStructuredOutput
from ..target_files import TargetFiles

_NAMES_FOR_TEXT = ("prompt", "question", "query", "message", "text", "user_input", "user_message")


class TargetSettings(WithMemory, WithRecordingId, WithRecordedCalls, WithStructuredOutput):
    """The keys of the provider `python`."""

    target: CodeName = Field(
        description="This function, written as `module:name`, is called for each answer."
    )
    setup: CodeName | None = Field(
        default=None,
        description="This async context manager, written as `module:name`, is entered once in "
        "each process. The target gets what it yields as `request.clients`.",
    )

    @property
    def label(self) -> str:
        """Without a name, the model is called by its function."""
        return self.name or self.target

    def code_names(self) -> list[str]:
        """The target, and the setup if there is one."""
        return [self.target, self.setup] if self.setup else [self.target]


def _takes_text(function: Any, names_for_text: Collection[str]) -> bool:
    """Says whether an application's function wants the user's text, and not our `Request`."""
    try:
        first = next(iter(inspect.signature(function).parameters.values()))
    except (StopIteration, TypeError, ValueError):  # Calling it will say what is wrong, if any.
        return False
    if first.annotation is first.empty:
        return first.name in names_for_text
    return first.annotation in (str, "str")


def _is_written_to_take_text(source: Path, name: str, names_for_text: Collection[str]) -> bool:
    """Says the same of a function without importing it. Where in doubt, it says no."""
    try:
        module = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):
        return False
    functions = [
        node
        for node in module.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name
    ]
    is_reassigned = any(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
        for statement in module.body
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        for node in ast.walk(statement)
    )
    # A decorator or a wrapper may give it other parameters.
    if not functions or functions[-1].decorator_list or is_reassigned:
        return False
    first = next(iter([*functions[-1].args.posonlyargs, *functions[-1].args.args]), None)
    if first is None:
        return False
    if first.annotation is None:
        return first.arg in names_for_text
    return ast.unparse(first.annotation) == "str"


def _only_text_message(target: str) -> str:
    return (
        f"{target} takes only a text, so this case's earlier turns, history, currentConfig or "
        "attachments would not reach it, and nor would a system prompt or a tool's result. Point "
        "model.target at a function that takes a `request` and calls yours, as in "
        'docs/conversations.md, "An application that runs its own tools".'
    )


class PythonTarget(Provider):
    """This provider calls a Python function of yours."""

    settings_type = TargetSettings
    settings: TargetSettings
    takes_vars = True
    takes_tools = True
    has_place_for_id = True
    _files: TargetFiles | None = None

    @cached_property
    def remembers_turns(self) -> bool:
        """Unless the settings say, it does if the target's module speaks of the conversation id."""
        if self.settings.remembers_turns is not None:
            return self.settings.remembers_turns
        source = usercode.source_file(self.settings.target, self.folders)
        return source is not None and b"conversation_id" in source.read_bytes()

    def takes(self, attachment: Attachment) -> bool:
        """A function gets every file."""
        return True

    @property
    def _names_for_text(self) -> Collection[str]:
        """Without `record_calls`, a function is written for us and may call its request a query."""
        return _NAMES_FOR_TEXT if self.settings.record_calls else ()

    @cached_property
    def _is_known_to_take_text(self) -> bool:
        target = self.settings.target
        source = usercode.source_file(target, self.folders)
        if source is None:
            return False
        return _is_written_to_take_text(source, target.partition(":")[2], self._names_for_text)

    def check_takes_more_than_text(self) -> None:
        """Goes by the function's source, so that no call is paid for before the fault shows."""
        if self._is_known_to_take_text:
            raise InputError(_only_text_message(self.settings.target))

    def identity(self) -> dict[str, Any] | None:
        """The functions, their source and the files in `depends_on`; None without such files."""
        names = self.settings.code_names()
        if self.settings.record_calls:
            return {"target": names}  # What it sends is in each request's own key.
        if not self.settings.depends_on:
            return None
        self._files = self._files or TargetFiles(names, self.folders, self.settings.depends_on)
        sources = [usercode.source_file(name, self.folders) for name in names]
        return {
            "target": names,
            "source": [file_hash(source) if source else None for source in sources],
            "dependsOn": dependency_hashes(self.settings.depends_on, self.suite_folder),
        }

    @property
    def unknown_to_released(self) -> set[str]:
        """Beside `depends_on`, only the target's own module counted."""
        return {USED_FILES}

    def files_used(self) -> dict[str, str]:
        """What the target imports, and what it has opened so far."""
        return self._files.hashes() if self._files else {}

    async def _load(self, name: str) -> Any:
        try:
            return await usercode.in_thread(lambda: usercode.load(name, self.folders))
        except InputError as error:
            raise NoMeasurement(str(error), stops_run=True) from None

    async def open(self) -> None:
        """Imports the function, and enters `model.setup` if there is one."""
        self._function = await self._load(self.settings.target)
        self._takes_text = _takes_text(self._function, self._names_for_text)
        self._clients: Any = None
        self._closing = asyncio.Event()
        self._holder: asyncio.Task[str | None] | None = None
        if self.settings.setup:
            await self._enter_setup(self.settings.setup)

    async def _enter_setup(self, name: str) -> None:
        setup = await self._load(name)
        entered = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(setup, entered))
        with suppress(TimeoutError):
            await asyncio.wait_for(entered.wait(), self.settings.timeout)
        if self._holder.done():
            cause = self._holder.result()
        elif not entered.is_set():
            cause = "It took over model.timeout."
        else:
            return
        raise NoMeasurement(f"model.setup, {name}, failed:\n{cause}", stops_run=True)

    async def _hold(self, setup: Any, entered: asyncio.Event) -> str | None:
        """Keeps the setup open until we close, and returns its traceback if it fails.

        It is entered and left in this one task, as many clients require.
        """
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
        """Leaves `model.setup`. The answers stand by now, so a failure is only a warning."""
        self._closing.set()
        if self._holder is None:
            return
        failure = await self._holder
        if failure:
            warnings.warn(redact(f"model.setup failed on closing:\n{failure}"), stacklevel=1)

    def _argument(self, call: ModelCall) -> Request | str:
        if not self._takes_text:
            return self._request(call)
        if (
            call.chat.earlier
            or call.chat.steps
            or call.current_config is not None
            or call.attachments
        ):
            raise NoMeasurement(_only_text_message(self.settings.target))
        request = call.chat.request
        return (
            prompt_with_correction(replace(call, prompt=request.content if request else "")) or ""
        )

    def _request(self, call: ModelCall) -> Request:
        request = Request(
            prompt=call.prompt,
            current_config=call.current_config,
            vars=call.vars,
            messages=messages_as_json(call.chat.messages),
            turn=call.turn,
            attempt=call.attempt,
            model=self.settings.name,
            params=self.settings.params,
            case_id=call.case_id,
            attachments=call.attachments,
            schema=call.schema,
            tools=call.tools,
            conversation_id=call.conversation_id,
        )
        # A target that edits current_config in place must not change what we compare with.
        return replace(deepcopy(request), clients=self._clients)

    async def complete(self, call: ModelCall) -> Reply:
        """Calls the function, and turns whatever it returns into text."""
        name = self.settings.target
        result = await usercode.call(name, self._function, self._argument(call))
        reply = result if isinstance(result, Reply) else Reply(result)
        output = reply.output
        if output is None and self.settings.record_calls:
            output = ""  # SDKs give None for a reply without text, which a replay would repeat.
        if isinstance(output, BaseModel):
            output = output.model_dump(mode="json", by_alias=True)
        try:
            if output is None:
                raise TypeError("it is None")
            if isinstance(output, dict) and "context" in output:
                output = output | {"context": plain_data(output["context"])}
            return replace(reply, output=as_text(output))
        except (TypeError, ValueError, RecursionError) as error:
            raise NoMeasurement(
                f"{name} must return text, JSON data or a Reply, but {error}."
            ) from None


PROVIDER = PythonTarget
