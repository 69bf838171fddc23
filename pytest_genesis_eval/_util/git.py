"""Asks git about the checkout."""

import subprocess
from pathlib import Path

from .environment import current_environment
from .errors import InputError


def git(folder: Path, *arguments: str, stdin: str = "", index: Path | None = None) -> str:
    """Run git in `folder` and return what it prints. If it fails, raise an InputError.

    With an `index`, git uses that file and leaves the repository's own alone.
    """
    environment = current_environment() | {"GIT_INDEX_FILE": str(index)} if index else None
    try:
        process = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            capture_output=True,
            input=stdin.encode(),
            env=environment,
        )
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from None
    if process.returncode != 0:
        complaint = process.stderr.decode(errors="replace").strip()
        raise InputError(complaint or "git found nothing")
    return process.stdout.decode("utf-8-sig", errors="replace").strip()
