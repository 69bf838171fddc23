"""Helps to write prompt files, and to propose changes to one."""

import difflib
import re
from pathlib import Path

from .._util.files import lines_of, path_from, read_text
from .layout import named_path
from .suite import Suite


def as_template(text: str) -> str:
    """Return a template that renders as exactly this text."""
    # Each mark that would open a Jinja tag becomes an expression that prints the mark.
    escaped = re.sub(r"\{[{%#]", lambda mark: "{{ '" + mark[0] + "' }}", text)
    return escaped + "\n"  # Jinja drops one final newline


def system_file(suite: Suite) -> Path | None:
    """Return the path of the suite's system prompt, or None if it has none."""
    name = suite.settings.prompt.system
    if not name:
        return None
    return named_path(suite.folder, name)


def prompt_diff(path: Path, root: Path, new: str) -> str:
    """Return a patch that gives the file the text `new`, for `git apply` in the project's root."""
    name = path_from(root, path)
    old = read_text(path)
    patch = []
    for line in difflib.unified_diff(lines_of(old), lines_of(new), f"a/{name}", f"b/{name}"):
        patch.append(line)
        if not line.endswith("\n"):
            patch.append("\n\\ No newline at end of file\n")
    return "".join(patch)
