"""Asking git about the checkout."""

import subprocess
from pathlib import Path

from .errors import InputError


def git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise InputError(done.stderr.decode(errors="replace").strip() or "git found nothing")
    return done.stdout.decode("utf-8-sig", errors="replace").strip()
