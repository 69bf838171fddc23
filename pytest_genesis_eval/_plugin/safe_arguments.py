"""Says which of pytest's arguments are known to hold no key, and so may be written down."""

import re
from collections.abc import Collection, Iterable

from .._util.secrets import holds_secret

_SWITCH = re.compile(r"--[\w-]*|-[lqsvx]+")
_FLAGS_WITH_A_SAFE_VALUE = frozenset(
    {
        *("-c", "-k", "-m", "-n", "-p", "-r"),
        *("--basetemp", "--capture", "--color", "--confcutdir", "--deselect", "--durations"),
        *("--ignore", "--ignore-glob", "--import-mode", "--junit-xml", "--junitxml", "--maxfail"),
        *("--rootdir", "--tb", "--dist", "--maxprocesses", "--numprocesses"),
        *("--cov", "--cov-report", "--reruns", "--reruns-delay", "--timeout"),
        *("--genesis-baseline-ref", "--genesis-html", "--genesis-markdown", "--genesis-mode"),
        *("--genesis-report", "--genesis-samples", "--genesis-shard", "--genesis-variant"),
    }
)
_SAFE_SETTING = re.compile(
    r"(agent|correction|gate|prompt|run|scoring|targets|thresholds)\..+"
    r"|(model|judge|embeddings|optimizer)\.(name|provider|retries|timeout"
    r"|params\.(max_tokens|max_completion_tokens|reasoning_effort|seed|temperature|top_k|top_p))"
)


def is_safe_override(override: str) -> bool:
    """Says so of a `KEY=VALUE` of `--genesis-set`."""
    return bool(_SAFE_SETTING.fullmatch(override.partition("=")[0].strip())) and _is_plain(override)


def are_safe(arguments: Iterable[str], paths: Collection[str]) -> bool:
    """Says so of a command line, in which `paths` are the words that name tests."""
    words = iter(arguments)
    for word in words:
        if word.startswith("--"):
            flag, _, value = word.partition("=")
        else:
            flag, value = word[:2], word[2:]
        if flag == "--genesis-set":
            is_safe = is_safe_override(value or next(words, ""))
        elif flag in _FLAGS_WITH_A_SAFE_VALUE:
            is_safe = _is_plain(value or next(words, ""))
        else:  # The value of any other flag is neither of these.
            is_safe = (word in paths or bool(_SWITCH.fullmatch(word))) and _is_plain(word)
        if not is_safe:
            return False
    return True


def _is_plain(text: str) -> bool:
    return "://" not in text and not holds_secret(text)
