"""Command criteria, with the real tools."""

import shutil
import sys
import time
from pathlib import Path

import pytest

from pytest_genesis_eval import NoMeasurement, evaluate, evaluate_all

from ..support.project import case
from ..support.server import in_turn

GOOD = "def add(a: int, b: int) -> int:\n    return a + b\n"
needs_node = pytest.mark.skipif(not shutil.which("tsc"), reason="npm and tsc are not installed")


def python(code, **keys):
    return {"command": [sys.executable, "-c", code], **keys}


@pytest.fixture
def workspace(project):
    test = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    return {
        "workspace": str(project.write("cases/work/test_calc.py", test).parent),
        "file": "calc.py",
    }


@pytest.mark.parametrize(
    ("kind", "bad", "suggestion"),
    [
        ("test_pass", GOOD.replace("+", "-"), "failing test: test_calc.py::test_add"),
        ("test_pass", "import leftpad", "missing dependency: No module named 'leftpad'"),
        ("build_success", "def add(:", "syntax error"),
        ("lint_clean", f"import os\n{GOOD}", "F401"),
        ("type_check", GOOD.replace("a + b", "'3'"), "[return-value]"),
    ],
)
def test_the_python_defaults(workspace, kind, bad, suggestion):
    assert evaluate({"kind": kind, **workspace}, f"Here:\n```python\n{GOOD}```\nEnjoy.").success
    result = evaluate({"kind": kind, **workspace}, bad)
    assert (result.success, result.exit_code > 0) == (False, True)
    assert suggestion in "\n".join(result.suggestions)
    assert [path.name for path in Path(workspace["workspace"]).iterdir()] == ["test_calc.py"]


@needs_node
def test_the_npm_defaults(project):
    project.write("js/package.json", {"scripts": {"test": "node --test", "lint": "no-such-linter"}})
    project.write(
        "js/tsconfig.json", {"files": ["a.ts"], "compilerOptions": {"lib": ["es5"], "types": []}}
    )
    project.write(
        "js/a.test.js",
        "require('node:test')('adds', () => require('assert').equal(require('./a.js')(1, 2), 3))",
    )
    work = {"workspace": str(project.root / "js")}
    tests = {"kind": "test_pass", "file": "a.js", **work}
    assert evaluate(tests, "module.exports = (a, b) => a + b").success
    assert "adds" in evaluate(tests, "module.exports = () => 0").suggestions[0]
    (project.root / "js/node_modules/.bin").mkdir(parents=True)
    (project.root / "js/node_modules/.bin/tsc").symlink_to(shutil.which("tsc"))
    types = {"kind": "type_check", "file": "a.ts", **work}
    assert "TS2322" in evaluate(types, "const n: number = 'x'").suggestions[0]
    for kind in ("build_success", "lint_clean"):
        with pytest.raises(NoMeasurement, match=r"Missing script|not found"):
            evaluate({"kind": kind, **work})


def test_commands_share_a_folder_and_stop_at_the_first_failure():
    steps = [python("open('made', 'w')"), python("open('made'); exit(3)", expectedExitCode=3)]
    results = evaluate_all([*steps, python("exit(1)"), python("")])
    assert [(result.success, result.exit_code) for result in results] == [
        (True, 0),
        (True, 3),
        (False, 1),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")
def test_a_timeout_ends_the_whole_group():
    code = (
        "import subprocess as s; c = s.Popen(['sleep', '600']); print(c.pid, flush=True); c.wait()"
    )
    result = evaluate(python(code, timeout=2))
    assert (result.exit_code, "longer timeout" in result.suggestions[0]) == (-1, True)
    status = Path(f"/proc/{int(result.output)}/cmdline")
    time.sleep(0.2)
    assert not status.exists() or not status.read_bytes()


def test_no_key_gets_in_and_no_flood_gets_out(monkeypatch):
    monkeypatch.setenv("ODDLY_NAMED", "sk-0123456789")
    assert "sk-0123" not in evaluate(python("import os; print(os.environ)")).output
    output = evaluate(python("print('first', 'x' * 5_000_000, input())"), "last").output
    assert (output[:5], output[-5:], len(output) < 21_000) == ("first", "last\n", True)


def test_a_missing_program_is_an_error_and_a_timeout_fails_under_not(project):
    missing = {"type": "not-command", "command": "no-such-program"}
    assert "no program" in project.answer("x", **{"assert": [missing]}).error.message
    slow = {"type": "not-command", **python("import time; time.sleep(60)", timeout=0.1)}
    assert project.answer("x", **{"assert": [slow]}).passed is False


def test_suggestions_drive_a_correction_that_replays(project, server, workspace):
    project.write("cases/work/package.json", {})
    check = {
        "type": "command",
        "kind": "test_pass",
        "feedback": True,
        **workspace,
        "workspace": "work",
    }
    project.suite(case("a", **{"assert": [check]}), '[commands]\ntest_pass = "pytest -q"')
    server.reply = in_turn(GOOD.replace("+", "-"), GOOD)
    assert "1 passed" in project.run().last_line
    assert "test_add - assert -1 == 3" in server.requests[1].body["messages"][-1]["content"]
    assert project.records(mode="replay")[0].passed


def test_the_judge_may_decide_from_the_output(project, server):
    server.reply = {"pass": True, "reason": "Only warnings."}
    project.suite(settings=f'[judge]\nprovider = "openai"\nname = "j"\nbase_url = "{server.url}"')
    result = evaluate(python("print('careful'); exit(2)", judge=True), suite=project.root / "cases")
    assert (result.success, result.exit_code) == (True, 2)
    assert '"exitCode": 2' in server.prompts[0]


def test_a_python_default_does_not_pass_another_language():
    with pytest.raises(NoMeasurement, match="checks Python"):
        evaluate({"kind": "build_success", "file": "app.js"}, "function (((")
