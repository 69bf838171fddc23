"""No module of the package imports itself by way of others."""

import re
import tomllib
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

from .support.project import REPOSITORY


def test_there_is_no_circle_of_imports():
    """`lint-imports` orders only the folders, and passes over imports under TYPE_CHECKING."""
    graph = grimp.build_graph("pytest_genesis_eval", cache_dir=None)
    importers = {name: graph.find_modules_that_directly_import(name) for name in graph.modules}
    assert any(importers.values())
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        pytest.fail("Each of these imports the next:\n" + "\n".join(error.args[1]), pytrace=False)


def test_the_library_that_finds_circles_is_declared_and_locked():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
    declared = {re.split(r"[^\w-]", one)[0] for one in project["dependency-groups"]["dev"]}
    packages = tomllib.loads((REPOSITORY / "uv.lock").read_text("utf-8"))["package"]
    [ours] = [one for one in packages if one["name"] == project["project"]["name"]]
    assert grimp.__name__ in declared
    assert {one["name"] for one in ours["dev-dependencies"]["dev"]} == declared
