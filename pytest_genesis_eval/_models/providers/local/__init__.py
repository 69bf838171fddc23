"""A Hugging Face chat model in this process, for someone with no key."""

import asyncio
import threading
from typing import TYPE_CHECKING, Any

from ...._util.errors import NoMeasurement
from ...._util.jsondata import shorten
from ...._util.usercode import in_thread
from ...provider import Provider
from ...request import Reply, Request

if TYPE_CHECKING:
    from .chat_model import ChatModel

# On a CPU, eight replies together take about twice as long as one; larger batches gain little.
_BATCH = 8


class Local(Provider):
    keeps_own_time = True
    one_process = True

    @property
    def _source(self) -> str:
        assert self.settings.name
        folder = self.folders[0] / self.settings.name
        return str(folder) if folder.is_dir() else self.settings.name

    def identity(self) -> dict[str, Any]:
        return {"recordingId": self.settings.recording_id}

    def sent(self, request: Request) -> dict[str, Any]:
        return super().sent(request) | ({"model": None} if self.settings.recording_id else {})

    async def open(self) -> None:
        self._model = await in_thread(self._load)
        self._closing = threading.Event()
        self._waiting: asyncio.Queue[tuple[Request, asyncio.Future[Reply]] | None] = asyncio.Queue()
        self._server = asyncio.create_task(self._serve())

    def _load(self) -> "ChatModel":
        try:
            from .chat_model import ChatModel
        except ImportError as error:
            raise NoMeasurement(
                f"This reply is not recorded, and the local model needs {error.name}. Install the "
                "`local` extra: `uv run --extra local pytest ...` or `pip install '.[local]'`.",
                stops_run=True,
            ) from None
        try:
            return ChatModel(self._source)
        except (OSError, ValueError) as error:
            raise NoMeasurement(
                f"Cannot load the model {self.settings.name!r}: {shorten(str(error), 300)}\n"
                "model.name must be a chat model on huggingface.co, or a folder that holds one.",
                stops_run=True,
            ) from None

    async def complete(self, request: Request) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((request, future))
        return await future

    async def _serve(self) -> None:
        while first := await self._waiting.get():
            await asyncio.sleep(0.05)  # lets the corrections of the last batch join this one
            more = min(_BATCH - 1, self._waiting.qsize())
            batch = [first, *filter(None, (self._waiting.get_nowait() for _ in range(more)))]
            if self._closing.is_set():
                return
            if batch := [(request, future) for request, future in batch if not future.done()]:
                outcomes = await self._generate([request for request, _ in batch])
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    if not future.done():
                        if isinstance(outcome, Reply):
                            future.set_result(outcome)
                        else:
                            future.set_exception(outcome)

    async def _generate(self, requests: list[Request]) -> list[Reply | NoMeasurement]:
        chats = [request.messages for request in requests]
        settings = self.settings
        try:
            return await in_thread(
                lambda: self._model.answer(chats, settings.params, settings.timeout, self._closing)
            )
        except Exception as error:
            message = f"The local model failed: {shorten(str(error), 300)}\nCheck model.params."
            return [NoMeasurement(message, stops_run=True) for _ in requests]

    async def close(self) -> None:
        # torch aborts the process if it exits in the middle of a step.
        self._closing.set()
        self._waiting.put_nowait(None)
        await self._server
