"""Hints say more about a failed command than the first release's suggestions did.

A correction's wording is part of its recording's key, so hints are shown but never fed back.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ..._util.jsondata import shorten

_MARK = "\n  Hint: "
_MOST_FILES = 10
_LONGEST_NAME = 300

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


def failing_files(output: str) -> list[str]:
    """Gives a hint for each test file that the output says has failed."""
    names = list(dict.fromkeys(_FAILING_FILE.findall(output)))
    return [
        f"Fix the failing tests in {shorten(name, _LONGEST_NAME)}" for name in names[:_MOST_FILES]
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


def with_hints(reason: str, hints: Sequence[str]) -> str:
    """Adds each hint to a reason, on a line of its own."""
    return _MARK.join([reason, *hints])


def without_hints(reason: str) -> str:
    """Gives a reason as it was before `with_hints`."""
    return reason.partition(_MARK)[0]
