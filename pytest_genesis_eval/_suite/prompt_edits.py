"""Writing prompt files, and proposing changes to one."""

import difflib
import re
from os.path import relpath
from pathlib import Path

from .._util.files import read_text
from .layout import named_path
from .suite import Suite


def as_template(text: str) -> str:
    """A template that renders as exactly this text."""
    return re.sub(r"\{[{%#]", lambda mark: "{{ '" + mark[0] + "' }}", text) + "\n"


def system_file(suite: Suite) -> Path | None:
    name = suite.settings.prompt.system
    return named_path(suite.folder, name) if name else None


def prompt_diff(path: Path, root: Path, new: str) -> str:
    """A patch for `git apply` in the project's root."""
    name = Path(relpath(path, root)).as_posix()
    sides = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (read_text(path), new))
    lines = difflib.unified_diff(next(sides), next(sides), f"a/{name}", f"b/{name}")
    return "".join(line + "\n\\ No newline at end of file\n" * (line[-1] != "\n") for line in lines)
