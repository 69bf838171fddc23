"""The gate on the real outcomes of thirteen agents, and of one classifier under 26 prompts."""

import sys

import pytest

from ..support.project import REPOSITORY, shared


def test_it_tells_a_real_loss_from_a_different_but_equal_agent(project):
    script = REPOSITORY / "benchmarks/gate_on_agents.py"
    outcomes = shared("outside/terminal-bench/outcomes.csv")
    result = project.finish(project.start(sys.executable, script, outcomes), timeout=300)
    rows = [line.split("|")[1:5] for line in result.out.splitlines()[2:]]
    together = {name.strip(): float(share.strip(" %")) for name, _, share, _ in rows}
    alone = {name.strip(): float(share.strip(" %")) for name, _, _, share in rows}
    assert alone["5 to 10 points worse"] >= 90
    assert max(alone["Within 2 points"], together["Within 2 points"]) <= 10
    assert together["More than 10 points worse"] >= 90
    assert together["More than 2 points better"] <= 2


@pytest.mark.parametrize("has_labels", [False, True])
def test_it_lets_an_equal_prompt_through_and_stops_a_far_worse_one(monkeypatch, has_labels):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    from gate_on_prompts import Answers, blocked

    answers = Answers.read(shared("outside/rewordings/gpt-4o-dl20.csv"))
    assert blocked(answers, 100, "Within 1 point", 100, has_labels) <= 0.05
    assert blocked(answers, 20, "More than 10 points worse", 100, has_labels) == 1
