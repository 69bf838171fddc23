"""Asks git about the checkout."""

import subprocess
from pathlib import Path

from .errors import InputError


def git(folder: Path, *arguments: str) -> str:
    """Run git in `folder` and return what it prints. If it fails, raise an InputError."""
    try:
        process = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from None
    if process.returncode != 0:
        complaint = process.stderr.decode(errors="replace").strip()
        raise InputError(complaint or "git found nothing")
    return process.stdout.decode("utf-8-sig", errors="replace").strip()
