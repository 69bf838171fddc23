"""Under a ref, a branch may not switch the gate off by a flag in its own `addopts`."""

import os
from collections.abc import Iterator

import pytest

from .._gating.ref.suites import Ref
from .._util.errors import InputError

_SWITCHES = ("--genesis-accept", "--genesis-dry-run", "--genesis-update-baseline")
_FLAGS_WITH_A_VALUE = ("--genesis-set", "--genesis-shard", "--genesis-variant")
# With any of these, pytest runs no test and exits 0.
_FLAGS_THAT_ONLY_SHOW = (
    "--cache-show",
    "--co",
    "--collect-only",
    "--collectonly",
    "--fixtures",
    "--fixtures-per-test",
    "--funcargs",
    "--markers",
    "--setup-only",
    "--setup-plan",
    "--setuponly",
    "--setupplan",
    "--version",
    "-V",
)


def check_addopts_let_tests_run(config: pytest.Config) -> None:
    """Raises UsageError if a flag there keeps tests from running, and the user typed none such.

    Neither the ref nor a reviewer can allow that, since the run would have no verdict.
    """
    flags = _that_only_show(config.getini("addopts"))
    if flags and not _that_only_show(_typed(config)):
        raise pytest.UsageError(
            f"addopts has {flags[0]}, so no case would run and the gate would judge nothing. "
            "Remove it, and type it on the command line when you need it."
        )


def check_addopts(config: pytest.Config, ref: Ref) -> None:
    """Raises InputError for a new flag there that changes what is tested, unless it is accepted."""
    flags = list(_flags_in(config.getini("addopts")))
    if not flags or config.inipath is None or "--genesis-accept" in _typed(config):
        return
    at_ref = ref.merge_base(config.inipath.parent).text_of(config.inipath)
    for flag, value in flags:
        if flag not in at_ref or value not in at_ref:
            written = f"{flag} {value.partition('=')[0]}".strip()  # A value may hold a key.
            raise InputError(
                f"{config.inipath.name}: addopts has {written}, which it lacks at {ref.name}, so "
                "the gate would not test what is merged. Remove it, or have a reviewer accept it."
            )


def _typed(config: pytest.Config) -> list[str]:
    return [*map(str, config.invocation_params.args), *os.environ.get("PYTEST_ADDOPTS", "").split()]


def _that_only_show(words: list[str]) -> list[str]:
    return [word for word in words if word.partition("=")[0] in _FLAGS_THAT_ONLY_SHOW]


def _flags_in(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, next_word in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in _SWITCHES:
            yield flag, ""
        elif flag in _FLAGS_WITH_A_VALUE:
            yield flag, value if equals else next_word
