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


def test_blame_finds_the_two_edits_that_do_harm_only_together(project):
    shutil.copytree(REPOSITORY / "examples/edits", project.root / "edits")
    result = project.command("blame", "edits", "--variant=edited", "--recordings=edits/_trials")
    assert "edits/edited.md:5 breaks 1 case" in result.out
    assert "it breaks only together with edits/edited.md:7" in result.out
