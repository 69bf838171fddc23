"""The suite test on the real outcomes of thirteen agents."""

import sys

from ..support.project import REPOSITORY, shared


def test_it_tells_a_real_loss_from_a_different_but_equal_agent(project):
    script = REPOSITORY / "benchmarks/gate_on_agents.py"
    outcomes = shared("outside/terminal-bench/outcomes.csv")
    result = project.finish(project.start(sys.executable, script, outcomes), timeout=300)
    rows = [line.split("|")[1:4] for line in result.out.splitlines()[2:]]
    blocked = {name.strip(): float(share.strip(" %")) for name, _, share in rows}
    assert blocked["5 to 10 points worse"] >= 90
    assert blocked["Within 2 points"] <= 10
