import pytest

from ..support.project import case
from .team import THREE, Team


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


@pytest.fixture
def team(tmp_path, server):
    return Team(tmp_path, server)


@pytest.fixture
def settled(team):
    """Main has three cases that always pass, and their baseline."""
    team.cases(THREE)
    team.settle()
    return team


@pytest.fixture(params=["serial", "workers", "shards"])
def ci(request, team):
    """Runs the gate in each of the ways that CI may."""
    if request.param == "shards":
        return team.in_shards
    workers = ("-n", "2") if request.param == "workers" else ()
    return lambda *arguments: team.run(*arguments, *workers)
