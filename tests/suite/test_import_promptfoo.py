"""Imported suites send and decide what promptfoo does, or else the import names the difference."""

import json
import random

import pytest

from pytest_genesis_eval._cli.main import main
from pytest_genesis_eval._importers.draft import Unsupported
from pytest_genesis_eval._importers.promptfoo.nunjucks.template import Template, Translator
from pytest_genesis_eval._suite.templates import Templates

from ..support.project import shared
from ..support.promptfoo import CONFIGS, Imported

HOLDS = [{"type": "not-contains", "value": "never"}]


@pytest.fixture
def imported(project):
    def run(prompts=("Hello",), *all_vars, **config):
        tests = [{"vars": values, "assert": HOLDS} for values in all_vars or [{}]]
        config = {"prompts": prompts, "providers": ["echo"], "tests": tests} | config
        return Imported.of(project.write("promptfooconfig.json", config), project.root)

    return run


def last_messages(suite):
    return [row and row["messages"][-1]["content"] for row in suite.rows()]


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("*.yaml")))
def test_results_equal_those_that_promptfoo_gave(tmp_path, name):
    suite = Imported.of(CONFIGS / f"{name}.yaml", tmp_path)
    theirs = json.loads((CONFIGS / "results" / f"{name}.json").read_bytes())
    ours = suite.requests() if name == "providers" else suite.rows()
    if name in ("objects", "several-parts"):
        assert [suite.outcome(ours[0], theirs[0])] == ["named"]
    elif name == "images":
        assert ours == [theirs[0], None]
        assert "example.com/rome.png" in suite.printed
    else:
        assert ours == theirs


@pytest.mark.parametrize(
    ("name", "verdicts", "part_of_the_first"),
    [
        ("echo/contains-json-assertion.yaml", [True], "Here is the data"),
        ("echo/contains-quoted-commas.yaml", [True] * 4, "hello, world"),
        ("simple-csv/promptfooconfig.yaml", [False] * 8, "Tone: formal\n- Length: brief"),
        ("multi-provider/promptfooconfig.yaml", [False], "You are a math assistant"),
    ],
)
def test_promptfoos_own_examples(tmp_path, name, verdicts, part_of_the_first):
    rows = Imported.of(shared(f"outside/second-set/promptfoo/{name}"), tmp_path).rows()
    assert [row["passed"] for row in rows] == verdicts
    assert part_of_the_first in rows[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("nunjucks", "values", "jinja"),
    [
        ("{{a}} {{ a | upper }}", {"a": "x"}, "{{a}} {{ a | upper }}"),
        ('{{ tone | default("formal") }}', {}, '{{ tone | default("formal") }}'),
        ("a{{ b }}", {}, 'a{{ b | default("") }}'),
        ("a{{ b }}", {"b": None}, 'a{{ b if b is not none else "" }}'),
        ("{{ xs.length }} {{ xs }}", {"xs": [1, 2]}, '{{ xs | length }} {{ xs | join(",") }}'),
        ("{{ o.items | dump }}", {"o": {"items": 1}}, '{{ o["items"] | tojson }}'),
        ("{q} {other}", {"q": "x"}, "{% raw %}{q}{% endraw %} {other}"),
        ("{{ (c | load).tone }}", {"c": '{"tone": "dry"}'}, "{{ c_load_tone }}"),
    ],
)
def test_a_template_changes_no_more_than_it_must(imported, nunjucks, values, jinja):
    suite = imported([nunjucks], values)
    assert (suite.folder / suite.settings["prompt"]["user"]).read_text("utf-8") == jinja + "\n"


def test_a_chats_messages_stay_templates_that_can_be_edited(tmp_path):
    suite = Imported.of(CONFIGS / "chats.yaml", tmp_path)
    assert {key for case in suite.cases for key in case["vars"]} == {"role", "question"}
    assert not any("history" in case for case in suite.cases)
    assert "examples" in suite.settings["variants"]["prompt-3"]["prompt"]


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("{{ a | shout }}", "the filter 'shout'"),
        ("{{ env.SECRET }}", "reads the environment"),
        ('{% extends "other.txt" %}', "the tag 'extends'"),
        ('{{ a | replace(r/x/g, "y") }}', "a regular expression"),
        ("{% if not a == 1 %}b{% endif %}", "needs brackets"),
        ("{% set n = 0 %}{% for x in a %}{% set n = 1 %}{% endfor %}{{ n }}", "changes 'n'"),
        ("{% if a %}b", "cannot be read"),
        ("langfuse://greeting", "a program or a service"),
        ('[{"role": "assistant", "content": "Hi"}]', "does not end with the user's"),
        ('[{"role": "system", "content": "{{ a }}"}, {"role": "user", "content": ""}]', "no text"),
        (
            '[{"role": "assistant", "content": "{{ a }}"}, {"role": "user", "content": "b"}]',
            "a suite of its own",
        ),
    ],
)
def test_a_prompt_that_would_change_is_left_out_by_name(imported, prompt, reason):
    suite = imported(["Hello", prompt], {"a": "x"})
    assert "variants" not in suite.settings
    assert reason in suite.printed


def test_a_test_that_promptfoo_cannot_render_is_skipped(imported):
    suite = imported(["Be {{ (c | load).tone }}"], {"c": '{"tone": "dry"}'}, {"c": "no JSON"})
    assert last_messages(suite) == ["Be dry", None]
    assert "`(c | load).tone` fails" in suite.cases[1]["skip"]


def test_what_jinja_cannot_do_in_a_loop_is_rendered_into_the_cases(imported):
    rows = [{"json": '{"n": 1}'}, {"json": '{"n": 2}'}]
    suite = imported(["{% for r in rows %}{{ (r.json | load).n }}{% endfor %}"], {"rows": rows})
    assert last_messages(suite) == ["12"]
    assert "in the var prompt_1_message" in suite.printed


def test_an_included_file_becomes_part_of_the_template(imported, project):
    project.write("parts/tone.txt", "Be {{ tone }}.\n")
    suite = imported(['Hi.  {%- include "parts/tone.txt" %}Bye.'], {"tone": "dry"})
    assert last_messages(suite) == ["Hi.Be dry.\nBye."]


def test_braces_that_promptfoo_sends_as_text_stay_text(imported):
    values = {"user_name": "Ann", "code": "c", "expected": "x"}
    assertion = {"type": "contains", "value": "{% raw %}{{ expected }}{% endraw %}"}
    tests = [{"vars": values, "assert": [assertion]}]
    prompt = "{User Name} ${code} {% raw %}{{ expected }}{% endraw %} {{ expected }}"
    suite = imported([prompt], tests=tests)
    [row] = suite.rows()
    assert (row["messages"][0]["content"], row["passed"]) == (
        "{User Name} ${code} {{ expected }} x",
        True,
    )
    assert list(suite.cases[0]["vars"]) == ["_user_name", "_code", "expected"]


def test_text_from_a_var_is_never_read_as_a_file(imported):
    chat = [{"role": "user", "content": "file://a.txt"}] * 2
    [row] = imported(["{{ chat | dump }}"], {"chat": chat}).rows()
    assert row["messages"] == chat


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("groq:m", ("https://api.groq.com/openai/v1", "GROQ_API_KEY")),
        ("deepseek:m", ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY")),
        ("google:m", ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY")),
        (
            {"azure:chat:m": {"config": {"apiHost": "a.openai.azure.com", "apiVersion": "1"}}},
            ("https://a.openai.azure.com/openai/deployments/m?api-version=1", "AZURE_API_KEY"),
        ),
        (
            {"id": "azure:chat:m", "config": {"apiVersion": "1"}},
            ("https://${AZURE_API_HOST}/openai/deployments/m?api-version=1", "AZURE_API_KEY"),
        ),
        (
            {"id": "openai:m", "config": {"apiHost": "{{ env.H }}", "apiKey": "{{ env.K }}"}},
            ("https://${H}/v1", "K"),
        ),
    ],
)
def test_a_service_is_reached_at_its_address(imported, provider, expected):
    model = imported(providers=[provider]).settings["model"]
    assert (model["name"], model["base_url"], model["api_key_env"]) == ("m", *expected)


@pytest.mark.parametrize("provider", ["openai:embedding:m", "openai:chat", "azure:assistant:m"])
def test_a_provider_with_no_chat_model_is_left_out(imported, provider):
    suite = imported(providers=[provider, "echo"])
    assert (suite.settings["model"], "is left out" in suite.printed) == ({"provider": "echo"}, True)


def test_googles_options_reach_the_server_under_their_other_names(imported, project, server):
    options = {"generationConfig": {"maxOutputTokens": 9, "topP": 0.5}, "safetySettings": []}
    suite = imported(providers=[{"id": "google:gemini-2.5-flash", "config": options}])
    project.records(f"model.base_url={server.url}", mode="live")
    [seen] = server.requests
    assert (seen.body["max_tokens"], seen.body["top_p"]) == (9, 0.5)
    assert "'safetySettings'" in suite.printed


def test_a_reference_leads_into_other_files_and_leaves_a_schemas_own(imported, project):
    schema = {"$defs": {"n": {"type": "number"}}, "items": {"$ref": "#/$defs/n"}}
    checks = {"all": [{"$ref": "#/one"}], "one": {"type": "is-json", "value": schema}}
    project.write("parts/checks.json", checks)
    tests = [{"vars": {"a": a}, "assert": {"$ref": "parts/checks.json#/all"}} for a in (1, "true")]
    assert [row["passed"] for row in imported(["[{{ a }}]"], tests=tests).rows()] == [True, False]


@pytest.mark.parametrize(
    ("reference", "message"),
    [("#/absent", "points to nothing"), ("#/tests", "back to itself"), ("x.yaml", "Cannot read")],
)
def test_a_broken_reference_is_refused(project, capsys, reference, message):
    config = project.write("c.json", {"prompts": ["a"], "tests": [{"assert": {"$ref": reference}}]})
    assert main(["import", str(config), str(project.root / "cases")]) == 2
    assert message in capsys.readouterr().err


def test_a_spreadsheets_other_columns_are_carried_or_named(imported, project):
    project.write(
        "tests.csv",
        "a,__expected,__config:__expected:threshold,__prefix\n"
        "moon,levenshtein: moan,1,\nmoon,moon,,So\nmoon,file://check.js,,\n",
    )
    suite = imported(["{{ a }}"], tests="file://tests.csv")
    assert [row and row["passed"] for row in suite.rows()] == [True, None, None]
    assert ("'prefix'" in suite.printed, "javascript" in suite.printed) == (True, True)


def test_a_translation_gives_every_test_the_text_that_nunjucks_does(tmp_path):
    chance = random.Random(17)
    values = [None, True, 0, 2.5, "", "4", "a b", [], [1, None], {}, {"k": "v", "items": [1]}]
    expressions = ["a", "a.k", "a.length", "a.items", "a or b", "a == b", "a + b", "a | dump"]
    tags = ["{{ @ }}", "{% if @ %}y{% endif %}", "{% for i in @ %}<{{ i }}>{% endfor %}"]
    jinja = Templates(tmp_path)
    translated = 0
    for _ in range(60):
        text = chance.choice(tags).replace("@", chance.choice(expressions)) + "."
        template = Template(text, lambda note: None)
        tests = [
            {name: chance.choice(values) for name in "ab" if chance.random() < 0.8}
            for _ in range(4)
        ]
        try:
            translation = Translator(tests, jinja).translate(template)
        except Unsupported:
            continue
        translated += 1
        for test, new_vars in zip(tests, translation.new_vars, strict=True):
            assert jinja.value(translation.text, test | new_vars) == template.render(test), text
    assert translated > 50
