"""The process is the user's: their own tests find the interpreter as they would without us."""

from ..support.project import case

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

# A conftest is loaded by the controller and by each worker, and each must be left alone.
WATCHES_THE_COLLECTOR = """
import gc
import os

def settings():
    return gc.get_threshold(), gc.get_freeze_count()

before = settings()

def pytest_sessionfinish(session):
    name = os.environ.get("PYTEST_XDIST_WORKER", "main")
    found = "same" if settings() == before else "changed"
    (session.config.rootpath / f"{name}.seen").write_text(found)
"""


def seen_by_each_process(project):
    return {path.stem: path.read_text() for path in project.root.glob("*.seen")}


def in_each_process(workers, text):
    names = ["main", "gw0", "gw1"] if workers else ["main"]
    return dict.fromkeys(names, text)


def test_a_cycle_made_at_import_can_be_collected_beside_a_suite(project, workers):
    project.write("test_cycle.py", DROPS_A_CYCLE)
    project.suite([case("a")])
    result = project.run(*workers)
    assert (result.code, "2 passed" in result.last_line) == (0, True), result


def test_the_garbage_collector_keeps_its_settings(project, workers):
    project.write("conftest.py", WATCHES_THE_COLLECTOR)
    project.suite([case("a")])
    result = project.run(*workers)
    assert result.code == 0, result
    assert seen_by_each_process(project) == in_each_process(workers, "same")
