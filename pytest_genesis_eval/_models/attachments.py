"""A file that goes to the model with a request."""

import base64
import hashlib
import mimetypes
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .._util.errors import InputError
from .._util.files import MAX_FILE_BYTES, shown, unreadable

CHAT_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".pdf": "application/pdf",
}
# A picture is often saved under another format's ending, and services go by its first bytes.
_FIRST_BYTES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
    "image/avif": rb"....ftypavi[fs]",
    "image/heic": rb"....ftyp(hei[cx]|mif1)",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0",
}


def _content_hash(data: bytes) -> str:
    # git may check a file out with other line ends unless it holds a zero byte.
    if b"\0" not in data:
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()


def _media_type(path: Path, data: bytes) -> str:
    for media_type, first_bytes in _FIRST_BYTES.items():
        if re.match(first_bytes, data, re.DOTALL):
            return media_type
    suffix = path.suffix.lower()
    if suffix in CHAT_TYPES:
        return CHAT_TYPES[suffix]
    guessed_type, _ = mimetypes.guess_type(path.name)
    return guessed_type or "application/octet-stream"


@dataclass(frozen=True)
class Attachment:
    """An attachment is a file for the model, which a recording's key knows by its hash."""

    path: Path
    media_type: str
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        """Describes the file at a path. Raises InputError if it is unreadable or too large."""
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{shown(path)} is over the limit of 50 MB. Use a smaller file.")
            data = path.read_bytes()
        except OSError as error:
            raise unreadable(path, error) from None
        return cls(path, _media_type(path, data), _content_hash(data))

    @property
    def name(self) -> str:
        """Returns the file's name, without its folder."""
        return self.path.name

    @property
    def data(self) -> bytes:
        """Reads the file on each use, so that a large suite's files are not all in memory."""
        return self.path.read_bytes()

    @property
    def base64(self) -> str:
        """Returns the file's content in Base64."""
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        """Returns the file's type and content as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.base64}"
