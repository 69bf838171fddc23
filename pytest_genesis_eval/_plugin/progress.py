"""Shows a line now and then while a run waits, so that it does not look hung."""

import pytest

from . import internals

PROGRESS_SECONDS = 10
_VERY_QUIET = -2  # as -qq sets it


def show_progress(config: pytest.Config, line: str) -> None:
    """Writes a line of progress among pytest's dots, unless the run is very quiet."""
    terminal = internals.terminal(config)
    if terminal and config.get_verbosity() > _VERY_QUIET:
        terminal.write(f"\ngenesis: {line} ", flush=True, light=True)
