"""No module of the package imports itself by way of others."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_there_is_no_circle_of_imports():
    """`lint-imports` orders only the folders, and passes over imports under TYPE_CHECKING."""
    graph = grimp.build_graph("pytest_genesis_eval", cache_dir=None)
    importers = {name: graph.find_modules_that_directly_import(name) for name in graph.modules}
    assert any(importers.values())
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        pytest.fail("Each of these imports the next:\n" + "\n".join(error.args[1]), pytrace=False)
