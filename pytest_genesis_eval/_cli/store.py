"""The store that a command works on."""

from pathlib import Path

from .._production.service import Service
from .._suite.layout import project_root
from .suites import suite_if_there


def open_service(path: Path | None) -> Service:
    suite = suite_if_there(path)
    return Service(suite.root if suite else project_root(Path.cwd()), suite)
