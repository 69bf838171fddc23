"""What the optimiser makes of its writer's replies."""

from contextlib import closing

import pytest

from pytest_genesis_eval._production.optimizer.candidates import CandidateRunner
from pytest_genesis_eval._production.optimizer.recommendation import search
from pytest_genesis_eval._util.errors import NoMeasurement

from ..support.project import case
from ..support.server import completion, in_turn

PROMPT = "```\nSay ok.\n```"


def best_prompt(project, server, *replies):
    project.write("cases/system.md", "Answer.\n")
    table = f'[optimizer]\nprovider = "openai"\nname = "writer"\nbase_url = "{server.url}"'
    ids = ["a", "b", "c"]
    project.suite([case(id) for id in ids], f'[prompt]\nsystem = "system.md"\n{table}')
    write = in_turn(*replies)

    def reply(seen):
        if seen.body["model"] == "writer":
            return write(seen)
        return "ok" if "Say ok." in seen.said[0] else "no"

    server.reply = reply
    with closing(CandidateRunner(project.load()[0], 100)) as bench:
        return search(bench, ids, lambda: bench.calls > 60, lambda _: None)


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>A draft:\n```\nBe nice.\n```\nNo.</think>\n{PROMPT}",
        "<think>Hm.</think>Say ok.",
        "The template opened this.</think>\n\nSay ok.",
    ],
)
def test_reasoning_stays_out_of_the_prompt(project, server, reply):
    assert best_prompt(project, server, reply) == "Say ok."


@pytest.mark.parametrize(
    "reply",
    [completion(PROMPT, "length"), completion(None, refusal="Say ok."), "<think>Say ok. Or"],
)
def test_a_writer_that_never_gives_a_prompt_is_reported_early(project, server, reply):
    with pytest.raises(NoMeasurement, match="wrote no prompt"):
        best_prompt(project, server, reply)
    assert [seen.body["model"] for seen in server.requests].count("writer") == 3


def test_the_search_goes_on_after_one_reply_is_cut_off(project, server):
    assert best_prompt(project, server, completion("Say ok. And", "length"), PROMPT) == "Say ok."
