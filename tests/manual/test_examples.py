"""The suites under examples/ replay from their recordings."""

import shutil

import pytest

from ..support.project import REPOSITORY


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in REPOSITORY.glob("examples/*/genesis.toml"))
)
def test_an_example_suite_replays(project, name):
    if name == "agent":
        pytest.importorskip("openai", reason="the dependency group `applications` is not installed")
    shutil.copytree(REPOSITORY / "examples" / name, project.root / name)
    result = project.run(name, "--genesis-mode=replay")
    assert (result.code, result.suite["counts"]["passed"] > 0) == (0, True), result
