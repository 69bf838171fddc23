"""The commands under "Next:" do what their comments say."""

import shlex

from .team import REF


def steps(result):
    """Returns each suggested pytest command's arguments, by its comment."""
    lines = [line.strip() for line in result.out.partition("Next:")[2].splitlines()]
    commands = [line.partition("  # ") for line in lines if line.startswith("pytest ")]
    return {purpose: shlex.split(command)[1:] for command, _, purpose in commands}


def test_the_steps_lead_from_a_blocked_change_to_its_acceptance(settled):
    by_label = "a reviewer adds the label accept-prompt-change, and CI runs this"
    settled.prompt("break refunds")
    at_first = steps(settled.run(*REF))
    assert f"after that, {by_label}" in at_first
    assert settled.run(*at_first["accept the change, then commit it"]).code == 0

    blocked = settled.run(*REF)
    assert "It differs from main in ways that a reviewer must see." in blocked.out
    then = steps(blocked)
    assert list(then) == ["rerun one case", f"to accept the change, {by_label}"]
    assert [settled.run(*arguments).code for arguments in then.values()] == [1, 0]

    settled.prompt("break refunds", "break orders")
    assert any("--genesis-update-baseline" in one for one in steps(settled.run(*REF)).values())
