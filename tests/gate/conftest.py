import pytest

from ..support.project import case


@pytest.fixture
def gated(project, server):
    """Cases a and b always pass in the baseline, and `known` never does."""
    project.suite([case("a"), case("b"), case("known")])
    server.reply = lambda seen: "no" if seen.prompt == "known" else "ok"
    result = project.run("--genesis-update-baseline")
    assert result.code == 0, result
    server.requests.clear()
    return project


@pytest.fixture
def baseline(project):
    return project.root / "cases/genesis.baseline.json"
