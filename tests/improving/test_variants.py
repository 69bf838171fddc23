"""A/B tests, in a run and in production."""

import json

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._production.store.experiments import Arm, experiment_stats

from ..support.project import case
from ..support.server import Raw

VARIANTS = '[variants.b]\nmodel = { name = "b" }\n[variants.c]\nmodel = { name = "c" }\n'


def test_variants_are_compared_pair_by_pair_and_not_gated(project, server, workers):
    project.suite([case(f"c{n}") for n in range(12)], VARIANTS)
    wrong = {"mock": lambda n: n == 0, "b": lambda n: n > 0, "c": lambda n: n == 1}
    server.reply = lambda seen: "no" if wrong[seen.body["model"]](int(seen.prompt[1:])) else "ok"
    result = project.run("--genesis-variant=default,b,c", *workers)
    contests = result.artifact["contests"]
    assert (result.code, len(server.requests)) == (0, 36)
    assert [(c["a"], c["b"], c["winner"]) for c in contests] == [
        ("default", "b", "default"),
        ("default", "c", None),
        ("b", "c", "c"),
    ]
    assert (contests[1]["won"], contests[1]["lost"]) == (["c0"], ["c1"])
    for text in ("No clear winner", "totalTokens a sample", "time a sample"):
        assert text in result.out
    assert project.run("--genesis-variant=b").code == 1


def test_an_outage_names_no_winner_and_a_baseline_takes_one_variant(project, server):
    project.suite([case(f"c{n}") for n in range(12)], VARIANTS)
    server.reply = lambda s: (
        "ok" if s.body["model"] == "b" else "no" if s.prompt != "c11" else Raw("", 500)
    )
    result = project.run("--genesis-variant=b,c")
    assert (result.code, result.artifact["contests"][0]["winner"]) == (75, None)
    assert project.run("--genesis-variant=b,c", "--genesis-update-baseline").code == 2


def test_production_traffic_is_split_by_user_and_compared(project, server):
    project.suite([], VARIANTS + "[experiment]\nb = 0.5")
    with EvalSDK(project.root / "cases") as sdk:
        records = [sdk.generate(f"q{n}", context={"userId": f"u{n % 40}"}) for n in range(80)]
        for record in records:
            assert record["model"] == {"default": "mock", "b": "b"}[record["variant"]]
            sdk.record_user_action(record["id"], "accept" if record["variant"] == "b" else "reject")
    assert [r["variant"] for r in records[:40]] == [r["variant"] for r in records[40:]]
    experiment = json.loads(project.command("stats", "--json").out)["experiment"]
    assert sum(arm["users"] for arm in experiment["variants"].values()) == 40
    assert experiment["comparisons"][0]["winner"] == "b"
    assert "b is better" in project.command("stats").out


def test_a_few_busy_users_prove_nothing():
    arms = {"a": Arm(5000, 3, 3, 3), "b": Arm(5000, 3, 0, 0)}
    assert experiment_stats(arms)["comparisons"][0]["winner"] is None
