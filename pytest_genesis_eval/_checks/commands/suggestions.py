"""What a failed command's output says to fix."""

import re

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
