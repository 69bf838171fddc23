"""Resolves `include`, which names the files that hold cases beside those that are read unasked."""

from collections.abc import Sequence
from pathlib import Path

from .._models.input_hashes import matching_files
from .._util.errors import InputError
from .._util.files import shown
from .layout import CASE_SUFFIXES, INCLUDED_SUFFIXES, candidate_files, named_path

_READABLE = (*CASE_SUFFIXES, *INCLUDED_SUFFIXES)


def included_files(folder: Path, patterns: Sequence[str], named: set[Path]) -> set[Path]:
    """Returns the files that the patterns match. Raises InputError for one that adds none."""
    if not patterns:
        return set()
    candidates = set(candidate_files(folder, named))
    included: set[Path] = set()
    for pattern in patterns:
        # A name such as `tickets [new].xlsx` is no pattern.
        matches = {named_path(folder, name) for name in (pattern, *matching_files(pattern, folder))}
        in_suite = matches & candidates
        readable = {path for path in in_suite if path.suffix.lower() in _READABLE}
        if not in_suite:
            raise InputError(
                f"include: {pattern!r} matches no file that could hold cases. It must lie in or "
                f"below {shown(folder)}, and have no name that starts with _ or a dot."
            )
        if not readable:
            raise InputError(
                f"include: {pattern!r} is in a format that cannot be read. "
                f"Save it as one of {', '.join(_READABLE)}."
            )
        included |= readable
    return included
