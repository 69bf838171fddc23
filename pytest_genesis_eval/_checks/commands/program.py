"""Which program a command criterion runs, and what its outcome means."""

import re
import shlex
import shutil
from pathlib import Path

from ..._util.errors import NoMeasurement
from ..._util.secrets import learn_environment, redact
from ..assertions.spec import Assertion
from ..results import CommandResult
from .process import environment, run_process
from .settings import Command, Commands
from .suggestions import suggestions

# With a package.json, and without.
_DEFAULTS = {
    "test_pass": ("npm test", "python -m pytest -q -p no:cacheprovider"),
    "build_success": ("npm run build", "python -m compileall -q ."),
    "lint_clean": ("npm run lint", "ruff check --output-format concise ."),
    "type_check": ("npx tsc --noEmit", "mypy ."),
}
# How launchers say that the program behind them is not there.
_NOT_THERE = re.compile(
    r"^npm (?:error|ERR!) (?:Missing script|npx canceled|code ENOTCACHED).*"
    r"|^(?:\S*/)?(?:ba|da)?sh: .*not found$|\A\S*python[\d.]*(?:\.exe)?: No module named .*",
    re.MULTILINE,
)


def _words(command: Command) -> list[str]:
    words = shlex.split(command) if isinstance(command, str) else command
    if isinstance(command, str) and (
        operators := {*words} & {"&&", "||", "|", ";", ">", "<", "2>&1"}
    ):
        raise ValueError(
            f"there is no shell for {min(operators)!r}. Use two commands, or a script."
        )
    if not words:
        raise ValueError("the command is empty")
    return words


class Program:
    def __init__(self, spec: Assertion, settings: Commands) -> None:
        own = spec.command or getattr(settings, spec.kind, None)
        self._spec = spec
        self._own = _words(own) if own else None
        self._pass_env = settings.pass_env

    def _command(self, folder: Path) -> list[str]:
        is_python = not (folder / "package.json").exists()
        kind, file = self._spec.kind, self._spec.file
        # These would find no Python to look at, and pass.
        if is_python and not self._own and kind != "test_pass" and not self._has_python(folder):
            raise NoMeasurement(
                f"The default for {kind} checks Python, which {file or 'the answer'} is not. "
                "Give a command, or a workspace with a package.json."
            )
        return self._own or _words(_DEFAULTS[kind][is_python])

    def _has_python(self, folder: Path) -> bool:
        file = self._spec.file
        return file.endswith((".py", ".pyi")) if file else any(folder.rglob("*.py"))

    def name(self, folder: Path) -> str:
        return shlex.join(self._command(folder))

    async def run(self, folder: Path, answer: str) -> tuple[CommandResult, bool]:
        """The result, and whether it timed out."""
        spec, name, env = self._spec, self.name(folder), environment(self._pass_env)
        program, *arguments = self._command(folder)
        found = shutil.which(folder / program if "/" in program else program, path=env["PATH"])
        try:
            if not found:
                raise OSError(f"there is no program {program!r}")
            code, output = await run_process(
                [str(found), *arguments], folder, env, answer, spec.timeout
            )
            output = output.replace(str(folder), ".")
            if code and (missing := _NOT_THERE.search(output)):
                raise OSError(missing[0])
        except OSError as error:
            raise NoMeasurement(
                f"Cannot run `{name}`: {error}. Install it, or correct the command."
            ) from None
        learn_environment()
        output, success = redact(output), code == spec.expected_exit_code
        if code is None:
            reason = f"`{name}` did not end within {spec.timeout:g} s"
            hints = ["Look for an endless loop, or give the command a longer timeout."]
        else:
            reason = f"`{name}` exited with {code}" + f", not {spec.expected_exit_code}" * (
                not success
            )
            hints = [] if success else suggestions(output)
        exit_code = -1 if code is None else code
        result = CommandResult(
            success=success, output=output, reason=reason, exit_code=exit_code, suggestions=hints
        )
        return result, code is None
