"""Cases run before their turn, within the limits and the fixtures of the whole run."""

import threading

import pytest

from ..support.project import case
from .outcomes import assert_passed

TARGET = 'provider = "python"\ntarget = "app:answer"'


@pytest.mark.parametrize(("workers", "concurrency"), [("0", 6), ("2", 5), ("3", 2)])
def test_the_whole_run_fills_its_concurrency_and_no_more(project, server, workers, concurrency):
    together = threading.Barrier(concurrency, timeout=30)

    def model(_):
        if len(server.requests) <= concurrency:
            together.wait()
        return "ok"

    server.reply = model
    project.suite([case(f"c{n}") for n in range(30)], f"[run]\nconcurrency = {concurrency}")
    project.write(
        "test_plain.py",
        "import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_n(n): pass",
    )
    result = project.run("-n", workers)
    assert_passed(result, 39)
    assert (len(server.prompts), len(set(server.prompts))) == (30, 30)
    assert server.most_in_flight == concurrency


def test_two_suites_share_the_limit(project, server):
    server.delay = 0.05
    for folder in ("one", "two"):
        project.suite([case(f"c{n}") for n in range(8)], "[run]\nconcurrency = 3", folder=folder)
    assert_passed(project.run("-n", "2"), 16)
    assert server.most_in_flight <= 3


def test_session_fixtures_are_alive_for_every_call(project, workers):
    project.write("app.py", "word = 'down'\ndef answer(request): return word")
    project.write(
        "cases/conftest.py",
        """
        import pytest, app
        @pytest.fixture(scope="session", autouse=True)
        def service():
            app.word = "ok"
            yield
            app.word = "down"
        """,
    )
    project.suite([case(id) for id in "abcdef"], model=TARGET)
    assert_passed(project.run(*workers), 6)


def test_without_ahead_a_case_runs_under_its_own_fixtures(project, workers):
    project.write(
        "app.py", "def answer(request): return 'ok' if request.case_id == current else 'no'"
    )
    project.write(
        "conftest.py",
        """
        import pytest, app
        @pytest.fixture(autouse=True)
        def current(request):
            app.current = request.node.name
        """,
    )
    project.suite([case(id) for id in "abcdef"], "[run]\nahead = false", TARGET)
    assert_passed(project.run(*workers), 6)


def test_exit_first_stops_new_calls_in_every_worker(project, server, workers):
    server.delay = 0.2
    server.reply = lambda seen: "no" if seen.prompt == "c0" else "ok"
    project.suite([case(f"c{n}") for n in range(300)], "[run]\nconcurrency = 4")
    result = project.run("-x", *workers)
    assert (result.code, result.verdict, result.artifact["complete"]) == (1, "fail", False)
    assert len(server.requests) < 60


def test_a_lost_worker_is_never_green_and_its_cases_move_on(project, server):
    project.write(
        "conftest.py",
        """
        import os
        def pytest_runtest_call(item):
            if item.name == "c2":
                os._exit(1)
        """,
    )
    project.suite([case(f"c{n}") for n in range(20)])
    result = project.run("-n", "2")
    assert (result.code, result.verdict, result.artifact["complete"]) == (75, "incomplete", False)
    assert (result.suite["counts"]["passed"], result.case("c2")["status"]) == (19, "errored")


def test_a_slow_run_shows_progress(project, server, workers):
    project.write(
        "conftest.py",
        "from pytest_genesis_eval._plugin import worker\nworker.PROGRESS_SECONDS = 0.1",
    )
    shown = threading.Event()
    server.reply = lambda _: "ok" if shown.wait(30) else "no progress was shown"
    project.suite(case("slow"))
    process = project.start_pytest(*workers)
    seen = ""
    while "1 in flight" not in seen and (letter := process.stdout.read(1)):
        seen += letter
    shown.set()
    assert "waiting for slow" in seen
    assert project.finish(process).code == 0
