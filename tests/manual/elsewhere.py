"""The commands of the manual that a test cannot run: why not, and where they are run.

What can be checked without running them still is: their extras, groups, scripts and flags.
"""

import re
import shlex
import tomllib
from typing import NamedTuple

from ..support.project import REPOSITORY


class Elsewhere(NamedTuple):
    pattern: str
    """It matches the whole command, as the page has it."""
    reason: str
    script: str | None
    """This script runs it. None means that only a person does."""
    evidence: str = ""
    """This text in the script shows that it does."""


TABLE = [
    Elsewhere(
        r"(uv |python -m )?pip install .*|python3? -m venv \S+|(source|\.) \S+/bin/activate",
        "It makes or changes an environment, and needs a package registry.",
        ".ci/installed",
        "uv pip install",
    ),
    Elsewhere(
        r"uv sync( .*)?",
        "It changes the environment, and needs a package registry.",
        ".ci/run",
        "uv sync",
    ),
    Elsewhere(
        r"uv run pytest( -n auto)?",
        "It is the test suite that this test is part of.",
        ".ci/run",
        "uv run pytest -n auto",
    ),
    Elsewhere(
        r"uv run --extra local pytest .*",
        "It downloads torch and a model. The tests marked real_model run that model.",
        ".ci/run",
        "--extra local pytest",
    ),
    Elsewhere(
        r"(uv run )?(ruff check|ruff format --check|mypy|lint-imports)",
        "It checks the checkout, and not a user's project.",
        ".ci/run",
        "uv run lint-imports",
    ),
    Elsewhere(
        r"(uv run .*)?python benchmarks/\w+\.py.*",
        "A benchmark takes minutes and needs an idle machine.",
        None,
    ),
    Elsewhere(
        r"unshare -rn python -m tools\.compare_with_promptfoo .*",
        "It needs promptfoo. The tests compare with the results that it stored.",
        None,
    ),
]


def is_run_elsewhere(command):
    return any(re.fullmatch(row.pattern, command) for row in TABLE)


def check_extras_and_groups(command):
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
    extras = re.findall(r"--extra (\S+)", command)
    if "pip install" in command:
        for listed in re.findall(r"\[([\w,]+)\]", command):
            extras += listed.split(",")
    assert set(extras) <= set(declared["project"]["optional-dependencies"]), command
    assert set(re.findall(r"--group (\S+)", command)) <= set(declared["dependency-groups"]), command


def check_without_running(command):
    """Checks that a command's script exists, and that the script or the plugin has its flags."""
    script = re.search(r"python (?:-m (tools\.\w+)|(benchmarks/\S+))(.*)", command)
    if script:
        path = script[2] or script[1].replace(".", "/") + ".py"
        sources = [REPOSITORY / path]
        flags = [word for word in shlex.split(script[3]) if word.startswith("--")]
    else:
        sources = list(REPOSITORY.glob("pytest_genesis_eval/_plugin/*.py"))
        flags = re.findall(r"--genesis-[\w-]+", command)
    source = "".join(path.read_text("utf-8") for path in sources)
    for flag in flags:
        assert f'"{flag.partition("=")[0]}"' in source, f"{flag} is unknown: {command}"
