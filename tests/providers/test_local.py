import importlib.util
import shutil

import pytest

from pytest_genesis_eval import Reply
from pytest_genesis_eval._models.providers.local.tool_calls import with_calls_read

from ..support.project import REPOSITORY, case

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_shipped_suite_replays_with_no_model(project, workers):
    shutil.copytree(REPOSITORY / "cases", project.root / "cases")
    project.write("torch.py", "raise SystemExit('replaying must not load a model')")
    result = project.run("cases", "--genesis-mode", "replay", *workers)
    assert result.code == 0
    assert result.suite["counts"]["cases"] >= 40
    assert result.suite["correction"]["rescued"] > 0
    assert "Calls: 0 live" in result.out


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="the extra is installed")
def test_a_miss_names_the_extra_once(project, workers):
    project.suite([case("a"), case("b")], model=f'provider = "local"\nname = "{SMALL}"')
    result = project.run("-rN", *workers)
    assert result.code == 78
    assert result.out.count("--extra local") == 1


@pytest.mark.real_model
def test_a_real_model_answers_in_one_worker_and_is_then_replayed(project):
    project.write(
        "cases/system.md", "You answer questions of geography in one short sentence. " * 4
    )
    capitals = {"France": "Paris", "Japan": "Tokyo", "the country of Italy": "Rome"}
    project.suite(
        [
            {
                "prompt": f"What is the capital of {land}?",
                "assert": [{"type": "contains", "value": city}],
            }
            for land, city in capitals.items()
        ],
        '[prompt]\nsystem = "system.md"',
        f'provider = "local"\nname = "{SMALL}"\nparams = {{ temperature = 0, max_tokens = 60 }}',
    )
    live = project.finish(project.start_pytest("-n", "2", "-v"), timeout=600)
    assert live.code == 0
    assert live.suite["calls"] == {"live": 3, "replayed": 0}
    assert live.out.count("[gw0] [") == 3
    assert project.run("--genesis-mode", "replay").code == 0


def test_tool_calls_are_read_from_their_blocks_and_a_broken_one_is_no_text():
    good = '<tool_call>\n{"name": "get", "arguments": {"id": "A17"}}\n</tool_call>'
    reply = with_calls_read(Reply(f'One moment. {good}<tool_call>{{"name": "pay'))
    assert reply.output == "One moment."
    assert [call["name"] for call in reply.tool_calls] == ["get", "(unreadable)"]


@pytest.mark.real_model
def test_a_real_model_calls_a_tool_and_reads_its_result(project):
    shutil.copytree(REPOSITORY / "examples/assistant", project.root / "cases")
    arguments = ("-k", "too-late", "--genesis-set=model.params.temperature=0")
    live = project.finish(project.start_pytest(*arguments), timeout=600)
    assert (live.case("too-late")["status"], live.suite["calls"]["live"] >= 4) == ("passed", True)
