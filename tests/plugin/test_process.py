"""The process is the user's: their own tests find the interpreter as they would without us."""

import pytest

from ..support.project import case
from .outcomes import assert_passed

DROPS_A_CYCLE = """
import gc
import weakref

class Node:
    pass

node = Node()
node.itself = node
reference = weakref.ref(node)

def test_a_dropped_cycle_is_collected():
    global node
    del node
    gc.collect()
    assert reference() is None
"""

# The controller and each worker load a conftest, so each process can say what it found.
WRITES_WHAT_IT_SEES = """
import os

def pytest_sessionfinish(session):
    name = os.environ.get("PYTEST_XDIST_WORKER", "main")
    (session.config.rootpath / f"{name}.seen").write_text(look())
"""

LOOKS_AT_THE_COLLECTOR = """
import gc

def settings():
    return gc.get_threshold(), gc.get_freeze_count()

before = settings()

def look():
    return "same" if settings() == before else "changed"
"""

LOOKS_FOR_OUR_FINDER = """
import sys

def look():
    homes = [finder.__module__ for finder in sys.meta_path]
    return str([home for home in homes if home.startswith("pytest_genesis_eval")])
"""

LOOKS_AT_HOW_WE_WERE_LOADED = """
import sys

def look():
    module = sys.modules["pytest_genesis_eval._plugin.plan"]
    return type(module.__loader__).__name__
"""


@pytest.fixture(autouse=True)
def _from_nothing(project):
    project.is_cold = True


def seen_by_each_process(project):
    return {path.stem: path.read_text() for path in project.root.glob("*.seen")}


def in_each_process(workers, text):
    names = ["main", "gw0", "gw1"] if workers else ["main"]
    return dict.fromkeys(names, text)


def test_a_cycle_made_at_import_can_be_collected_beside_a_suite(project, workers):
    project.write("test_cycle.py", DROPS_A_CYCLE)
    project.suite([case("a")])
    assert_passed(project.run(*workers), 2)


def test_the_garbage_collector_keeps_its_settings(project, workers):
    project.write("conftest.py", LOOKS_AT_THE_COLLECTOR + WRITES_WHAT_IT_SEES)
    project.suite([case("a")])
    result = project.run(*workers)
    assert result.code == 0, result
    assert seen_by_each_process(project) == in_each_process(workers, "same")


@pytest.mark.parametrize(
    "flags", [(), ("-n", "2"), ("--genesis-dry-run",)], ids=["serial", "workers", "dry run"]
)
def test_without_a_suite_no_import_finder_is_added(project, flags):
    project.write("conftest.py", LOOKS_FOR_OUR_FINDER + WRITES_WHAT_IT_SEES)
    project.write("test_plain.py", "def test_plain(): pass")
    result = project.run(*flags)
    assert result.code == 0, result
    assert seen_by_each_process(project) == in_each_process("-n" in flags, "[]")


def test_with_a_suite_pytest_does_not_rewrite_our_modules(project, workers):
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = ""  # or pytest would rewrite none anyway
    project.write("conftest.py", LOOKS_AT_HOW_WE_WERE_LOADED + WRITES_WHAT_IT_SEES)
    project.suite([case("a")])
    result = project.run(*workers)
    assert result.code == 0, result
    assert seen_by_each_process(project) == in_each_process(workers, "SourceFileLoader")


def test_reading_a_spreadsheet_leaves_the_limit_on_csv_cells(project):
    project.write(
        "test_limit.py", "import csv\ndef test_limit(): assert csv.field_size_limit() == 131072"
    )
    project.suite()
    project.write("cases/rows.csv", f"prompt,__expected\n{'long ' * 30_000},ok\n")
    assert_passed(project.run(), 2)
