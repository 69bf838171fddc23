"""Suites from other tools, and the variants that they become."""

import json
import tomllib

import pytest

from ..support.project import shared


def imported(project, source, *options):
    result = project.command("import", str(source), "cases", *options)
    assert result.code == 0, result
    return result.out


def written(project):
    toml = tomllib.loads((project.root / "cases/genesis.toml").read_text("utf-8"))
    return toml, json.loads((project.root / "cases/cases.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("json-schema-assertion", [True]),
        ("default-test", [True] * 3),
        ("failing-tests", [True, False, True, False]),
        ("nunjucks-conditionals", [True] * 2),
        ("not-contains-assertion", [True]),
    ],
)
def test_promptfoos_echo_configs(project, name, outcomes):
    imported(project, shared(f"outside/promptfoo/echo/{name}.yaml"))
    assert [record.passed for record in project.records()] == outcomes


def test_promptfoos_csv_tests(project):
    imported(project, shared("outside/promptfoo/csv-metadata/promptfooconfig.yaml"))
    toml, cases = written(project)
    assert toml["model"] == {
        "provider": "openai",
        "name": "gpt-4.1",
        "params": {"temperature": 0.7, "max_tokens": 1024},
    }
    assert [list(case["vars"]) for case in cases] == [["topic"]] * 3
    assert cases[1]["tags"] == ["physics", "advanced,theory", "quantum"]
    assert cases[1]["assert"] == [{"type": "contains", "value": "quantum"}]


def test_a_plain_spreadsheet_is_sent_to_columns(project):
    project.write("tickets.csv", "Ticket,Queue\nWhere is my refund?,billing\n")
    result = project.command("import", "tickets.csv", "new")
    assert (result.code, "needs no import" in result.out, "[columns]" in result.out) == (
        2,
        True,
        True,
    )


def test_prompts_and_providers_become_variants_that_run(project, server):
    imported(project, shared("outside/promptfoo/getting-started/promptfooconfig.yaml"))
    toml, cases = written(project)
    assert (len(cases), len(toml["variants"])) == (2, 3)
    flags = ("--genesis-variant=prompt-2-o4-mini", f"--genesis-set=model.base_url={server.url}")
    assert project.run(*flags).suite["variant"] == "prompt-2-o4-mini"
    assert {seen.body["model"] for seen in server.requests} == {"o4-mini"}
    assert "Translate to French: Hello world" in server.prompts


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("crontab", 21),
        ("algebra_word_problems", 6),
        ("hebrew_plurals", 15),
        ("day-of-week-from-date", 20),
    ],
)
def test_openai_evals(project, server, name, rows):
    source = shared(f"outside/openai-evals/{name}.jsonl")
    imported(project, source)
    samples = [json.loads(line) for line in source.read_bytes().splitlines()]
    ideals = {json.dumps(s["input"]): s["ideal"] for s in samples}

    def ideal(seen):
        found = ideals[json.dumps(seen.body["messages"])]
        return found if isinstance(found, str) else found[-1]

    for form, passed in (("{} indeed", True), ("Well, {}", False)):
        server.reply = lambda seen, form=form: form.format(ideal(seen))
        records = project.records(f"model.base_url={server.url}", mode="live")
        assert [record.passed for record in records] == [passed] * rows


def test_what_cannot_be_carried_is_named_and_never_passes(project):
    project.write("notes.txt", "from a file\n")
    config = project.write(
        "promptfooconfig.yaml",
        """
        prompts: ["{{ a }}{{ absent }} {{ b | dump }}", "file://make.js"]
        providers: [echo, {id: "openai:m", config: {apiKey: sk-0123456789}}, "vertex:x"]
        scenarios: []
        defaultTest: {vars: {b: {n: 1}}}
        tests:
          - vars: {a: [x, y, "file://notes.txt"]}
            assert: [{type: equals, value: '{{ a }} {"n":1}'}, {type: not-regex, value: '\\d$'}]
          - assert: [{type: contains, value: n}, {type: javascript, value: "output.length < 2"}]
          - assert: [{type: contains, value: n, transform: "output.trim()"}]
        """,
    )
    out = imported(project, config)
    for name in ("make.js", "'vertex'", "'scenarios'", "'apiKey'", "javascript", "transform"):
        assert name in out
    assert "sk-0123" not in out + str(written(project))
    assert "3 passed, 2 skipped" in project.run().last_line
    assert "nothing is overwritten" in project.command("import", str(config), "cases").out


def test_a_variant_lies_between_the_suite_and_the_flags(project, server):
    project.write("cases/examples.json", [])
    toml = """
        [variants.hot]
        model = { name = "other", params = { temperature = 1 } }
        prompt = { examples = "examples.json" }
    """
    project.suite({"prompt": "a", "schema": {}}, toml)
    project.run("--genesis-variant=hot", "--genesis-set=model.name=flag")
    assert (server.requests[0].body["model"], server.requests[0].body["temperature"]) == ("flag", 1)
    assert "Did you mean 'hot'?" in project.run("--genesis-variant=hto").out


def test_sets_and_trajectories_import_where_they_map(project):
    says = [{"type": "contains", "value": word} for word in ("a", "b", "c")]
    tools = [{"type": "function", "function": {"name": name}} for name in ("get", "pay")]
    assertions = [
        {"type": "assert-set", "threshold": 0.3, "assert": says},
        {"type": "assert-set", "threshold": 0.9, "assert": says[:2]},
        {"type": "not-trajectory:tool-used", "value": ["get", "pay"]},
        {"type": "trajectory:tool-sequence", "value": {"mode": "exact", "steps": ["get"]}},
        {"type": "trajectory:tool-args-match", "value": {"name": "get", "args": {"id": "{{ q }}"}}},
        {"type": "trajectory:step-count", "value": {"type": "tool", "max": 3}},
    ]
    unmapped = [
        {"type": "assert-set", "threshold": 0.6, "assert": says},
        {"type": "trajectory:tool-used", "value": {"pattern": "get*"}},
    ]
    tests = [
        {"vars": {"q": "A17"}, "assert": one} for one in (assertions, unmapped[:1], unmapped[1:])
    ]
    provider = {"id": "openai:gpt-5.4-mini", "config": {"tools": tools}}
    config = {"prompts": ["{{ q }}"], "providers": [provider], "tests": tests}
    imported(project, project.write("promptfooconfig.json", config))
    toml, (mapped, *skipped) = written(project)
    assert mapped["assert"] == [
        {"type": "any-of", "assert": says},
        *says[:2],
        {"type": "not-tool-called", "value": "get"},
        {"type": "not-tool-called", "value": "pay"},
        {"type": "tool-sequence", "value": ["get"], "mode": "exact"},
        {"type": "tool-called", "value": "get", "arguments": {"id": "A17"}},
        {"type": "tool-called", "min": 0, "max": 3},
    ]
    assert (toml["prompt"]["tools"], project.errors()) == ("tools.json", "")
    assert all("skip" in case for case in skipped)


def test_tests_under_a_conversation_prompt_become_turns(project):
    project.write(
        "prompt.json",
        """
        [{"role": "system", "content": "Be brief."},
        {% for turn in _conversation %}
          {"role": "user", "content": {{ turn.input | dump }} },
          {"role": "assistant", "content": {{ turn.output | dump }} },
        {% endfor %}
        {"role": "user", "content": {{ question | dump }} }]
        """,
    )
    tests = [
        {"vars": {"question": question}, "metadata": {"conversationId": name}}
        for name, question in (("a", "one"), ("b", "alone"), ("a", "two"))
    ]
    tests[2]["assert"] = [{"type": "equals", "value": "two"}]
    config = {"prompts": ["file://prompt.json"], "providers": ["echo"], "tests": tests}
    imported(project, project.write("promptfooconfig.json", config))
    result = project.run("cases")
    [sample] = result.case("a")["samples"]
    assert [one["reply"] for one in sample["selfCorrection"]["history"]] == ["one", "two"]
    assert (sample["passed"], result.case("b")["status"]) == (True, "skipped")
