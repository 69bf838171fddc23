import json
import random

import pytest

from ..support.project import case

SEED = "Answer the question.\n"


@pytest.fixture
def optimize(project, server):
    """Takes the model, as a function of the system prompt and the case, and the writer."""
    project.write("cases/system.md", SEED)
    writer = f'[optimizer]\nprovider = "openai"\nname = "writer"\nbase_url = "{server.url}"'
    project.suite([case(f"c{n}") for n in range(18)], f'[prompt]\nsystem = "system.md"\n{writer}')

    def run(model, write, calls=300):
        def reply(seen):
            if seen.body["model"] == "writer":
                return f"```\n{write(seen.prompt)}\n```"
            return model(seen.body["messages"][0]["content"], seen.prompt)

        server.reply = reply
        result = project.command("optimize", "cases", "--max-calls", str(calls))
        assert (project.root / "cases/system.md").read_text("utf-8") == SEED
        return result

    return run


def evidence(project):
    return json.loads((project.root / ".genesis/optimize/evidence.json").read_bytes())


def learns(lesson):
    return "Say {{ok}}." if 'does not equal "ok"' in lesson else "Try harder."


def test_it_finds_a_missing_instruction_and_resumes_for_nothing(optimize, project, server):
    def model(system, _):
        return "ok" if "Say {{ok}}." in system else "fine"

    assert "Recommended." in optimize(model, learns).out
    before_check = server.requests[: [r.body["model"] for r in server.requests].index("writer") + 1]
    for id in evidence(project)["heldOut"]:
        assert not any(id in seen.prompt.split() for seen in before_check)
    calls = len(server.requests)
    assert ("Recommended." in optimize(model, learns).out, len(server.requests)) == (True, calls)
    assert "pending_review" in project.command("evolution").out
    project.git("apply", ".genesis/optimize/prompt.diff")
    assert project.run().code == 0


def test_pure_noise_gets_no_recommendation_within_the_budget(optimize, project, server):
    def model(system, prompt):
        return random.Random(f"{system}{prompt}{server.prompts.count(prompt)}").choice(("ok", "no"))

    result = optimize(model, lambda _: f"Prompt {len(server.requests)}")
    assert (result.code, "Nothing better was found" in result.out) == (0, True)
    assert 100 < len(server.requests) <= 300
    assert not (project.root / ".genesis/optimize/prompt.diff").exists()


def test_a_gain_that_breaks_a_reliable_case_is_not_recommended(optimize, project, server):
    server.reply = lambda seen: "ok" if seen.prompt == "c0" else "fine"
    project.run("--genesis-update-baseline")
    result = optimize(
        lambda system, id: "ok" if ("Say" in system) != (id == "c0") else "fine", learns
    )
    assert "the gate objects" in result.out
    assert (evidence(project)["recommended"], evidence(project)["gate"]["regressed"]) == (
        False,
        ["c0"],
    )


def test_too_small_a_budget_is_refused_before_any_call(optimize, server):
    assert ("must be at least" in optimize(None, None, calls=20).out, server.requests) == (True, [])
