"""Runs that meet outages, limits, signals and full disks."""

import json
import os
import signal
import sys
import threading

import pytest

from ..support.project import case
from ..support.server import Raw, in_turn

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def cases(count):
    return [case(f"c{n}") for n in range(count)]


def recordings(project):
    return [json.loads(p.read_bytes()) for p in project.root.glob(".genesis/recordings/*/*.json")]


def test_a_rate_limit_holds_back_every_call(project, server):
    server.reply = in_turn(Raw("slow down", 429, {"retry-after": 0.5}), "ok")
    project.suite(cases(4), "[run]\nconcurrency = 1")
    records = project.records("model.retries=1")
    assert [(r.passed, r.self_correction.attempts) for r in records] == [(True, 1)] * 4
    assert server.requests[1].at - server.requests[0].at >= 0.5


def test_requests_per_minute_spaces_calls(project, server):
    project.suite(cases(6), "[run]\nrequests_per_minute = 600")
    project.records()
    assert server.requests[-1].at - server.requests[0].at >= 0.3


@pytest.mark.parametrize(("status", "code"), [(401, 78), (400, 78), (503, 75), (429, 75)])
def test_a_lasting_fault_stops_the_run_with_one_message(project, server, workers, status, code):
    server.reply = Raw({"error": {"message": "The cause"}}, status)
    server.delay = 0.2
    project.suite(cases(200), "[run]\nconcurrency = 8")
    result = project.run(*workers, "-rN")
    assert (result.code, result.out.count("The cause")) == (code, 1)
    assert len(server.requests) < 40


def test_a_call_budget_stops_the_run_and_a_rerun_goes_on(project, server, workers):
    project.suite(cases(10), "[run]\nmax_calls = 6")
    dry_run = project.run("--genesis-dry-run", *workers)
    assert dry_run.code == 0, dry_run
    assert "10 calls would be live and 0 replayed" in dry_run.out
    result = project.run(*workers)
    assert (result.code, result.verdict) == (78, "incomplete")
    assert "run.max_calls = 6 is used up" in result.out
    assert 3 <= len(recordings(project)) <= len(server.requests) <= 6
    left = 10 - len(recordings(project))
    assert f"{left} calls would be live" in project.run("--genesis-dry-run").out
    result = project.run("--genesis-set", f"run.max_calls={left}")
    assert (result.code, result.suite["calls"]["live"]) == (0, left)


def test_a_cost_budget_holds_or_says_that_it_cannot(project, server):
    project.suite(cases(5), "[run]\nmax_cost = 0.02\nconcurrency = 1")
    assert "cost is unknown" in project.records(mode="live")[-1].error.message
    records = project.records("model.price={input=1000, output=0}", mode="live")
    assert [record.passed for record in records] == [True, True, None, None, None]


def hang_after(server, count):
    answered = threading.Semaphore(count)
    server.reply = lambda _: (answered.acquire(False) or server.closing.wait()) and "ok"


@posix
@pytest.mark.parametrize("send", ["killpg", "kill"], ids=["to all", "to the first process"])
def test_ctrl_c_stops_calls_and_leaves_an_artifact(project, server, workers, send):
    hang_after(server, 10)
    project.suite(cases(50), "[run]\nconcurrency = 4")
    process = project.start_pytest(*workers)
    server.wait_for(14)
    getattr(os, send)(process.pid, signal.SIGINT)
    result = project.finish(process)
    assert result.code == 2, result
    assert (result.artifact["complete"], len(server.requests)) == (False, 14), result


@posix
def test_the_call_that_ctrl_c_ends_frees_no_place_for_another(project, server):
    hang_after(server, 0)
    project.suite(cases(5), "[run]\nconcurrency = 1")
    slow_to_unwind = "def pytest_runtest_setup():\n try: return (yield)\n finally: time.sleep(0.5)"
    project.write(
        "conftest.py", f"import pytest, time\n@pytest.hookimpl(wrapper=True)\n{slow_to_unwind}"
    )
    process = project.start_pytest()
    server.wait_for(1)
    process.send_signal(signal.SIGINT)
    assert (project.finish(process).code, len(server.requests)) == (2, 1)


CTRL_C_WHILE_STARTING = """
import os, signal, time

def pytest_plugin_registered(plugin_name):
    if plugin_name == "genesis-controller":
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.3)
"""


@posix
def test_ctrl_c_as_the_first_case_starts_leaves_an_artifact(project, server):
    hang_after(server, 0)
    project.suite(cases(4))
    project.write("conftest.py", CTRL_C_WHILE_STARTING)
    result = project.finish(project.start_pytest("-n", "2"))
    assert (result.code, result.artifact["complete"]) == (2, False), result.out


@posix
def test_after_kill_9_a_rerun_pays_only_for_what_was_in_flight(project, server, workers):
    hang_after(server, 10)
    project.suite(cases(30), "[run]\nconcurrency = 4")
    process = project.start_pytest(*workers)
    server.wait_for(14)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process)
    server.reply = "ok"
    result = project.run(*workers)
    assert result.code == 0, result
    assert result.suite["calls"] == {"live": 20, "replayed": 10}


@posix
def test_a_full_disk_leaves_no_half_recording(project, server):
    server.reply = "x" * 300_000
    project.suite(cases(3))
    project.write(
        "conftest.py", "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)"
    )
    result = project.run()
    assert (result.code, "Cannot record a reply" in result.out) == (78, True)
    assert list(project.root.glob(".genesis/recordings/cases/*")) == []


def test_two_runs_share_a_folder(project, server):
    server.delay = 0.05
    project.suite(cases(60))
    results = [project.finish(p) for p in [project.start_pytest(), project.start_pytest()]]
    assert [result.code for result in results] == [0, 0]
    assert len(recordings(project)) == 60
    assert len(list(project.root.glob(".genesis/runs/*.json"))) == 2


@pytest.mark.parametrize(
    "source",
    [
        "import time\ndef answer(request): time.sleep(600)",
        "import asyncio\nasync def answer(request): await asyncio.sleep(600)",
    ],
)
def test_a_hung_target_times_out(project, source):
    project.write("app.py", source)
    model = 'provider = "python"\ntarget = "app:answer"\ntimeout = 0.2\nretries = 0'
    project.suite(cases(1), model=model)
    result = project.run()
    assert (result.code, "No answer within model.timeout" in result.out) == (75, True)


def test_a_hung_call_times_out(project, server):
    hang_after(server, 0)
    project.suite(cases(1))
    assert "model.timeout" in project.records("model.timeout=0.1")[0].error.message


def test_a_key_reaches_no_file_and_no_output(project, server, workers):
    key = project.env["THE_KEY"] = "sk-very-secret-0123456789"

    def echo(seen):
        said = seen.headers["authorization"]
        return said if seen.prompt == "c0" else Raw({"error": {"message": said}}, 400)

    server.reply = echo
    project.suite(cases(2))
    flags = ("--genesis-set=model.api_key_env=THE_KEY", "--genesis-markdown=s.md", "--junitxml=j")
    run = project.run(*workers, *flags, "-rA", "--showlocals")
    update = project.run(*flags[:1], "--genesis-update-baseline", "-k", "c0")
    assert (run.code, update.code) == (1, 0), (run, update)
    out = run.out + update.out
    assert run.out.count("Bearer [redacted]") >= 2
    files = [path.read_bytes() for path in project.root.rglob("*") if path.is_file()]
    assert not any(key.encode() in content for content in (out.encode(), *files))
