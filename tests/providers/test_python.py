import pytest

from ..support.project import case, floor

TARGET = 'provider = "python"\ntarget = "app:answer"'


def test_a_target_gets_the_request_and_may_report_usage(project):
    project.write(
        "app.py",
        """
        from pytest_genesis_eval import Reply

        async def answer(r):
            assert (r.prompt, r.vars, r.case_id) == ("a", {"n": 1}, "a")
            assert (r.model, r.params) == ("m", {"t": 0})
            assert len(r.messages) == 2 * r.attempt - 1
            r.current_config[0]["data"]["content"] = "new" if r.attempt == 2 else 5
            return Reply(r.current_config, input_tokens=3, output_tokens=4, cost=0.5)
        """,
    )
    expected = {"changes": {"modified": ["t"]}}
    page = [floor("t", 1, content="old")]
    project.suite(
        {
            "id": "a",
            "prompt": "a",
            "vars": {"n": 1},
            "currentConfig": page,
            "expectedResult": expected,
        },
        'preset = "page"',
        f'{TARGET}\nname = "m"\nparams = {{ t = 0 }}',
    )
    result = project.run("cases")
    assert result.code == 0
    assert (result.suite["metrics"]["totalTokens"], result.suite["metrics"]["cost"]) == (14, 1)


def test_a_target_gets_the_schema_under_structured_output(project):
    project.write("app.py", "def answer(request): return {'got': request.schema}")
    project.write("cases/a.schema.json", '{"type": "object"}')
    for is_sent, schema in (("true", {"type": "object"}), ("false", None)):
        model = f"{TARGET}\nstructured_output = {is_sent}"
        project.suite(case("a"), 'schema = "a.schema.json"', model)
        assert project.records()[0].generated_config == {"got": schema}


def test_a_target_is_replayed_only_while_what_it_depends_on_is_unchanged(project):
    project.write(
        "cases/app.py", "def answer(request):\n    return open('prompt.txt').read().strip()"
    )
    project.write("prompt.txt", "ok\n")
    project.suite(case("a"), model=TARGET)
    assert [project.run().suite["calls"]["live"] for _ in range(2)] == [1, 1]
    refused = project.run("--genesis-mode", "replay")
    assert refused.code == 78
    assert "model.depends_on" in refused.out

    project.suite(case("a"), model=f'{TARGET}\ndepends_on = ["../*.txt"]')
    assert project.run().code == 0
    project.write("prompt.txt", b"ok\r\n")
    assert project.run("--genesis-mode", "replay").code == 0
    project.write("prompt.txt", "changed\n")
    assert project.run().code == 1


@pytest.mark.parametrize("modules", [("app", "app"), ("shop.app", "shop.app"), ("app", "app.bot")])
def test_two_suites_keep_their_own_module_of_one_name(project, modules):
    for folder, word, module in zip(("one", "two"), ("ok", "no"), modules, strict=True):
        source = f"def answer(request): return {word!r}"
        project.write(f"{folder}/{module.replace('.', '/')}.py", source)
        project.suite(case("a"), model=TARGET.replace("app:", f"{module}:"), folder=folder)
    suites = project.run().artifact["suites"]
    assert [suite["counts"]["passed"] for suite in suites] == [1, 0]
    assert [suite["counts"]["failed"] for suite in suites] == [0, 1]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def answer(request):\n    return 1 / 0", 'app.py", line 2, in answer'),
        ("def answer(request):\n    raise SystemExit(0)", "SystemExit"),
        ("def answer(request):\n    pass", "must return text"),
        ("def answers(request): pass", "Did you mean 'answers'?"),
        ("import no_such_thing", "No module named 'no_such_thing'"),
    ],
)
def test_a_crash_in_user_code_is_an_error_that_no_xfail_excuses(project, source, cause):
    project.write("cases/app.py", source)
    project.suite(case("a", xfail="known"), model=TARGET)
    result = project.run()
    assert result.code == 78
    assert cause in result.out
    assert "pytest_genesis_eval/" not in result.out
    assert "1 error" in result.last_line
