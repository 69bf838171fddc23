"""A run of nothing but case files needs no workers, and calls while pytest still collects."""

import json
import sys

import pytest

from ..support.project import case

# It is no plugin, which would rule early calls out.
SPY = """
import os, sys, time, pytest
from pathlib import Path
from pytest_genesis_eval._plugin.items import CaseItem
from pytest_genesis_eval._plugin.worker import Worker

def start_early(*arguments, original=Worker.start_early):
    Path("started-early").touch()
    original(*arguments)

def create(*arguments, original=CaseItem.create):
    while os.getenv("SPY") == "waits" and len(list(Path().glob(".genesis/rec*/*/*.json"))) < 2:
        time.sleep(0.05)
    if os.getenv("SPY") == "interrupts":
        raise KeyboardInterrupt
    return original(*arguments)

Worker.start_early, CaseItem.create = start_early, create
sys.exit(pytest.main(["-pgenesis", *sys.argv[1:]]))
"""


def spied(project, *arguments):
    project.write("spy.py", SPY)
    started = project.start(sys.executable, "-m", "spy", *arguments, warm=True)
    return project.finish(started, timeout=30)


def test_calls_go_out_before_the_items_are_made(project, server):
    project.suite([case("a"), case("b", skip="not yet"), case("c")])
    project.write("cases/more/d.json", case("d"))
    project.env["SPY"] = "waits"  # for their replies
    assert spied(project, "cases").code == 0
    assert sorted(one.prompt for one in server.requests) == [case(id)["prompt"] for id in "acd"]
    [suite] = json.loads((project.root / ".genesis/report.json").read_bytes())["suites"]
    assert [one["nodeId"].rpartition("::")[2] for one in suite["cases"]] == list("abcd")


def test_an_interruption_meanwhile_ends_the_run(project, server):
    project.suite([case("a")])
    project.env["SPY"] = "interrupts"
    result = spied(project, "cases")
    assert result.code == 2
    assert "Traceback" not in result.out


DROPS_ALL = "def pytest_collection_modifyitems(items): items.clear()"
SKIPS_ALL = "import pytest\n@pytest.fixture(autouse=True)\ndef skip(): pytest.skip()"


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({}, ["-k", "nothing"]),
        ({}, ["-m", "not genesis"]),
        ({}, ["--deselect", "cases"]),
        ({}, ["--ignore-glob", "*.json"]),
        ({}, ["--collect-only"]),
        ({}, ["--genesis-dry-run"]),
        ({}, ["--genesis-shard", "2/2"]),
        ({}, ["-o", "usefixtures=missing"]),
        ({"conftest.py": DROPS_ALL}, []),
        ({"conftest.py": SKIPS_ALL}, []),
        ({"mine.py": DROPS_ALL}, ["-p", "mine", "-o", "pythonpath=."]),
        ({"cases/later/conftest.py": DROPS_ALL}, []),
        ({"cases/test_z.py": "import missing"}, []),
        ({"cases/test_notes.txt": ">>>1"}, []),
        ({"cases/z.json": "{"}, []),
        ({"cases/z/genesis.toml": "unknown = 1"}, []),
        ({"other/test_z.py": "import missing"}, ["other"]),
    ],
)
def test_a_case_that_will_not_run_costs_no_call(project, server, files, arguments):
    project.suite([case("a")])
    for name, text in files.items():
        project.write(name, text)
    spied(project, "cases", *arguments)
    assert server.requests == []
    assert not (project.root / "started-early").exists()


@pytest.mark.parametrize("flag", ["-x", "--ff", "--genesis-set=gate.max.p90=60000", "-q"])
def test_none_starts_early_where_the_order_or_the_time_counts(project, flag):
    project.suite([case("a")])
    assert spied(project, "cases", flag).code == 0
    assert (project.root / "started-early").exists() == (flag == "-q")


@pytest.mark.parametrize(
    ("files", "model", "has_workers"),
    [
        ({}, None, False),
        ({"conftest.py": ""}, None, True),
        ({"cases/test_own.py": "def test(): pass"}, None, True),
        ({"app.py": "def run(r): return 'ok'"}, 'provider = "python"\ntarget = "app:run"', True),
    ],
)
def test_n_auto_starts_workers_only_for_the_projects_own_python(project, files, model, has_workers):
    project.suite([case("a")], model=model)
    for name, text in files.items():
        project.write(name, text)
    result = project.run("cases", "-n", "auto", "-vv")
    assert "1 case" in result.out
    assert ("[gw0]" in result.out) == has_workers
