"""Beside other plugins, under every `--dist` mode, and on more than one machine."""

import json
import sys

import pytest

from ..support.project import case
from ..support.server import Raw, closed_port, in_turn
from .outcomes import assert_passed, assert_refused

LIVE = "--genesis-mode=live"


@pytest.mark.parametrize("mode", ["each", "loadscope", "loadfile", "loadgroup", "worksteal"])
def test_no_dist_mode_makes_a_call_twice(project, server, mode):
    project.suite([case(f"c{n}") for n in range(6)])
    project.write("cases/more.json", [case("d"), case("e", skip="later")])
    result = project.run("-n", "2", "--dist", mode, LIVE)
    assert (result.code, len(server.prompts), len(set(server.prompts))) == (0, 7, 7)
    assert (result.suite["counts"]["passed"], result.suite["counts"]["skipped"]) == (7, 1)


def test_with_every_common_plugin_at_once(project, server, workers):
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = ""
    project.write("app.py", "async def answer(request):\n    return 'ok'\n")
    project.write("test_async.py", "import asyncio\nasync def test_it(): await asyncio.sleep(0)")
    project.suite([case(id) for id in "abcd"], model='provider = "python"\ntarget = "app:answer"')
    result = project.run(*workers, "--timeout=60", "--reruns=1", "--asyncio-mode=auto", "--cov=.")
    assert_passed(result, 5)
    assert "Using --randomly-seed" in result.out
    assert next(line for line in result.out.split("\n") if line.startswith("app.py")).endswith(
        "100%"
    )


def test_a_rerun_cures_an_error_but_cannot_outvote_a_failure(project, server, workers):
    replies = {"a": in_turn(Raw("busy", 503), "ok"), "b": in_turn("no", "ok")}
    server.reply = lambda seen: replies[seen.prompt](seen)
    project.suite([case("a"), case("b")])
    result = project.run(*workers, "-prerunfailures", "--reruns=2", LIVE)
    assert (result.code, sorted(server.prompts)) == (1, ["a", "a", "b"])
    assert [c["status"] for c in result.suite["cases"]] == ["passed", "failed"]


def test_a_rerun_keeps_the_message_of_a_stop(project, server, workers):
    server.reply = Raw({"error": {"message": "Bad key"}}, 401)
    project.suite([case(id) for id in "abcd"])
    result = project.run(*workers, "-prerunfailures", "--reruns=1")
    assert (result.code, "Bad key" in result.out) == (78, True)


@pytest.mark.skipif(sys.platform == "win32", reason="the signal method needs POSIX")
def test_a_case_that_pytest_timeout_ends_is_not_measured(project, server):
    server.reply = lambda seen: (seen.prompt == "b" or server.closing.wait()) and "ok"
    project.suite([case("a"), case("b")])
    result = project.run("-ptimeout", "--timeout=3")
    assert (result.verdict, result.case("b")["status"]) == ("incomplete", "passed")
    assert result.code == 78, result


def test_remote_workers_run_ahead_over_a_socket(project, server):
    server.delay = 0.3
    project.suite([case(f"c{n}") for n in range(16)], "[run]\nconcurrency = 8")
    hosts = [f"127.0.0.1:{closed_port()}" for _ in range(2)]
    gateways = [
        project.start(sys.executable, "-um", "execnet.script.socketserver", host) for host in hosts
    ]
    try:
        for gateway in gateways:
            gateway.stdout.readline()
        specs = [f"--tx=socket={host}//chdir={project.root}" for host in hosts]
        result = project.run("--dist=load", *specs)
    finally:
        for gateway in gateways:
            gateway.kill()
            gateway.communicate()
    assert (result.code, len(server.requests), result.suite["counts"]["passed"]) == (0, 16, 16)
    assert server.most_in_flight > 2


def test_merged_shards_give_what_one_run_gives(project, server):
    project.suite(
        [case(f"c{n}", category="ab"[n % 2]) for n in range(12)],
        "[gate]\nmax_samples = 1\nbaseline_samples = 5",
    )
    server.reply = lambda seen: "ok" if server.prompts.count(seen.prompt) <= 3 else "no"
    assert project.run("--genesis-update-baseline", "--genesis-set=run.concurrency=1").code == 0
    changed = "--genesis-set=model.name=next"
    for index in (1, 2, 3):
        shard = project.run(changed, f"--genesis-shard={index}/3", f"--genesis-report={index}.json")
        assert (shard.code, "Gate: partial" in shard.out) == (0, True)
    assert len(server.requests) == 12 * 6
    merged = project.command("merge", "3.json", "1.json", "2.json")
    suite = merged.suite
    whole = project.run(changed)
    assert (merged.code, whole.code) == (1, 1)
    for key in ("metrics", "gate", "counts", "byCategory"):
        assert suite[key] == whole.suite[key]
    assert_refused(project.command("merge", "1.json", "3.json"), "2/3 is missing")
    assert_refused(project.command("merge", "1.json", "1.json", "3.json"), "1/3 is given more")
    project.write("cases/more.json", case("new"))
    project.run(changed, "--genesis-shard=2/3", "--genesis-report=2.json")
    assert_refused(project.command("merge", "1.json", "2.json", "3.json"), "differ")


def test_an_empty_shard_passes_and_merges(project, workers):
    project.suite([case("a")])
    for index in (1, 2):
        flags = (f"--genesis-shard={index}/2", f"--genesis-report={index}.json")
        assert project.run(*workers, *flags).code == 0
    assert project.command("merge", "1.json", "2.json").suite["counts"]["passed"] == 1


def test_prune_keeps_what_a_case_or_a_baseline_needs(project):
    def kept():
        files = (project.root / "recordings").glob("*-s*.json")
        return sorted(
            (r["caseId"], r["model"]) for r in (json.loads(f.read_bytes()) for f in files)
        )

    shared = '[run]\nrecordings = "../recordings"\nsamples = 1\n[gate]\nbaseline_samples = 5'
    project.suite([case("other")], shared, folder="more")
    project.suite([case("a")], shared)
    project.run("cases", "--genesis-update-baseline", "--genesis-set=model.name=old")
    project.suite([case("a"), case("b"), case("gone")], shared)
    project.run()
    project.run("--genesis-set=model.name=tried")
    notes = project.write("recordings/notes.json", {})
    project.suite([case("a"), case("b", skip="later")], shared)
    assert "Would remove 5 recordings" in project.command("prune", "cases", "--dry-run").out
    project.write("cases/bad.json", "{")
    assert (project.command("prune", "cases").code, len(kept())) == (2, 13)
    (project.root / "cases/bad.json").unlink()
    assert project.command("prune", "cases").code == 0
    assert kept() == [("a", "mock"), *[("a", "old")] * 5, ("b", "mock"), ("other", "mock")]
    assert notes.exists()


def test_prune_refuses_where_a_url_is_unknown(project):
    project.suite(case("a"), model='provider = "openai"\nname = "m"\nbase_url = "${NOT_SET_HERE}"')
    assert_refused(project.command("prune"), "is not set")


def test_a_fixture_of_module_scope_works_for_case_files(project, workers):
    fixture = """
        import pytest

        @pytest.fixture(scope="module", autouse=True)
        def once_a_file(request):
            assert request.module.__file__.endswith(".json")
    """
    project.write("cases/conftest.py", fixture)
    project.suite([case("a")])
    project.write("cases/more.json", [case("b")])
    assert_passed(project.run(*workers), 2)
