"""Searches for ECMAScript patterns. Run as a program, it does so for another process.

It imports nothing of this package, so that the program starts at once.
"""

import faulthandler
import json
import signal
import sys
from functools import lru_cache

import regress

READY = "ready"
FOUND = "found"
NOT_FOUND = "not found"
INVALID = "invalid"


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> regress.Regex:
    try:
        return regress.Regex(pattern, "u")
    except regress.RegressError:
        return regress.Regex(pattern)  # Unicode mode refuses needless escapes such as \-


def search(pattern: str, text: str | None) -> str:
    """Returns FOUND, NOT_FOUND or INVALID. Without a text, the pattern is only compiled."""
    try:
        compiled = _compiled(pattern)
    except regress.RegressError:
        return INVALID
    if text is None or compiled.find(text) is None:
        return NOT_FOUND
    return FOUND


def _serve(seconds: float) -> None:
    """Answers each line of input, and exits with the code 1 where that takes too long."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for the search.
    print(READY, flush=True)
    for line in sys.stdin:
        pattern, text = json.loads(line)
        # This is the one timer that fires while the search holds the interpreter's lock.
        faulthandler.dump_traceback_later(seconds, exit=True)
        outcome = search(pattern, text)
        faulthandler.cancel_dump_traceback_later()
        print(outcome, flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
