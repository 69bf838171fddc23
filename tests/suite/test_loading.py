import pytest

from pytest_genesis_eval._suite.prompts import Prompts
from pytest_genesis_eval._suite.settings import PromptSettings
from pytest_genesis_eval._util.errors import InputError

from ..support.project import SAYS_OK, case, floor


def ids(project):
    _, contents = project.load()
    assert not contents.errors
    return [entry.task.id for entry in contents.entries]


def test_a_file_holds_a_case_a_list_or_a_dataset(project):
    project.suite([])
    project.write("cases/one.json", {"$schema": "x", "prompt": "p", "assert": SAYS_OK})
    project.write("cases/set.json", {"name": "n", "version": "1", "cases": [case("a"), case("b")]})
    assert ids(project) == ["one", "a", "b"]
    assert [entry.line for entry in project.load()[1].entries] == [1, 5, 15]


def test_inserting_a_case_renames_none(project):
    first, second = ({"prompt": prompt, "assert": SAYS_OK} for prompt in "ab")
    project.suite([second])
    [id] = ids(project)
    project.suite([first, second | {"tags": ["new"]}])
    assert ids(project)[1] == id


def test_what_is_not_a_case_file(project):
    settings = 'schema = "shape.json"\n[prompt]\nexamples = "shots.json"\n[run]\nrecordings = "rec"'
    project.suite([case("a", schema="own/shape.json")], settings)
    project.write("cases/shape.json", {"$ref": "parts/part.json"})
    project.write("cases/shots.json", [])
    for name in ("_x", ".x", "_d/x", "x.schema", "rec/x", "own/shape", "parts/part"):
        project.write(f"cases/{name}.json", {"type": "string"})
    project.suite([case("inner")], folder="cases/nested")
    assert ids(project) == ["a"]
    assert not project.load("run.recordings=elsewhere")[1].errors


def test_a_schema_follows_references_to_files_beside_it(project):
    project.write("cases/a.schema.json", {"items": {"$ref": "sub/b.schema.json"}})
    project.write("cases/sub/b.schema.json", {"$ref": "c.schema.json"})
    project.write("cases/sub/c.schema.json", {"pattern": r"^\p{L}+$"})
    assert project.answer(["é"], 'schema = "a.schema.json"').passed
    assert project.answer(["1"], 'schema = "a.schema.json"').passed is False


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"prompt": "x",\n}', "all.json:"),
        ("", "is empty"),
        ("3", "must hold a case"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        ('{"prompt": "a", "prompt": "b"}', 'the key "prompt" is repeated'),
        ("[" * 5000 + "]" * 5000, "100 levels"),
        ({"promt": "x"}, "unknown key 'promt'. Did you mean 'prompt'?"),
        ([case("a"), case("b", tags="x")], "all.json:12: case 'b': tags: should be a valid"),
        (case("a", expectedResult={"change": {}}), "expectedResult: unknown key 'change'"),
        (case("a", vars={"assert": []}), "Move it beside 'vars'"),
        (case("a", skip=True), "skip: should be a valid string"),
        ([case("a"), case("a")], "has the same id"),
        ({"assert": SAYS_OK}, "no prompt"),
        ({"prompt": "x", "expectedResult": {}}, "nothing checks its answer"),
        (case("a", expectedResult={"components": ["Text"]}), "need a preset"),
        (case("a", expectedResult={"properties": {"a": 1}}), "'$.a'"),
        (case("a", expectedResult={"changes": {"removed": ["z"]}}), "currentConfig lacks"),
        (case("a", schema="nowhere.json"), "Cannot read"),
        (case("a", schema={"type": "text"}), "not a valid JSON Schema at $.type"),
        (case("a", schema={"$ref": "#/$defs/x"}), "points at nothing"),
    ],
)
def test_a_bad_case_file_is_named_with_the_cause(project, content, cause):
    project.suite(content)
    assert cause in project.errors()
    assert "all.json" in project.errors()


def test_a_remote_reference_is_not_fetched(project, server):
    project.suite(case("a", schema={"$ref": f"{server.url}/schema.json"}))
    assert "nothing is fetched" in project.errors()
    assert server.requests == []


@pytest.mark.parametrize(
    ("settings", "model", "cause"),
    [
        ("[run\n", None, "is not TOML.*line 1"),
        (
            "[run]\nconcurency = 2",
            None,
            "run: unknown key 'concurency'. Did you mean 'concurrency'",
        ),
        ("[run]\nsamples = 0", None, "run.samples: should be greater than or equal to 1"),
        ('[prompt]\nsystem = "no.md"', None, "Cannot read .*no.md"),
        ('[columns]\nAsk = "promt"', None, "columns.Ask: a case has no 'promt'.*mean 'prompt'"),
        ('[[assert]]\ntype = "equal"', None, r"assert\[0\]: unknown type"),
        ("", 'provider = "opnai"', "Did you mean 'openai'"),
        ("", 'provider = "openai"', "needs 'name'"),
        ("", 'provider = "python"\ntarget = "app.py"', "module:name"),
        (
            "",
            'provider = "python"\ntarget = "a:b"\nbase_url = "http://x"',
            "does not use 'base_url'",
        ),
        ("", 'provider = "python"\ntarget = "a:b"\ndepends_on = ["*.pyy"]', "matches no file"),
    ],
)
def test_bad_settings_are_named_with_the_cause(project, settings, model, cause):
    project.suite([], settings, model)
    with pytest.raises(InputError, match=cause):
        project.load()


def test_data_is_never_a_template(project, server):
    project.write("cases/system.md", "Speak {{ language }}.\r\nBe brief.\r\n")
    project.write("cases/user.md", "{{ prompt }} {{ currentConfig }} {{ vars | tojson }}")
    project.write("cases/shots.json", [{"role": "user", "content": "{{ x }}"}])
    project.answer(
        "ok",
        '[prompt]\nsystem = "system.md"\nuser = "user.md"\nexamples = "shots.json"',
        **case("{# {{x}} {% y %}", vars={"language": "<中文>"}, currentConfig={"a": True}),
        history=[{"role": "assistant", "content": "Hello"}],
    )
    assert [message["content"] for message in server.requests[0].body["messages"]] == [
        "Speak <中文>.\nBe brief.",
        "{{ x }}",
        "Hello",
        '{# {{x}} {% y %} {"a":true} {"language":"<中文>"}',
    ]


def test_the_default_message_is_the_prompt_then_the_config(project, server):
    project.answer("ok", **case("edit", currentConfig=[floor("a", 1)]))
    assert server.prompts == ['edit\n\n[{"id":"a","type":1,"data":{}}]']


@pytest.mark.parametrize(
    ("template", "cause"),
    [("{{ topic }}", "'topic' is undefined"), ("{{ prompt.__class__.__mro__ }}", "unsafe")],
)
def test_a_template_that_cannot_render_is_found_before_any_call(project, template, cause):
    project.write("cases/user.md", template)
    project.suite(case("a"), '[prompt]\nuser = "user.md"')
    assert cause in project.errors()


def test_a_template_that_leaves_the_prompt_out_is_refused(project):
    project.write("cases/user.md", "Answer {prompt}")
    project.suite(case("hello"), '[prompt]\nuser = "user.md"')
    assert "never reaches the model" in project.errors()


@pytest.mark.parametrize(
    ("included", "names", "is_whole"),
    [
        ('"b.md"', ["a.md", "b.md"], True),
        ('"missing.md"', ["a.md", "missing.md"], False),
        ("name_in_a_var", ["a.md"], False),
    ],
)
def test_a_prompts_files_are_those_that_it_includes_by_name(tmp_path, included, names, is_whole):
    (tmp_path / "a.md").write_text(f"{{% include {included} %}}", "utf-8")
    (tmp_path / "b.md").write_text('{% if again %}{% include "a.md" %}{% endif %}', "utf-8")
    files = Prompts(PromptSettings(system="a.md"), tmp_path).files()
    assert (files.names, files.is_whole) == (names, is_whole)
    assert list(files.texts) == [name for name in names if name != "missing.md"]
