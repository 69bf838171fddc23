"""`genesis-eval blame`, in real repositories, on a model that its prompt steers."""

import json
import random
import re
import shlex

import pytest

from ..support.server import Raw, calling
from .team import REF, THREE, contains, steered, task

RULES = [f"Rule {word} holds." for word in ("one", "two", "three", "four", "five", "six")]


@pytest.fixture
def settled(team):
    team.cases(THREE)
    team.prompt(*RULES)
    team.settle()
    return team


def edited(*lines):
    """The rules with two harmless edits, and these lines after the third."""
    return ["Rule one still holds.", *RULES[1:3], *lines, *RULES[3:5]]


def blame(team, *arguments):
    return team.command("blame", "cases", "--ref", "main", *arguments)


def found(team, *arguments):
    """What `--json` prints on standard output alone."""
    line = shlex.join(["blame", "cases", "--json", *arguments])
    result = team.shell(f"genesis-eval {line} 2>/dev/null")
    assert result.code == 0, result
    return json.loads(result.out)


def culprits(team, *arguments):
    listed = found(team, "--ref", "main", *arguments)["culprits"]
    return [(one["file"], one["line"], one["diff"], one["cases"]) for one in listed]


def test_a_blocked_run_gives_the_command_that_names_the_line(settled):
    settled.prompt(*edited("break refunds"))
    blocked = settled.run("cases", *REF)
    assert "genesis-eval blame cases --ref main  # find the edit" in blocked.out
    before = {path: path.read_bytes() for path in (settled.root / "cases").iterdir()}
    recordings = sorted((settled.root / ".genesis/recordings").rglob("*"))

    result = blame(settled)
    assert result.code == 0, result
    assert "3 changes since main" in result.out
    assert "cases/system.md:5 breaks 1 case:\n  +break refunds\n" in result.out
    assert "refunds: passed with it 0 of 5, without it 5 of 5" in result.out
    assert {path: path.read_bytes() for path in (settled.root / "cases").iterdir()} == before
    assert sorted((settled.root / ".genesis/recordings").rglob("*")) == recordings

    settled.server.requests.clear()
    culprit = {"file": "cases/system.md", "line": 5, "diff": "+break refunds", "cases": ["refunds"]}
    assert found(settled, "--ref", "main") == {"culprits": [culprit], "drifted": []}
    assert settled.server.requests == []


def test_each_case_gets_its_own_culprit_on_lines_that_touch(settled):
    settled.prompt(*edited("break refunds", "break orders"))
    assert sorted(culprits(settled)) == [
        ("cases/system.md", 5, "+break refunds", ["refunds"]),
        ("cases/system.md", 6, "+break orders", ["orders"]),
    ]


def test_drift_is_asked_live_and_blames_nothing(settled):
    settled.prompt(*edited())
    settled.server.reply = lambda seen: "no" if seen.prompt == "orders" else steered(seen)
    assert settled.run("cases", *REF).code == 1
    assert "The model has drifted" in blame(settled).out
    assert found(settled, "--ref", "main") == {"culprits": [], "drifted": ["orders"]}

    # The next run's blame does not rest on this one's answers.
    settled.server.reply = steered
    settled.run("cases", *REF)
    assert "mostly pass now" in blame(settled).out


def test_a_check_that_the_branch_added_is_no_drift(settled):
    settled.cases([task("orders", "done", "sorry"), *THREE[1:]])
    assert settled.run("cases", *REF).code == 1
    assert "inputs or checks have changed" in blame(settled).out
    assert found(settled, "--ref", "main")["drifted"] == []


def test_a_check_that_the_branch_loosened_hides_no_culprit(settled):
    settled.prompt(*edited("break refunds"))
    settled.cases([THREE[0], task("refunds", "refunds"), THREE[2]])
    assert culprits(settled) == [("cases/system.md", 5, "+break refunds", ["refunds"])]


def test_a_reliable_check_of_a_known_failure_has_a_culprit(team):
    team.cases([task("orders", "thanks", "never")])
    team.prompt(*RULES)
    team.settle()
    team.prompt(*edited("curt orders"))
    assert "genesis-eval blame" in team.run("cases", *REF).out
    assert culprits(team) == [("cases/system.md", 5, "+curt orders", ["orders"])]


def test_two_changes_that_only_break_together(settled):
    def reply(seen):
        return "no" if "Be brief" in seen.said[0] and "Be formal" in seen.said[0] else "done"

    settled.server.reply = reply
    settled.prompt("Be brief.", *edited("Be formal."))
    result = blame(settled, "--case", "orders")
    assert "only together with cases/system.md:6" in result.out
    assert "only together with cases/system.md:2" in result.out
    assert [one[2] for one in culprits(settled, "--case", "orders")] == [
        "+Be brief.",
        "+Be formal.",
    ]


def test_a_deletion_that_another_edit_makes_up_for_is_innocent(settled):
    def reply(seen):
        has_the_rule = "Rule one" in seen.said[0] or "first rule" in seen.said[0]
        return "done" if has_the_rule and "Refuse" not in seen.said[0] else "no"

    settled.server.reply = reply
    settled.prompt(*RULES[1:4], "Mind the first rule always.", *RULES[4:], "Refuse.")
    assert [one[2] for one in culprits(settled, "--case", "orders")] == ["+Refuse."]


def test_a_case_that_flips_a_coin_names_nobody(settled):
    rng = random.Random(3)
    settled.server.reply = lambda seen: rng.choice(["done", "no"])
    settled.prompt(*edited())
    data = found(settled, "--ref", "main", "--case", "orders", "--set", "run.concurrency=1")
    assert data["culprits"] == []


@pytest.mark.parametrize(
    ("line", "is_broken", "diff"),
    [
        (
            'name = "mock"\nparams = { temperature = 2, top_p = 0.5 }',
            lambda body: body.get("temperature") == 2,
            "+model.params.temperature = 2",
        ),
        (
            'name = "tiny"\nparams = { top_p = 0.5 }',
            lambda body: body["model"] == "tiny",
            '-model.name = "mock"\n+model.name = "tiny"',
        ),
    ],
)
def test_a_setting_can_be_the_culprit(team, line, is_broken, diff):
    team.cases(THREE[:1])
    settings = team.root / "cases/genesis.toml"
    written = settings.read_text()
    settings.write_text(written.replace('"mock"', '"mock"\nparams = { top_p = 0.9 }'))
    team.settle()
    settings.write_text(written.replace('name = "mock"', line))
    team.prompt("A harmless line.")
    team.server.reply = lambda seen: "no" if is_broken(seen.body) else "done"
    [(file, number, printed, _)] = culprits(team)
    assert (file, printed) == ("cases/genesis.toml", diff)
    key = diff.split(" = ")[0].rpartition(".")[2]
    assert key in settings.read_text().split("\n")[number - 1]


def test_an_example_a_tool_and_an_included_file_can_be_culprits(team):
    def write(answer, description, rule):
        examples = [
            {"role": "user", "content": "hello"},
            {"role": "assistant", "content": "hi"},
            {"role": "user", "content": "bye"},
            {"role": "assistant", "content": answer},
        ]
        team.write("cases/examples.json", examples)
        team.write("cases/tools.json", [{"name": "a"}, {"name": "b", "description": description}])
        team.write("cases/_rules.md", f"Be kind.\n{rule}\n")

    def reply(seen):
        harm = {"example": "rude", "tool": "broken", "include": "Shout"}[seen.said[-1]]
        return "no" if harm in json.dumps(seen.body) else calling("b")

    checks = [{"type": "tool-called", "value": "b"}]
    cases = [{"id": id, "prompt": id, "assert": checks} for id in ("example", "tool", "include")]
    prompt = '[prompt]\nsystem = "system.md"\nexamples = "examples.json"\ntools = "tools.json"'
    team.suite(cases, prompt)
    team.write("cases/system.md", '{% include "_rules.md" %}')
    team.server.reply = reply
    write("see you", "works", "Speak.")
    team.settle()
    write("rude", "broken", "Shout.")
    assert sorted((one[0], one[1], one[3]) for one in culprits(team)) == [
        ("cases/_rules.md", 2, ["include"]),
        ("cases/examples.json", 16, ["example"]),
        ("cases/tools.json", 7, ["tool"]),
    ]


def test_both_ends_of_a_new_block_are_one_change(settled):
    settled.prompt("{% if prompt %}", *RULES[:2], "{% endif %}", *RULES[2:], "break refunds")
    result = blame(settled)
    assert "2 changes since main" in result.out
    assert "cases/system.md:10 breaks 1 case" in result.out


def test_the_budget_holds_and_a_rerun_goes_on(settled):
    settled.prompt(*edited("break refunds"))
    settled.run("cases", *REF)
    settled.server.requests.clear()
    assert "blame would take about" in blame(settled, "--dry-run").out
    assert settled.server.requests == []

    stopped = blame(settled, "--max-calls", "10")
    assert (stopped.code, len(settled.server.requests)) == (78, 10)
    assert "--max-calls 10 is used up" in stopped.out
    assert "breaks" not in stopped.out
    assert ", 10 replayed" in blame(settled).out


def test_an_outage_is_neither_drift_nor_a_culprit(settled):
    settled.prompt(*edited())
    settled.server.reply = Raw({"error": {"message": "down"}}, 503)
    result = blame(settled, "--case", "orders")
    assert result.code == 75, result
    assert "drift" not in result.out


def test_actions_gets_an_annotation_and_no_command_from_the_prompt(settled):
    settled.server.reply = lambda seen: "no" if "::add-mask" in seen.said[0] else "done"
    settled.prompt(*edited("::add-mask::x \x1b[2J ##[error]y"))
    settled.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(settled.root / "job.md")}
    out = blame(settled, "--case", "orders").out
    [command] = [line for line in out.split("\n") if line.lstrip().startswith("::")]
    assert command.startswith("::error file=cases/system.md,line=5,title=This change breaks 1 case")
    assert "\x1b" not in out
    assert "##[" not in out
    assert "breaks 1 case" in (settled.root / "job.md").read_text()


def test_without_a_ref_the_baselines_commit_is_compared_with(settled):
    settled.prompt(*edited("break refunds"))
    settled.git("commit", "-am", "Edit the prompt")
    assert [one["diff"] for one in found(settled)["culprits"]] == ["+break refunds"]


TARGET = """
def answer(request):
    return "no" if "break" in str(request.messages) else {!r}
"""


def test_a_prompt_in_code_cannot_be_split_without_record_calls(team):
    team.suite(THREE, model='provider = "python"\ntarget = "app:answer"')
    team.write("cases/app.py", TARGET.format("done"))
    team.settle()
    team.write("cases/app.py", TARGET.format("gone for good"))
    team.run("cases", *REF)
    result = blame(team)
    assert "Set model.record_calls" in result.out
    assert "drift" not in result.out


def test_an_application_with_a_prompt_file_is_split_unless_its_code_broke_it(team):
    model = 'provider = "python"\ntarget = "app:answer"'
    team.suite(THREE[:1], '[prompt]\nsystem = "system.md"', model)
    team.prompt(*RULES)
    team.write("app.py", TARGET.format("done"))
    team.settle()
    team.prompt(*edited("break"))
    assert culprits(team) == [("cases/system.md", 5, "+break", ["orders"])]
    team.write("app.py", TARGET.format("gone for good"))
    assert "Set model.record_calls" in blame(team).out


def test_a_conversation_is_blamed_on_its_later_turn(team):
    turns = [{"prompt": "hello"}, {"prompt": "bye", "assert": contains("done")}]
    team.suite([{"id": "chat", "turns": turns}], '[prompt]\nuser = "user.md"')
    team.write("cases/user.md", "Be kind.\n{{ prompt }}\n")
    team.server.reply = lambda seen: "no" if seen.said[-1].endswith("bye\nShout.") else "done"
    team.settle()
    team.write("cases/user.md", "Be very kind.\n{{ prompt }}\nShout.\n")
    assert culprits(team) == [("cases/user.md", 3, "+Shout.", ["chat"])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--case", "refund"], "Did you mean 'refunds'?"),
        (["--ref", "nowhere"], "--ref nowhere: no merge base"),
        (["--max-calls", "-1"], "not a whole number"),
    ],
)
def test_bad_arguments_are_refused(settled, arguments, message):
    result = blame(settled, *arguments)
    assert result.code == 2
    assert message in result.out


def test_a_drift_between_two_commands_blames_no_line(settled):
    settled.prompt(*RULES, "break orders")
    assert [one[2] for one in culprits(settled, "--case", "orders")] == ["+break orders"]
    settled.server.reply = "no"
    settled.prompt(*RULES, "Be kind.")
    for _ in range(2):
        assert found(settled, "--case", "orders") == {"culprits": [], "drifted": ["orders"]}


def test_a_blocked_run_of_another_prompt_is_not_trusted(settled):
    settled.prompt(*RULES, "break orders")
    assert settled.run("cases", *REF).code == 1
    settled.prompt(*RULES, "break refunds")
    assert culprits(settled) == [("cases/system.md", 8, "+break refunds", ["refunds"])]


def test_a_known_failure_is_never_said_to_pass(team):
    team.cases([task("orders", "never")])
    team.settle()
    team.prompt("Be kind.")
    out = blame(team, "--case", "orders").out
    assert "no baseline has them as reliable" in out
    assert "orders: passed 0 of 5 with the prompt of main" in out


@pytest.mark.parametrize("include", ['"_en.md"', '"_" ~ lang ~ ".md"', '"../_" ~ lang ~ ".md"'])
def test_an_included_file_is_split_however_it_is_named(team, include):
    name = "_en.md" if ".." in include else "cases/_en.md"
    team.cases([task("orders", vars={"lang": "en"})])
    team.prompt(f"{{% include {include} %}}")
    team.write(name, "Be kind.\n")
    team.settle()
    team.write(name, "Be kind.\n\nbreak orders\n")
    assert culprits(team) == [(name, 3, "+\n+break orders", ["orders"])]


def test_a_line_in_a_new_included_file_is_found(settled):
    settled.prompt('{% include "_rules.md" %}')
    settled.write("cases/_rules.md", "\n".join([*RULES, "break orders"]))
    assert ("cases/_rules.md", 7, "+break orders", ["orders"]) in culprits(settled)


def test_a_line_that_was_moved_and_reworded_is_shown_at_its_new_place(settled):
    settled.server.reply = lambda seen: "done" if "Rule two holds" in seen.said[0] else "no"
    settled.prompt(RULES[0], *RULES[2:], "Rule two held.")
    [(_, line, diff, _)] = culprits(settled, "--case", "orders")
    assert (line, diff) == (7, "+Rule two held.\n@@ cases/system.md:3\n-Rule two holds.")


def test_two_new_blocks_are_two_changes(settled):
    harmless = ["{% if prompt %}", *RULES[:2], "{% endif %}"]
    settled.prompt(*harmless, RULES[2], "{% if not prompt %}", RULES[3], "{% endif %}", *RULES[4:])
    settled.server.reply = lambda seen: "done" if RULES[3] in seen.said[0] else "no"
    assert [one[1] for one in culprits(settled, "--case", "orders")] == [7]


@pytest.mark.parametrize("flag", ["--set=model.name=tiny", "--variant=cheap"])
def test_a_flag_that_the_baseline_lacks_is_a_change(team, flag):
    team.cases(THREE[:1], '[variants.cheap.model]\nname = "tiny"')
    team.server.reply = lambda seen: "no" if seen.body["model"] == "tiny" else "done"
    team.settle()
    [(_, _, diff, _)] = culprits(team, flag)
    assert diff == '-model.name = "mock"\n+model.name = "tiny"'


def test_a_flag_that_the_baseline_has_is_no_change(team):
    team.cases(THREE[:1])
    team.update("--genesis-set=model.name=tiny")
    team.merge()
    team.prompt("break orders")
    assert [one[2] for one in culprits(team, "--set=model.name=tiny")] == ["+break orders"]
    assert {seen.body["model"] for seen in team.server.requests} == {"tiny"}


def test_a_retired_model_of_the_ref_is_said_to_be_the_refs(settled):
    gone = Raw({"error": {"message": "no such model"}}, 404)
    settled.server.reply = lambda seen: gone if seen.body["model"] == "mock" else "no"
    result = blame(settled, "--set=model.name=tiny", "--case", "orders")
    assert result.code == 78
    assert "as it was before your changes cannot be asked" in result.out


def test_an_application_that_reads_its_own_prompt_is_not_called_drifted(team):
    team.suite(THREE[:1], '[prompt]\nsystem = "system.md"', 'provider = "python"\ntarget = "app:f"')
    team.prompt("done")
    team.write(
        "app.py", 'def f(request):\n    return open("/".join(["cases", "system" + ".md"])).read()\n'
    )
    team.settle()
    team.prompt("gone")
    assert "reads the prompt's file itself" in blame(team, "--case", "orders").out
    assert found(team, "--case", "orders")["drifted"] == []


def test_a_row_is_named_as_blame_prints_it(team):
    team.cases([], '[scoring]\nlabel = "label"')
    team.write("cases/rows.csv", "prompt,label\nWhere is it?,yes\n")
    team.server.reply = lambda seen: "no" if "Refuse" in seen.said[0] else "yes"
    team.settle()
    team.prompt("Refuse.")
    assert [one[2] for one in culprits(team, "--case", "rows.csv:2")] == ["+Refuse."]


def test_a_check_that_was_changed_to_suit_the_prompt_hides_no_culprit(settled):
    settled.prompt(*edited("break refunds"))
    settled.cases([THREE[0], task("refunds", "failed"), THREE[2]])
    assert settled.run("cases", *REF).code == 1
    out = blame(settled).out
    assert "cases/system.md:5 breaks 1 case" in out
    assert "its checks from before your changes held with it 0 of 5, without it 5 of 5" in out


@pytest.fixture
def table(team):
    """A classifier of 300 noisy rows. `mute a` in its prompt loses the rows of that kind."""
    chance = random.Random(0)

    def reply(seen):
        is_muted = f"mute {seen.prompt[0]}" in seen.said[0].splitlines()
        return "done" if chance.random() < (0.03 if is_muted else 0.93) else "failed"

    team.server.reply = reply
    team.cases(None)
    rows = [task(f"{kind}{number}") for kind in "abcdef" for number in range(50)]
    team.write("cases/rows.jsonl", "\n".join(map(json.dumps, rows)))
    team.prompt(*RULES)
    team.settle()
    return team


def test_two_edits_that_lose_many_rows_are_both_named_within_a_jobs_budget(table):
    table.prompt(*edited("mute a", "mute e"))
    assert table.run("cases", *REF).code == 1

    result = found(table, "--ref", "main", "--max-calls", "200")

    assert sorted(one["diff"] for one in result["culprits"]) == ["+mute a", "+mute e"]
    assert len(result["notSearched"]) > 50


def test_a_culprits_count_is_a_lower_bound_where_cases_were_passed_over(table):
    table.prompt(*edited("mute a"))
    assert table.run("cases", *REF).code == 1

    # The noise decides how many rows are searched before one proves the culprit.
    assert re.search(r"system.md:5 breaks at least [1-5] cases?:", blame(table).out)


def test_a_drift_of_many_rows_blames_nothing(table):
    table.prompt(*edited())
    table.server.reply = lambda seen: "failed" if seen.prompt[0] in "ab" else "done"
    assert table.run("cases", *REF).code == 1
    result = found(table, "--ref", "main", "--max-calls", "200")
    assert (result["culprits"], len(result["drifted"])) == ([], 2)


def test_once_repeats_its_report_until_the_changes_are_others(settled):
    def blamed_after_a_run():
        assert settled.run("cases", *REF).code == 1
        settled.server.requests.clear()
        assert "+break refunds" in blame(settled, "--once").out
        return bool(settled.server.requests)

    settled.prompt(*edited("break refunds"))
    assert [blamed_after_a_run(), blamed_after_a_run()] == [True, False]
    settled.prompt(*edited("break refunds", "Be brief."))
    assert blamed_after_a_run()
