"""A schema's patterns, with their ECMAScript meaning and a time limit.

Nothing can interrupt the library that knows that meaning, not even Ctrl-C. So a search that is not
sure to be quick is made by a second process, which ends itself at the limit.
"""

import atexit
import json
import math
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import regress

from ..._util.clock import monotonic
from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..._util.jsondata import brief
from ..texts import MATCH_SECONDS, too_slow
from . import pattern_process

_MOST_STEPS = 20_000_000
_LONGEST_PATTERN = 500
_TIMED_OUT = 1
_PAUSE_AFTER_CTRL_C = 2
_INTERRUPTED = "The search for a schema's pattern was interrupted."
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_OPEN_REPEAT = re.compile(r"[*+]|\{\d+,")
_LARGE_COUNT = re.compile(r"\{\d{4}")


def is_found(pattern: str, text: str) -> bool:
    """Says whether the text holds a match. Raises NoMeasurement if the search takes too long."""
    if len(text) <= _longest_safe_text(pattern):
        outcome = pattern_process.search(pattern, text)
    else:
        outcome = _SEARCHER.search(pattern, text)
    if outcome == pattern_process.INVALID:
        raise ValueError(f"the pattern {brief(pattern)} is not a regular expression")
    return outcome == pattern_process.FOUND


def is_pattern(text: str) -> bool:
    """Says whether a text is a regular expression. Raises NoMeasurement if that takes too long."""
    if len(text) <= _LONGEST_PATTERN:
        return pattern_process.search(text, None) != pattern_process.INVALID
    return _SEARCHER.search(text, None) != pattern_process.INVALID


@lru_cache(maxsize=1024)
def _longest_safe_text(pattern: str) -> int:
    """Returns the length up to which no text can make the search slow, or -1 if any might."""
    if len(pattern) > _LONGEST_PATTERN:
        return -1
    syntax = _ESCAPE_OR_CLASS.sub("x", pattern)
    if _REPEATED_GROUP.search(syntax) or _LARGE_COUNT.search(syntax):
        return -1
    # At worst, a search tries each start, each length of each repeat, and both sides of each
    # choice; and each try goes over the whole pattern and the whole text.
    ways = 2 ** (syntax.count("|") + syntax.count("?"))
    degree = len(_OPEN_REPEAT.findall(syntax)) + 2
    steps_for_lengths = _MOST_STEPS / (ways * (len(syntax) + 1))
    return math.floor(math.pow(steps_for_lengths, 1 / degree)) - 1


class _Searcher:
    """This keeps the second process, which starts when it is first needed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Starts afresh, as a fork must: its parent's process answers only its parent."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._paused_until = 0.0

    def search(self, pattern: str, text: str | None) -> str:
        """Has the process search. Raises NoMeasurement if it gives no answer."""
        with self._lock:
            if monotonic() < self._paused_until:
                raise NoMeasurement(_INTERRUPTED)
            try:
                return self._ask(pattern, text)
            except BaseException:  # After Ctrl-C, its late answer must not go to the next search.
                self.stop()
                raise

    def _ask(self, pattern: str, text: str | None) -> str:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._start()
        process = self._process
        assert process is not None
        assert process.stdin is not None
        assert process.stdout is not None
        print(json.dumps([pattern, text]), file=process.stdin, flush=True)
        outcome = process.stdout.readline().strip()
        if outcome:
            return outcome
        if process.wait() == _TIMED_OUT:
            raise too_slow("schema's pattern", pattern)
        if process.returncode == -signal.SIGINT:
            # A run stops only once the samples that are ready have had their turn. Each of them
            # might take the whole limit again.
            self._paused_until = monotonic() + _PAUSE_AFTER_CTRL_C
            raise NoMeasurement(_INTERRUPTED)
        raise NoMeasurement(f"The pattern {brief(pattern)} is too large to be used. Simplify it.")

    def _start(self) -> None:
        # It finds the library where we did, and skips all else that Python does at a start.
        environment = current_environment() | {"PYTHONPATH": str(Path(regress.__file__).parents[1])}
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-P", pattern_process.__file__, str(MATCH_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            encoding="ascii",
        )
        assert self._process.stdout is not None
        if self._process.stdout.readline().strip() != pattern_process.READY:
            raise NoMeasurement(
                f"The schema's patterns need a second process, but {sys.executable} did not "
                "start as one. Check that it is a Python that can be run."
            )

    def stop(self) -> None:
        """Ends the process, if there is one."""
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:  # Leaving closes its pipes, and waits for it.
                process.kill()


_SEARCHER = _Searcher()
atexit.register(_SEARCHER.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_SEARCHER.forget)
