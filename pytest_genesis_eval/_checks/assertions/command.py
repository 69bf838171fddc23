"""The `command` assertion: a program says whether the answer works."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from ..._util.jsondata import as_text
from ..._util.usercode import in_thread
from ..context import AnswerContext
from ..results import CommandResult
from .delegated import check_judge
from .kinds import OF_THE_ANSWER, SuiteContext, Test, Verdict, kind
from .spec import Assertion

_RUBRIC = "The command's output and exit code show that it succeeded."


@dataclass(frozen=True)
class CommandVerdict(Verdict):
    result: CommandResult = field(kw_only=True)
    timed_out: bool = field(kw_only=True)


def _check(spec: Assertion, suite: SuiteContext) -> None:
    if spec.kind == "custom" and not spec.command:
        raise ValueError("give a command, or a kind such as test_pass")
    if spec.file and (
        PureWindowsPath(spec.file).anchor or ".." in PureWindowsPath(spec.file).parts
    ):
        raise ValueError("file must be a path inside the workspace")
    if spec.judge:
        check_judge(suite)
    elif spec.value is not None:
        raise ValueError('value is the rubric for "judge": true. What to run goes in `command`.')


@kind(
    "command",
    *(*OF_THE_ANSWER, "kind", "command", "file", "workspace", "timeout", "expected_exit_code"),
    *("judge", "value"),
    whole_reason=True,
)
def _command(spec: Assertion, suite: SuiteContext) -> Test:
    from ..commands.program import Program
    from ..commands.suggestions import steady
    from ..commands.workspace import Workspace

    _check(spec, suite)
    program = Program(spec, suite.settings.commands)
    workspace = Workspace(suite.folder, spec.workspace)

    async def test(found: Any, context: AnswerContext) -> Verdict:
        answer = as_text(found)
        async with context.cores:
            if context.workspace is None or spec.workspace:
                context.workspace = workspace.new_folder(context.cleanup)
                await in_thread(partial(workspace.copy_to, context.workspace))
            if spec.file:
                workspace.write(context.workspace / spec.file.replace("\\", "/"), answer)
            result, timed_out = await program.run(context.workspace, answer)
        if spec.judge and not timed_out:
            seen = {"command": program.name(context.workspace), "exitCode": result.exit_code}
            data = context.for_judge(found) | seen | {"output": steady(result.output)}
            ruling = await context.judge.rule(as_text(spec.value or _RUBRIC), data)
            result.success, result.reason = ruling.passed, f"the judge says: {ruling.reason}"
        reason = "\n  ".join([result.reason, *([] if result.success else result.suggestions)])
        return CommandVerdict(result.success, reason, result=result, timed_out=timed_out)

    return test
