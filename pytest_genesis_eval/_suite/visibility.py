"""Refuses a case whose checks could never see what they are to judge."""

from .._models.caller import Model
from .._models.messages import CHAT_TYPES
from .._util.errors import InputError
from .task import Task


def check_can_be_seen(task: Task, models: dict[str, Model]) -> None:
    """Raises InputError if a check would be blind to the answer, the tool calls or a picture."""
    _check_commands(task)
    assertions = [one for check in task.checks for one in check.spec.with_all_inside()]

    if task.answers_tools and not models["model"].provider.takes_messages:
        raise InputError(
            "the tools' results would never reach the model. For `http`, put {{ messages }} in "
            "model.body. If the application runs its own tools, remove toolResults and run_tool."
        )
    may_call_tools = task.tools or task.answers_tools or models["model"].provider.takes_vars
    if not may_call_tools and any(one.reads_tool_calls for one in assertions):
        raise InputError("no tool is offered. Name a file of tools in [prompt] tools.")

    if task.judged_intent or any(one.asks_the_judge for one in assertions):
        judge = models["judge"].provider
        for file in task.all_attachments:
            if file.media_type in CHAT_TYPES.values() and not judge.takes(file):
                raise InputError(
                    f"the judge would never see {file.name}: provider {judge.settings.provider!r} "
                    "does not send it. Use a judge that takes images and PDFs."
                )


def _check_commands(task: Task) -> None:
    """Each turn's commands, and the case's own, share a workspace that the first one fills."""
    turns_with_a_workspace = set()
    for check in task.checks:
        if check.spec.runs_in_workspace and check.turn not in turns_with_a_workspace:
            turns_with_a_workspace.add(check.turn)
            if not check.spec.gets_the_answer:
                raise InputError("its first command would never see the answer. Give it a `file`.")
