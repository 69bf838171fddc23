"""How a project adds its own fixtures and hooks: a case is an ordinary pytest item."""

import os
from collections.abc import Iterator

import pytest


@pytest.fixture(scope="session", autouse=True)
def quiet_model_loading() -> Iterator[None]:
    """A session fixture is up before the first model call. Start a server or seed data here."""
    with pytest.MonkeyPatch.context() as patch:
        bars = "HF_HUB_DISABLE_PROGRESS_BARS"
        patch.setenv(bars, os.environ.get(bars, "1"))
        yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "chinese: a prompt case tagged zh")


def pytest_itemcollected(item: pytest.Item) -> None:
    """Turns a tag into a marker, so that `pytest cases -m chinese` works."""
    if item.get_closest_marker("genesis") and "zh" in item.extra_keyword_matches:
        item.add_marker("chinese")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Tells a newcomer why so many cases of the shipped suite fail."""
    if any(one.nodeid.startswith("cases/") for one in terminalreporter.stats.get("xfailed", [])):
        terminalreporter.line("The model of cases/ is weak on purpose, so expect known failures.")
