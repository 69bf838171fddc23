"""A Hugging Face chat model in this process, for someone with no key.

Models in folders are told apart by their files' content, which a fresh clone has too.
"""

import asyncio
import hashlib
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from ...._util.errors import InputError, NoMeasurement, how_to_install
from ...._util.files import read_json, state_folder, unreadable, write_atomically
from ...._util.jsondata import digest, dump, shorten
from ...._util.usercode import in_thread
from ...call import ModelCall, Reply
from ...input_hashes import UnkeyedInputs, file_hash, input_hash
from ...provider import Provider
from ...settings import WithRecordingId

if TYPE_CHECKING:
    from .chat_model import ChatModel

# On a CPU, eight replies together take about twice as long as one; larger batches gain little.
_BATCH_SIZE = 8
# Long enough for the corrections of the last batch to join the next one.
_GATHERING_SECONDS = 0.05

_WEIGHTS = re.compile(r"(?!\.|training_args\.bin$).+\.(safetensors|bin|gguf)")
# Notes, logs and a trainer's state are left out: they change no answer, and clones may lack them.
_OTHER_MODEL_FILES = re.compile(
    r"(?!\.)(.*config\.json|.*\.jinja|.*\.model|tokenizer\.json|chat_template\.json|vocab\..*"
    r"|merges\.txt|special_tokens_map\.json|added_tokens\.json)"
)
_TEXT_SUFFIXES = (".json", ".jinja", ".txt")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})\s")
_LFS_POINTER_BYTES = 200
# A file's times are coarse, so a second write soon after the first may leave them as they were.
_SETTLING_SECONDS = 2
_ALL_FILES = "the model's folder"


class LocalSettings(WithRecordingId):
    """The keys of the provider `local`."""

    name: str = Field(
        description="This is the name of a model on Hugging Face, or a folder that holds a model."
    )

    def named_files(self, folder: Path) -> list[str]:
        """The name may be a folder, whose JSON files are the model's."""
        return [self.name]


class _Waiting(NamedTuple):
    call: ModelCall
    reply: asyncio.Future[Reply]


class Local(Provider):
    """This provider runs a Hugging Face model on your machine. It needs the `local` extra."""

    settings_type = LocalSettings
    settings: LocalSettings
    keeps_own_time = True
    one_process = True
    takes_tools = True

    def identity(self) -> dict[str, Any]:
        """Only the recording id: the model's name is a part of each call."""
        return {"recordingId": self.settings.recording_id}

    async def unkeyed_inputs(self) -> UnkeyedInputs:
        """Also the model's files, if the name is that of a folder."""
        folder = self.suite_folder / self.settings.name
        files = await in_thread(lambda: folder_inputs(folder, self.folders[1]))
        return {**await super().unkeyed_inputs(), **files}

    def sent(self, call: ModelCall) -> dict[str, Any]:
        """Leaves the name out where a recording id stands in for it."""
        sent = super().sent(call)
        if self.settings.recording_id:
            sent["model"] = None
        return sent

    async def open(self) -> None:
        """Loads the model, and starts the task that serves the queue."""
        self._model = await in_thread(self._load)
        self._closing = threading.Event()
        self._queue: asyncio.Queue[_Waiting | None] = asyncio.Queue()
        self._server = asyncio.create_task(self._serve())

    def _load(self) -> "ChatModel":
        try:
            from .chat_model import ChatModel
        except ImportError as error:
            raise NoMeasurement(
                f"This reply is not recorded, and the local model needs {error.name}. "
                f"{how_to_install('local')}\n"
                "Inside that clone, start your command with `uv run --extra local` instead.",
                stops_run=True,
            ) from None
        name = self.settings.name
        folder = self.suite_folder / name
        try:
            return ChatModel(str(folder) if folder.is_dir() else name)
        except (OSError, ValueError) as error:
            raise NoMeasurement(
                f"Cannot load the model {name!r}: {shorten(str(error), 300)}\n"
                "model.name must be a chat model on huggingface.co, or a folder that holds one.",
                stops_run=True,
            ) from None

    async def complete(self, call: ModelCall) -> Reply:
        """Queues the call, and waits for the batch that it ends up in."""
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(_Waiting(call, reply))
        return await reply

    async def _serve(self) -> None:
        while True:
            batch = await self._next_batch()
            if self._closing.is_set():
                return
            if batch:
                await self._answer(batch)

    async def _next_batch(self) -> list[_Waiting]:
        """The next calls of the queue, without those that were cancelled while they waited."""
        first = await self._queue.get()
        if first is None:
            return []
        await asyncio.sleep(_GATHERING_SECONDS)
        taken: list[_Waiting | None] = [first]
        while len(taken) < _BATCH_SIZE and not self._queue.empty():
            taken.append(self._queue.get_nowait())
        return [waiting for waiting in taken if waiting and not waiting.reply.done()]

    async def _answer(self, batch: list[_Waiting]) -> None:
        outcomes = await self._generate([waiting.call for waiting in batch])
        for waiting, outcome in zip(batch, outcomes, strict=True):
            if waiting.reply.done():
                continue
            if isinstance(outcome, Reply):
                waiting.reply.set_result(outcome)
            else:
                waiting.reply.set_exception(outcome)

    async def _generate(self, calls: list[ModelCall]) -> list[Reply | NoMeasurement]:
        settings = self.settings
        try:
            return await in_thread(
                lambda: self._model.answer(calls, settings.params, settings.timeout, self._closing)
            )
        except Exception as error:
            message = f"The local model failed: {shorten(str(error), 300)}\nCheck model.params."
            return [NoMeasurement(message, stops_run=True) for _ in calls]

    async def close(self) -> None:
        """Waits for the model to stop, since torch aborts a process that exits during a step."""
        self._closing.set()
        self._queue.put_nowait(None)
        await self._server


def folder_inputs(folder: Path, root: Path) -> UnkeyedInputs:
    """Returns hashes of a model's files, as far as they are there. Raises InputError."""
    try:
        paths = sorted(path for path in folder.glob("*") if path.is_file())
        weights = {one.name: _hash(one, root) for one in paths if _WEIGHTS.fullmatch(one.name)}
        others = {
            one.name: _hash(one, root) for one in paths if _OTHER_MODEL_FILES.fullmatch(one.name)
        }
    except OSError as error:
        raise unreadable(Path(error.filename or folder), error) from None
    # A clone may have the small files without the weights, so each of those also stands alone.
    inputs: dict[str, str | None] = {
        f"the model's {name}": input_hash(content) for name, content in others.items()
    }
    inputs[_ALL_FILES] = input_hash(weights | others) if weights else None
    return inputs


def _hash(path: Path, root: Path) -> str:
    """Returns a file's hash, and reads the file only if it was touched since the last time."""
    status = path.stat()
    stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    note_path = state_folder(root) / "model-files" / f"{digest(str(path.resolve()))}.json"
    with suppress(InputError, OSError, LookupError, TypeError):
        note = read_json(note_path)
        if note["stamp"] == stamp:
            return str(note["sha256"])

    has_settled = time.time() - status.st_ctime > _SETTLING_SECONDS
    content_hash = _content_hash(path)
    if has_settled:
        with suppress(OSError):  # Without the note, the next run only takes longer.
            write_atomically(note_path, dump({"stamp": stamp, "sha256": content_hash}))
    return content_hash


def _content_hash(path: Path) -> str:
    with path.open("rb") as file:
        # Where Git LFS has not fetched a file, the pointer in its place holds the same hash.
        pointer = _LFS_POINTER.match(file.read(_LFS_POINTER_BYTES))
        if pointer:
            return pointer[1].decode()
        if path.suffix in _TEXT_SUFFIXES:
            return file_hash(path)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


PROVIDER = Local
