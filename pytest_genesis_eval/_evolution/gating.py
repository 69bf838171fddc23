"""Before a rule applies by itself, the suite runs under it."""

import asyncio

from .._base.errors import InputError
from .._base.files import state_folder
from .._calls.caller import CallPolicy
from .._calls.limits import Share, Traffic
from .._formats.evolution import Proposal
from .._runs.cases import SuiteRunner
from .._runs.trial import load_whole, objection, through_gate
from .._suite.models import live_models
from .._suite.suite import Suite


async def _objection(served: Suite, proposal: Proposal) -> str | None:
    suite = Suite(served.folder, served.root)  # with clients of its own, for this event loop
    loaded, notes = load_whole(suite), []
    if proposal.proposal_type == "memory_patch":
        notes.append(proposal.payload["note"])
    elif model := live_models(suite.settings, (suite.folder, suite.root)).get(
        proposal.payload["model"]
    ):
        suite.models["model"] = model
    else:
        return "That model is not configured in the suite itself."
    tasks = [
        suite.prepare(entry.task.case, entry.task.id, path.parent, notes=notes)
        for path, entries in loaded.contents.files.items()
        for entry in entries
    ]
    own = zip(tasks, loaded.contents.entries, strict=True)
    if notes and all(task.messages == entry.task.messages for task, entry in own):
        return "The suite's messages would not hold the note, so it cannot be tested."
    policy = CallPolicy(scratch=state_folder(suite.root) / "evolution")
    runner = SuiteRunner(suite, loaded.gate.basis, policy, Traffic(), Share())
    try:
        return objection(await through_gate(loaded, runner, tasks))
    finally:
        await runner.engine.close()


def gate_objection(suite: Suite | None, proposal: Proposal) -> str | None:
    try:
        return (
            asyncio.run(_objection(suite, proposal))
            if suite
            else "There is no suite to test it on."
        )
    except InputError as error:
        return str(error)
