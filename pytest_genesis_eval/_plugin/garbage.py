"""Keeps Python's cycle collector from walking every case again and again, a fifth of a run."""

import gc

import pytest

_YOUNG_OBJECTS = 100_000


def collect_rarely(config: pytest.Config) -> None:
    """For the rest of this session."""
    before = gc.get_threshold()
    if 0 < before[0] < _YOUNG_OBJECTS:
        gc.set_threshold(_YOUNG_OBJECTS, *before[1:])
        config.add_cleanup(lambda: gc.set_threshold(*before))


def spare_what_exists() -> None:
    """For modules and cases, which live until the end. pytest collects all else as it exits."""
    gc.freeze()
