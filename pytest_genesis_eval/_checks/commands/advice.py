"""What a failed command's output says to fix.

Suggestions are fed back, so their wording is part of recordings' keys. Hints are only shown.
"""

import re
from pathlib import Path

from ..._util.jsondata import shorten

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
