"""The `command` assertion: a program says whether the answer works."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from ..._base.jsondata import as_text
from ..._base.usercode import in_thread
from ..._formats.case import Assertion
from ..._formats.record import CommandResult
from ..scene import Scene
from .delegated import check_judge
from .kinds import OF_THE_ANSWER, Surroundings, Test, Verdict, kind

_RUBRIC = "The command's output and exit code show that it succeeded."


@dataclass(frozen=True)
class CommandVerdict(Verdict):
    result: CommandResult = field(kw_only=True)
    timed_out: bool = field(kw_only=True)


def _check(spec: Assertion, around: Surroundings) -> None:
    if spec.kind == "custom" and not spec.command:
        raise ValueError("give a command, or a kind such as test_pass")
    if spec.file and (
        PureWindowsPath(spec.file).anchor or ".." in PureWindowsPath(spec.file).parts
    ):
        raise ValueError("file must be a path inside the workspace")
    if spec.judge:
        check_judge(around)
    elif spec.value is not None:
        raise ValueError('value is the rubric for "judge": true. What to run goes in `command`.')


@kind(
    "command",
    *(*OF_THE_ANSWER, "kind", "command", "file", "workspace", "timeout", "expected_exit_code"),
    *("judge", "value"),
    whole_reason=True,
)
def _command(spec: Assertion, around: Surroundings) -> Test:
    from ..commands import Program, Workspace, steady

    _check(spec, around)
    program = Program(spec, around.settings.commands)
    workspace = Workspace(around.folder, spec.workspace)

    async def test(found: Any, scene: Scene) -> Verdict:
        answer = as_text(found)
        async with scene.cores:
            if scene.workspace is None or spec.workspace:
                scene.workspace = workspace.new_folder(scene.cleanup)
                await in_thread(partial(workspace.copy_to, scene.workspace))
            if spec.file:
                workspace.write(scene.workspace / spec.file.replace("\\", "/"), answer)
            result, timed_out = await program.run(scene.workspace, answer)
        if spec.judge and not timed_out:
            seen = {"command": program.name(scene.workspace), "exitCode": result.exit_code}
            data = scene.for_judge(found) | seen | {"output": steady(result.output)}
            ruling = await scene.judge.rule(as_text(spec.value or _RUBRIC), data)
            result.success, result.reason = ruling.passed, f"the judge says: {ruling.reason}"
        reason = "\n  ".join([result.reason, *([] if result.success else result.suggestions)])
        return CommandVerdict(result.success, reason, result=result, timed_out=timed_out)

    return test
