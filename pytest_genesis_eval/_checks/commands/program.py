"""Runs a command assertion's program, and reads from its output what to fix.

The program has a time limit, capped output, a sandbox, and none of our keys.
Suggestions are fed back, so their wording is part of recordings' keys. Hints are only shown.
"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..._util.jsondata import shorten
from ..._util.observing import note_checks_command
from ..._util.processes import Process, located, search_path, words_of
from ..._util.secrets import for_a_model, learn_environment
from .sandbox import Sandbox
from .workspace import new_folder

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
# How launchers say that the program behind them is not there.
_NOT_THERE = re.compile(
    r"^npm (?:error|ERR!) (?:Missing script|npx canceled|code ENOTCACHED).*"
    r"|^(?:\S*/)?(?:ba|da)?sh: .*not found$"
    r"|\A\S*python[\d.]*(?:\.exe)?: No module named .*",
    re.MULTILINE,
)
# The kernel tells only the program what it denied. A lookup of a name fails for want of a socket.
_DENIED = re.compile(
    r"(?i:permission denied|operation not permitted)|\b(?:EACCES|EPERM|EAI_AGAIN|PermissionError)\b"
    r"|failure in name resolution|Could not resolve host"
)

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
_MOST_SUGGESTIONS = 10
_LAST_LINES_QUOTED = 5
_LONGEST_QUOTE = 300

_PATTERN_BY_ADVICE = {
    "Add or avoid the missing dependency": r"(No module named|Cannot find (module|package)) .*",
    "Fix the syntax error": r"(?:SyntaxError|IndentationError|invalid-syntax): .*",
    "Fix the type error": r"^\S.*(?:error TS\d+: .*|: error: .*\[[a-z-]+\]$)",
    "Fix the failing test": r"((?<=^FAILED )|(?<=^not ok )|(?<=^✖ )|(?<=^  ● ))(?!failing test).*",
    "Fix the lint error": r"^\S+:\d+:\d+: [A-Z]+\d+ .*|^ +\d+:\d+ +error .*",
}
_UNSTEADY = re.compile(
    r" (in |\()\d+(\.\d+)? ?m?s\b\)?"  # " in 0.12s" and " (3 ms)"
    r"|(?<=duration_ms):? [\d.]+"  # the times of Node's test runner
    r"|(?<=^Time:).*"  # Jest's total time
    r"|(?<= at 0x)\w+",  # the address in a Python object's repr
    re.MULTILINE,
)


# Jest and Vitest start a line so. Vitest may name the file's project first.
_FAILING_FILE = re.compile(
    r"^ *+FAIL:? ++(?:\|[^|\n]*+\| ++)?(\S+\.[A-Za-z]\w*)(?=[\s:]|$)", re.MULTILINE
)
_NO_TESTS = re.compile(
    r"^(?:=++ )?no tests ran\b"  # pytest
    r"|^Ran 0 tests\b"  # unittest
    r"|^(?:error: )?(?:No tests found|No test files found|0 test files matching)"
    r"|^npm (?:error|ERR!) enoent .*package\.json",
    re.MULTILINE,
)


def default_command(kind: str, folder: Path, file: str | None) -> list[str]:
    """The command of a kind that has no other. `file` is where the answer was written."""
    if (folder / "package.json").exists():
        return words_of(_NODE_DEFAULTS[kind])
    has_python = file.endswith((".py", ".pyi")) if file else any(folder.rglob("*.py"))
    # Apart from the tests, these would find no Python to look at, and pass.
    if kind != "test_pass" and not has_python:
        raise NoMeasurement(
            f"The default for {kind} checks Python, which {file or 'the answer'} is not. "
            "Give a command, or a workspace with a package.json."
        )
    return words_of(_PYTHON_DEFAULTS[kind])


async def run_program(
    command: list[str], folder: Path, answer: str, sandbox: Sandbox, seconds: float
) -> tuple[int | None, str]:
    """Runs a program with the answer as its input, and returns its exit code and its output.

    The code is None after a timeout. A missing program or sandbox raises NoMeasurement.
    """
    try:
        words = located(command, folder)
        note_checks_command(words, folder)
        variables = _environment(sandbox.settings.pass_env)
        scratch = new_folder(sandbox.cleanup)
        if sandbox.settings.sandbox:
            process = sandbox.start(words, folder, scratch, variables, answer)
        else:
            process = Process(words, folder, variables, answer)
        exit_code = await process.finish(seconds)
        if sandbox.settings.sandbox and exit_code is not None:
            sandbox.check_start()
        output = process.output.text().replace(str(folder), ".").replace(str(scratch), "$TMPDIR")
        if exit_code and (not_there := _NOT_THERE.search(output)):
            raise OSError(not_there[0])
    except OSError as error:
        raise NoMeasurement(
            f"Cannot run `{shlex.join(command)}`: {error}. Install it, or correct the command."
        ) from None
    learn_environment()
    return exit_code, for_a_model(output)


def _environment(more: Sequence[str]) -> dict[str, str]:
    """Returns a command's environment. Of our variables it has the harmless ones, and `more`."""
    inherited = {
        name: value
        for name, value in current_environment().items()
        if _HARMLESS.fullmatch(name) or name in more
    }
    return _DEFAULTS | _NPM_DEFAULTS | inherited | {"PATH": search_path()}


def steady(output: str) -> str:
    """Removes times and addresses, since what goes to a model is part of a recording's key."""
    return _UNSTEADY.sub("", output)


def suggestions(output: str) -> list[str]:
    """Returns advice on each error that is recognised in the output, or else its last lines."""
    output = steady(output)
    found = []
    for advice, pattern in _PATTERN_BY_ADVICE.items():
        for match in re.finditer(pattern, output, re.MULTILINE):
            found.append(f"{advice}: {shorten(match[0].strip(), _LONGEST_QUOTE)}")
    if found:
        distinct = list(dict.fromkeys(found))
        return distinct[:_MOST_SUGGESTIONS]
    lines = [line for line in output.split("\n") if line.strip()]
    return [f"It said: {shorten(line, _LONGEST_QUOTE)}" for line in lines[-_LAST_LINES_QUOTED:]]


def denials(output: str) -> list[str]:
    """Gives a hint if a confined command's output says that it was denied something."""
    lines = [line.strip() for line in output.split("\n") if _DENIED.search(line)]
    return [
        f"The sandbox seems to have denied something: {shorten(line, _LONGEST_QUOTE)}. "
        "If the command needs it, set commands.read, commands.write or commands.network."
        for line in sorted(lines, key=lambda line: "/" not in line)[:1]
    ]


def failing_files(output: str) -> list[str]:
    """Gives a hint for each test file that the output says has failed."""
    names = list(dict.fromkeys(_FAILING_FILE.findall(output)))
    return [
        f"Fix the failing tests in {shorten(name, _LONGEST_QUOTE)}"
        for name in names[:_MOST_SUGGESTIONS]
    ]


def missing_tests(output: str, folder: Path, home: Path) -> list[str]:
    """Gives a hint if a command found no tests in `folder`. Its criterion is written in `home`."""
    if not _NO_TESTS.search(output) or (folder / "package.json").exists():
        return []
    cause = "It found no tests. It sees only the answer and a copy of its `workspace`"
    if (home / "package.json").exists():
        return [
            f"{cause}, and without a package.json there the default is pytest. "
            'To use the package.json beside it, say workspace: ".".'
        ]
    return [f"{cause}, so name the folder that has the tests and any package.json."]
