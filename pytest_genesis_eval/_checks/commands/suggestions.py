"""What a failed command's output says to fix."""

import re

from ..._util.jsondata import shorten

_MOST = 10
_PATTERNS = {
    "Add or avoid the missing dependency": r"(No module named|Cannot find (module|package)) .*",
    "Fix the syntax error": r"(?:SyntaxError|IndentationError|invalid-syntax): .*",
    "Fix the type error": r"^\S.*(?:error TS\d+: .*|: error: .*\[[a-z-]+\]$)",
    "Fix the failing test": r"((?<=^FAILED )|(?<=^not ok )|(?<=^✖ )|(?<=^  ● ))(?!failing test).*",
    "Fix the lint error": r"^\S+:\d+:\d+: [A-Z]+\d+ .*|^ +\d+:\d+ +error .*",
}
_UNSTEADY = re.compile(
    r" (in |\()\d+(\.\d+)? ?m?s\b\)?|(?<=duration_ms):? [\d.]+|(?<=^Time:).*|(?<= at 0x)\w+",
    re.MULTILINE,
)


def steady(output: str) -> str:
    """Without times and addresses: what goes to a model is part of a recording's key."""
    return _UNSTEADY.sub("", output)


def suggestions(output: str) -> list[str]:
    output = steady(output)
    found = [
        f"{advice}: {shorten(match[0].strip(), 300)}"
        for advice, pattern in _PATTERNS.items()
        for match in re.finditer(pattern, output, re.MULTILINE)
    ]
    last_lines = [shorten(line, 300) for line in output.split("\n") if line.strip()][-5:]
    return list(dict.fromkeys(found))[:_MOST] or [f"It said: {line}" for line in last_lines]
