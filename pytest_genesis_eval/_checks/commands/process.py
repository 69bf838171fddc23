"""A child process with a time limit, capped output, and no keys in its environment."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

from ..._util.usercode import in_thread

_HEAD, _TAIL = 5_000, 15_000
# A list of what may pass, since no list of what may not could know every key's name.
_HARMLESS = re.compile(
    r"\w*(PATH|_HOME|_ROOT)|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|TEMP|TMP|VIRTUAL_ENV|GOROOT|SSL_CERT_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA"
)
_FIXED = {"NO_COLOR": "1", "COLUMNS": "200", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "CI": "1"}
# Otherwise npx downloads and runs whatever package has a missing program's name.
_NPM = {
    "npm_config_yes": "false",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


def environment(more: Sequence[str]) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if _HARMLESS.fullmatch(k) or k in more}
    kept["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), kept.get("PATH", os.defpath)])
    return _FIXED | _NPM | {"PYTHONDONTWRITEBYTECODE": "1"} | kept


class _Output:
    def __init__(self) -> None:
        self._kept, self._cut = bytearray(), False

    def read(self, pipe: BufferedReader) -> None:
        with pipe:
            while chunk := pipe.read1():
                self._kept += chunk
                self._cut |= len(self._kept) > _HEAD + _TAIL
                del self._kept[_HEAD:-_TAIL]

    def __str__(self) -> str:
        data = self._kept[:_HEAD] + b"\n[... cut ...]\n" * self._cut + self._kept[_HEAD:]
        return data.decode(errors="replace").replace("\r\n", "\n")


def _end_group(process: "subprocess.Popen[Any]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


async def run_process(
    command: Sequence[str], folder: Path, env: dict[str, str], stdin: str, seconds: float
) -> tuple[int | None, str]:
    """The exit code, or None after a timeout, and the output. Raises OSError."""
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    output, pipe, code = _Output(), process.stdout, None
    assert isinstance(pipe, BufferedReader)
    reading = asyncio.ensure_future(in_thread(lambda: output.read(pipe)))
    try:
        with suppress(TimeoutError):
            code = await asyncio.wait_for(in_thread(process.wait), seconds)
    finally:
        _end_group(process)  # also what it left running
    await asyncio.wait([reading], timeout=1)
    return code, str(output)
