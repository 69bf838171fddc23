"""Runs a command assertion's program: with a time limit, capped output, and none of our keys."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..._util.errors import NoMeasurement
from ..._util.secrets import learn_environment, redact
from ..._util.usercode import in_thread
from ..results import CommandResult
from . import Command, Commands
from .advice import suggestions

if TYPE_CHECKING:
    from ..assertions.types.command import RunsCommand

_NODE_DEFAULTS = {
    "test_pass": "npm test",
    "build_success": "npm run build",
    "lint_clean": "npm run lint",
    "type_check": "npx tsc --noEmit",
}
_PYTHON_DEFAULTS = {
    "test_pass": "python -m pytest -q -p no:cacheprovider",
    "build_success": "python -m compileall -q .",
    "lint_clean": "ruff check --output-format concise .",
    "type_check": "mypy .",
}
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", "<", "2>&1"}
# How launchers say that the program behind them is not there.
_NOT_THERE = re.compile(
    r"^npm (?:error|ERR!) (?:Missing script|npx canceled|code ENOTCACHED).*"
    r"|^(?:\S*/)?(?:ba|da)?sh: .*not found$"
    r"|\A\S*python[\d.]*(?:\.exe)?: No module named .*",
    re.MULTILINE,
)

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


def _words(command: Command) -> list[str]:
    """The program and its arguments. Raises ValueError for a command that needs a shell."""
    if isinstance(command, list):
        return command
    words = shlex.split(command)
    operators = _SHELL_OPERATORS.intersection(words)
    if operators:
        raise ValueError(
            f"there is no shell for {min(operators)!r}. Use two commands, or a script."
        )
    if not words:
        raise ValueError("the command is empty")
    return words


class Finished(NamedTuple):
    """How a program ended."""

    result: CommandResult
    timed_out: bool


class Program:
    """The program of one `command` assertion: its own, the suite's, or its kind's default."""

    def __init__(self, assertion: "RunsCommand", settings: Commands) -> None:
        given = assertion.command or getattr(settings, assertion.kind, None)
        self._assertion = assertion
        self._given = _words(given) if given else None
        self._pass_env = settings.pass_env

    def _command(self, folder: Path) -> list[str]:
        if self._given:
            return self._given
        kind = self._assertion.kind
        if (folder / "package.json").exists():
            return _words(_NODE_DEFAULTS[kind])
        # Apart from the tests, these would find no Python to look at, and pass.
        if kind != "test_pass" and not self._has_python(folder):
            subject = self._assertion.file or "the answer"
            raise NoMeasurement(
                f"The default for {kind} checks Python, which {subject} is not. "
                "Give a command, or a workspace with a package.json."
            )
        return _words(_PYTHON_DEFAULTS[kind])

    def _has_python(self, folder: Path) -> bool:
        if self._assertion.file:
            return self._assertion.file.endswith((".py", ".pyi"))
        return any(folder.rglob("*.py"))

    def name(self, folder: Path) -> str:
        """The command that runs in this folder, as a person would type it."""
        return shlex.join(self._command(folder))

    async def run(self, folder: Path, answer: str) -> Finished:
        """Runs the program with the answer as its input. A missing one raises NoMeasurement."""
        name = self.name(folder)
        try:
            exit_code, output = await self._start_and_wait(folder, answer)
        except OSError as error:
            raise NoMeasurement(
                f"Cannot run `{name}`: {error}. Install it, or correct the command."
            ) from None
        learn_environment()
        output = redact(output)
        if exit_code is None:
            return Finished(self._timed_out(name, output), timed_out=True)
        return Finished(self._exited(name, exit_code, output), timed_out=False)

    async def _start_and_wait(self, folder: Path, answer: str) -> tuple[int | None, str]:
        variables = environment(self._pass_env)
        program, *arguments = self._command(folder)
        wanted = folder / program if "/" in program else program
        found = shutil.which(wanted, path=variables["PATH"])
        if not found:
            raise OSError(f"there is no program {program!r}")
        exit_code, output = await run_process(
            [str(found), *arguments], folder, variables, answer, self._assertion.seconds
        )
        output = output.replace(str(folder), ".")
        not_there = _NOT_THERE.search(output)
        if exit_code and not_there:
            raise OSError(not_there[0])
        return exit_code, output

    def _timed_out(self, name: str, output: str) -> CommandResult:
        return CommandResult(
            success=False,
            output=output,
            reason=f"`{name}` did not end within {self._assertion.seconds:g} s",
            exit_code=-1,
            suggestions=["Look for an endless loop, or give the command a longer timeout."],
        )

    def _exited(self, name: str, exit_code: int, output: str) -> CommandResult:
        expected = self._assertion.expected_exit_code
        success = exit_code == expected
        reason = f"`{name}` exited with {exit_code}"
        if not success:
            reason += f", not {expected}"
        return CommandResult(
            success=success,
            output=output,
            reason=reason,
            exit_code=exit_code,
            suggestions=[] if success else suggestions(output),
        )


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
