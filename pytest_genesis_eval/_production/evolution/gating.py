"""Before a rule applies by itself, the suite runs under it."""

import asyncio

from ..._gate.runner import SuiteRunner
from ..._models.caller import CallPolicy
from ..._models.limits import CallControl, Share
from ..._suite.models import serving_models
from ..._suite.suite import Suite
from ..._util.errors import InputError
from ..._util.files import state_folder
from ..store.evolution_rows import Proposal
from ..trial import load_whole, objection, through_gate


async def _objection(served: Suite, proposal: Proposal) -> str | None:
    suite = Suite(served.folder, served.root)  # with clients of its own, for this event loop
    loaded, notes = load_whole(suite), []
    if proposal.proposal_type == "memory_patch":
        notes.append(proposal.payload["note"])
    elif model := serving_models(suite.settings, (suite.folder, suite.root)).get(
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
    runner = SuiteRunner(suite, loaded.gate.basis, policy, CallControl(), Share())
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
