"""Tells the models in folders apart by their files' content, which a fresh clone has too."""

import hashlib
import re
import time
from contextlib import suppress
from pathlib import Path

from ...._util.errors import InputError
from ...._util.files import read_json, state_folder, unreadable, write_atomically
from ...._util.jsondata import digest, dump
from ...conditions import Conditions, condition_hash
from ...dependencies import file_hash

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


def folder_conditions(folder: Path, root: Path) -> Conditions:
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
    conditions: dict[str, str | None] = {
        f"the model's {name}": condition_hash(content) for name, content in others.items()
    }
    conditions[_ALL_FILES] = condition_hash(weights | others) if weights else None
    return conditions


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
