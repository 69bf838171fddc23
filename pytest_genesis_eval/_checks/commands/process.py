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

from ..._util.usercode import in_thread

_HEAD_BYTES = 5_000
_TAIL_BYTES = 15_000
_CUT_MARK = b"\n[... cut ...]\n"
_LAST_OUTPUT_SECONDS = 1

# A list of what may pass, since no list of what may not could know every key's name.
_HARMLESS = re.compile(
    r"\w*(PATH|_HOME|_ROOT)|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|TEMP|TMP|VIRTUAL_ENV|GOROOT|SSL_CERT_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA"
)
_DEFAULTS = {
    "NO_COLOR": "1",
    "COLUMNS": "200",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "CI": "1",
}
# Otherwise npx downloads and runs whatever package has a missing program's name.
_NPM_DEFAULTS = {
    "npm_config_yes": "false",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


def environment(more: Sequence[str]) -> dict[str, str]:
    """Returns a command's environment. Of our variables it has the harmless ones, and `more`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _HARMLESS.fullmatch(name) or name in more
    }
    # The programs that are installed beside this Python come first, activated or not.
    python_folder = str(Path(sys.executable).parent)
    inherited["PATH"] = python_folder + os.pathsep + inherited.get("PATH", os.defpath)
    return _DEFAULTS | _NPM_DEFAULTS | inherited


class _Output:
    """Keeps the start and the end of what a process writes, however much that is."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._was_cut = False

    def read(self, pipe: BufferedReader) -> None:
        """Reads the pipe to its end, and closes it."""
        with pipe:
            while chunk := pipe.read1():
                self._kept += chunk
                if len(self._kept) > _HEAD_BYTES + _TAIL_BYTES:
                    self._was_cut = True
                    del self._kept[_HEAD_BYTES:-_TAIL_BYTES]

    def text(self) -> str:
        """Returns what has been kept so far, with a mark where the middle was cut out."""
        data = bytes(self._kept)
        if self._was_cut:
            data = data[:_HEAD_BYTES] + _CUT_MARK + data[_HEAD_BYTES:]
        return data.decode(errors="replace").replace("\r\n", "\n")


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Ends the process, and whatever it started and left running."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


async def run_process(
    command: Sequence[str], folder: Path, env: dict[str, str], stdin: str, seconds: float
) -> tuple[int | None, str]:
    """Runs a command, and returns its exit code and its output.

    The code is None after a timeout. Raises OSError if the command cannot be started.
    """
    with tempfile.TemporaryFile() as stdin_file:
        stdin_file.write(stdin.encode())
        stdin_file.seek(0)
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=stdin_file,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    pipe = process.stdout
    assert isinstance(pipe, BufferedReader)
    output = _Output()
    reading = asyncio.ensure_future(in_thread(lambda: output.read(pipe)))
    try:
        exit_code = await asyncio.wait_for(in_thread(process.wait), seconds)
    except TimeoutError:
        exit_code = None
    finally:
        _end_group(process)
    # A child that left the group can hold the pipe open for ever.
    await asyncio.wait([reading], timeout=_LAST_OUTPUT_SECONDS)
    return exit_code, output.text()
