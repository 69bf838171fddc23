"""Command criteria take the words that people write, and say what to do about a failure."""

import sys

import jsonschema
import pytest

from pytest_genesis_eval import InputError, evaluate
from tools.generate import case_schema

KINDS = ("test_pass", "build_success", "lint_clean", "type_check", "custom")


def shell(script, **keys):
    return {"command": ["sh", "-c", script], **keys}


pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are sh scripts")


def test_a_kind_may_stand_as_the_type(project):
    def checks_of(assertions):
        cases = [{"id": "a", "prompt": "a", "assert": assertions}]
        schema.validate(cases)
        project.suite(cases)
        (entry,) = project.load()[1].entries
        return [check.spec for check in entry.task.checks]

    schema = jsonschema.Draft202012Validator(case_schema())
    short = [shell("true", type=name) for name in (*KINDS, "not-test_pass")]
    long = [shell("true", type="command", kind=kind) for kind in KINDS]
    assert checks_of(short) == checks_of([*long, long[0] | {"type": "not-command"}])
    assert all(evaluate(shell("true", type=kind)).success for kind in KINDS)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"type": "tests_pass"}, "`kind` may stand as the type: test_pass"),
        ({"type": "test_pass", "kind": "lint_clean"}, "Remove one"),
        ({"timeout": 60, "timeoutMs": 5}, "not both"),
        ({"timeoutMs": 0}, "timeoutMs"),
    ],
)
def test_an_unsound_criterion_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(shell("true", **keys))


def test_milliseconds_are_taken_and_suspected(project):
    assert "within 0.05 s" in evaluate(shell("sleep 9", timeoutMs=50)).reason
    with pytest.warns(UserWarning, match="write timeoutMs: 30000"):
        assert evaluate(shell("true", timeout=30000)).success
    assertions = [shell("true", type="custom", timeout=timeout) for timeout in (1800, 5000, 5000)]
    project.suite([{"prompt": "a", "assert": assertions}])
    (warning,) = project.load()[1].warnings
    assert warning.startswith("cases/all.json:2: timeout is in seconds, so 5000 is 83 minutes")


def test_a_criterion_that_finds_no_tests_says_where_it_looked(project, monkeypatch):
    monkeypatch.chdir(project.root)
    assert "name the folder" in evaluate(shell("echo No tests found; false")).suggestions[0]
    project.write("package.json", {})
    assert 'say workspace: "."' in evaluate({"type": "test_pass"}).suggestions[0]
    there = evaluate(shell("echo No tests found; false", workspace="."))
    assert there.suggestions == ["It said: No tests found"]


def test_a_failing_file_is_named():
    lines = ["FAIL tests/a.test.ts", " FAIL  |web| b.spec.js > adds", "FAIL tests/a.test.ts (5 s)"]
    output = "\n".join([*lines, " FAIL  Tests failed. Watching"])
    assert evaluate(shell("cat; false"), output).suggestions[:3] == [
        "Fix the failing tests in tests/a.test.ts",
        "Fix the failing tests in b.spec.js",
        "It said: FAIL tests/a.test.ts",
    ]


def test_the_judges_suggestions_are_kept(project, server):
    server.reply = {"pass": False, "reason": "It skipped all.", "suggestions": ["Unskip them."]}
    project.suite(settings=f'[judge]\nprovider = "openai"\nname = "j"\nbase_url = "{server.url}"')
    result = evaluate(shell("true", judge=True), suite=project.root / "cases")
    assert (result.success, result.suggestions) == (False, ["Unskip them."])


def test_hints_are_shown_but_leave_a_correction_as_it_was_released(project, server):
    criterion = {"type": "test_pass", "command": "sh -c 'cat; false'", "feedback": True}
    record = project.answer("FAIL a.test.ts", **{"assert": [criterion]})
    assert record.assertions[0].reason.endswith("Hint: Fix the failing tests in a.test.ts")
    assert server.requests[1].said[-1] == (
        "That answer is not valid:\n"
        "- $: must pass command: `sh -c 'cat; false'` exited with 1, not 0\n"
        "  It said: FAIL a.test.ts\n"
        "Answer the same request again, in full, with these errors corrected and nothing else."
    )
