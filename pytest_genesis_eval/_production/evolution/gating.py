"""Runs the suite under a proposed rule, before that rule may apply by itself."""

import asyncio

from ..._gate.loaded import LoadedSuite
from ..._gate.runner import SuiteRunner
from ..._models.limits import CallControl, Share
from ..._models.recordings import CallPolicy
from ..._suite.models import serving_models
from ..._suite.suite import Suite
from ..._suite.task import Task
from ..._util.errors import InputError
from ..._util.files import state_folder
from ..store.evolution_rows import Proposal
from ..trial import load_whole, objection, through_gate


def gate_objection(suite: Suite | None, proposal: Proposal) -> str | None:
    """Says why a memory or routing rule is not shown to be safe, or gives None if it is."""
    if suite is None:
        return "There is no suite to test it on."
    try:
        return asyncio.run(_try_proposal(suite, proposal))
    except InputError as error:
        return str(error)


async def _try_proposal(served: Suite, proposal: Proposal) -> str | None:
    # The suite is loaded again, so that it has clients of its own for this event loop.
    loaded = load_whole(Suite(served.folder, served.root))
    if proposal.proposal_type == "memory_patch":
        return await _try_note(loaded, proposal.payload["note"])
    return await _try_model(loaded, proposal.payload["model"])


async def _try_note(loaded: LoadedSuite, note: str) -> str | None:
    """Gives the gate's objection to a run in which every case has this note on its user."""
    tasks = _prepare_again(loaded, notes=[note])
    with_and_without = zip(tasks, loaded.contents.entries, strict=True)
    if all(task.chat == entry.task.chat for task, entry in with_and_without):
        return "The suite's messages would not hold the note, so it cannot be tested."
    return await _run_gate(loaded, tasks)


async def _try_model(loaded: LoadedSuite, name: str) -> str | None:
    """Gives the gate's objection to a run in which this model answers every case."""
    suite = loaded.suite
    model = serving_models(suite.settings, (suite.folder, suite.root)).get(name)
    if model is None:
        return "That model is not configured in the suite itself."
    suite.models["model"] = model
    return await _run_gate(loaded, _prepare_again(loaded, notes=[]))


def _prepare_again(loaded: LoadedSuite, notes: list[str]) -> list[Task]:
    """Makes a new task of each of the suite's cases, in the suite's order."""
    tasks = []
    for path, entries in loaded.contents.files.items():
        for entry in entries:
            task = loaded.suite.prepare(entry.task.case, entry.task.id, path.parent, notes=notes)
            tasks.append(task)
    return tasks


async def _run_gate(loaded: LoadedSuite, tasks: list[Task]) -> str | None:
    suite = loaded.suite
    policy = CallPolicy(scratch=state_folder(suite.root) / "evolution")
    runner = SuiteRunner(suite, loaded.gate.basis, policy, CallControl(), Share())
    try:
        return objection(await through_gate(loaded, runner, tasks))
    finally:
        await runner.engine.close()
