"""When the first samples look worse and prove nothing, a run draws more."""

import signal
from collections import Counter

import pytest

from ..support.server import Raw
from .team import task

NAMES = [f"c{n:02}" for n in range(20)]


def model(*patterns):
    """The nth case follows the nth pattern, in which P is a pass, and the others always pass."""
    asked = Counter()
    pattern_of = dict(zip(NAMES, patterns, strict=False))

    def reply(seen):
        pattern = pattern_of.get(seen.prompt, "P")
        asked[seen.prompt] += 1
        return "done" if pattern[(asked[seen.prompt] - 1) % len(pattern)] == "P" else "failed"

    return reply


@pytest.fixture
def in_doubt(team, server):
    """Three of twenty cases now fail four times in five, which one sample of each cannot prove."""
    team.cases([task(name) for name in NAMES])
    server.reply = model(*["PPPFF"] * 3)
    team.settle()
    team.prompt("Be brief.")
    server.reply = model(*["F"] * 3)
    return team


def test_it_looks_again_until_it_knows_and_a_rerun_replays_that(in_doubt, server, workers):
    result = in_doubt.run(*workers)
    comparison = result.suite["gate"]["comparison"]
    assert (result.code, comparison["samples"], comparison["wantedMore"]) == (1, 5, False)
    assert Counter(server.prompts) == dict.fromkeys(NAMES, 5)
    assert (result.suite["calls"]["live"], result.suite["measuredSamples"]) == (100, 20)
    assert "the gate compared 5 of each case" in result.out

    again = in_doubt.run("--genesis-mode=replay")
    assert (again.code, again.suite["gate"]) == (1, result.suite["gate"])


def test_bad_luck_is_cleared_by_more_samples(in_doubt, server, workers):
    server.reply = model(*["FPPPP"] * 3)
    result = in_doubt.run(*workers)
    assert (result.code, result.verdict) == (0, "pass")
    assert len(server.requests) == 20 * result.suite["gate"]["comparison"]["samples"] > 20


@pytest.mark.parametrize("last", [[], [task("z", skip="later")]], ids=["run", "skipped"])
def test_a_plugin_that_holds_reports_back_costs_no_sample(in_doubt, server, workers, last):
    in_doubt.cases([*map(task, NAMES), *last])
    result = in_doubt.run("-prerunfailures", "--reruns=1", *workers)
    assert (result.code, len(server.requests)) == (1, 100)


def test_one_turns_it_off(in_doubt, server):
    result = in_doubt.run("--genesis-set=gate.max_samples=1")
    assert (result.code, len(server.requests)) == (0, 20)


@pytest.mark.parametrize(
    ("setting", "reason"), [("run.max_calls=30", "max_calls"), ("run.ahead=false", "run.ahead")]
)
def test_where_no_more_can_be_had_the_summary_says_so(in_doubt, server, setting, reason, workers):
    result = in_doubt.run("--genesis-set", setting, *workers)
    assert (result.code, result.verdict) == (0, "pass")
    assert result.suite["gate"]["comparison"]["blocksAt"] == 0.025
    assert reason in result.out.partition("could draw no more samples")[2]
    assert len(server.requests) <= 30


def test_merge_says_that_it_cannot_look_again(in_doubt):
    result = in_doubt.in_shards()
    assert "could draw no more samples (genesis-eval merge calls no model)" in result.out


def test_it_draws_under_session_fixtures_and_outside_another_tests(in_doubt, server):
    in_doubt.write(
        "conftest.py",
        """
        import pathlib, pytest
        @pytest.fixture(scope="session", autouse=True)
        def service(worker_id):
            yield
            pathlib.Path(f"down-{worker_id}").touch()
        """,
    )
    in_doubt.write(
        "test_last.py",
        """
        import pathlib, pytest
        @pytest.fixture
        def mock():
            pathlib.Path("mocked").touch()
            yield
            pathlib.Path("mocked").unlink()
        def test_last(mock): assert pathlib.Path("mocked").exists()
        """,
    )
    answer = server.reply
    spoilt = []

    def reply(seen):
        if server.prompts.count(seen.prompt) > 1:
            spoilt.extend([*in_doubt.root.glob("down-*"), *in_doubt.root.glob("mocked")])
        return answer(seen)

    server.reply = reply
    result = in_doubt.run("cases", "test_last.py", "--dist=loadfile", "-n", "1")
    assert (result.code, len(server.requests), spoilt) == (1, 100, [])


@pytest.fixture
def own_fixture(in_doubt):
    source = "import pytest\n@pytest.fixture(autouse=True)\ndef fake_shop(): yield"
    in_doubt.write("cases/conftest.py", source)


@pytest.mark.usefixtures("own_fixture")
def test_it_draws_before_the_other_tests_take_the_cases_fixtures_down(in_doubt, server, workers):
    in_doubt.write("test_last.py", "def test_last(): assert 1 + 1 == 2")
    assert (in_doubt.run("cases", "test_last.py", *workers).code, len(server.requests)) == (1, 100)


@pytest.mark.usefixtures("own_fixture")
def test_it_draws_nothing_once_the_cases_own_fixtures_are_gone(in_doubt, server):
    in_doubt.cases([task("later")], folder="other")
    result = in_doubt.run("cases", "other")
    assert len(server.requests) == 21
    assert "fixtures were torn down" in result.out


def test_an_outage_among_the_further_samples_is_no_pass(in_doubt, server):
    answer = server.reply
    server.reply = lambda seen: Raw("down", 503) if len(server.requests) == 30 else answer(seen)
    result = in_doubt.run()
    assert (result.code, result.verdict) == (75, "incomplete")


def test_an_interrupted_look_is_no_pass(in_doubt, server):
    answer = server.reply

    def reply(seen):
        if len(server.requests) > 20:
            server.closing.wait()
        return answer(seen)

    server.reply = reply
    process = in_doubt.start_pytest()
    server.wait_for(21)
    process.send_signal(signal.SIGINT)
    result = in_doubt.finish(process)
    assert (result.code, result.verdict) == (2, "incomplete")


def test_workers_that_take_turns_at_a_lock_do_not_wait_for_ever(in_doubt):
    in_doubt.write(
        "conftest.py",
        """
        import fcntl, pytest
        @pytest.fixture(scope="session", autouse=True)
        def the_one_gpu():
            with open("gpu.lock", "w") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield
        """,
    )
    assert "another worker was lost or never began" in in_doubt.run("-n", "2").out


def test_two_suites_look_in_turn_while_one_worker_has_no_case(team, server):
    for folder in ("one", "two"):
        team.cases([task(name) for name in NAMES[:3]], "[run]\nconcurrency = 2", folder=folder)
    server.reply = model(*["PPPFF"] * 3)
    team.update("--genesis-set=run.concurrency=1", "one")
    team.update("--genesis-set=run.concurrency=1", "two")
    server.reply = "failed"
    result = team.run("-n", "3", "--genesis-mode=live")
    assert [suite["gate"]["verdict"] for suite in result.artifact["suites"]] == ["fail", "fail"]


def test_a_lost_worker_keeps_nobody_waiting(in_doubt):
    in_doubt.write("test_crash.py", "import os, time\ndef test_crash(): time.sleep(1); os._exit(1)")
    result = in_doubt.run("-n", "2", "cases", "test_crash.py")
    assert result.code == 1
    assert "crashed" in result.out
