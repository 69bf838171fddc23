"""A command opens the store that it works on here."""

from pathlib import Path

from .._production.service import Service
from .._suite.layout import project_root
from .suites import suite_if_there


def open_service(path: Path | None) -> Service:
    """Opens the store of a suite's project, or that of the current project without a suite."""
    suite = suite_if_there(path)
    root = suite.root if suite else project_root(Path.cwd())
    return Service(root, suite)
