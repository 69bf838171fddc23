"""A file that goes to the model with a request."""

import base64
import hashlib
import mimetypes
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .._util.errors import InputError
from .._util.files import MAX_FILE_BYTES, shown

CHAT_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".pdf": "application/pdf",
}


@dataclass(frozen=True)
class Attachment:
    path: Path
    media_type: str
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{shown(path)} is over the limit of 50 MB. Use a smaller file.")
            data = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"Cannot read {shown(path)}: {error.strerror}. Check the path."
            ) from None
        # git may check a file out with other line ends unless it holds a zero byte.
        hash = hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()
        guess = CHAT_TYPES.get(path.suffix.lower()) or mimetypes.guess_type(path.name)[0]
        return cls(path, guess or "application/octet-stream", hash)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def data(self) -> bytes:
        """Read when it is asked for, so that a large suite's files are not all in memory."""
        return self.path.read_bytes()

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"
