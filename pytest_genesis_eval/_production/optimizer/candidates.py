"""Runs a suite's cases under candidate prompts, within one budget of calls."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path

from ..._checks.reasoning import without_reasoning
from ..._gating.gated_suite import GatedSuite
from ..._gating.runner import SuiteRunner
from ..._models.call import CallId
from ..._models.caller import Model
from ..._models.limits import CallControl, Share
from ..._models.providers import create_provider
from ..._models.recorder import CallPolicy
from ..._records.record import Record
from ..._results.artifact import SuiteResult
from ..._suite.prompt_edits import as_template, system_file
from ..._suite.suite import Suite
from ..._suite.task import Task
from ..._util.background import Background
from ..._util.errors import InputError, NoMeasurement
from ..._util.files import read_text, state_folder, write_atomically
from ..._util.jsondata import digest
from ..trial import load_whole, through_gate

TasksById = dict[str, Task]


class CandidateRunner:
    """Makes every call of a search: to the model under test, and to the one that writes prompts.

    Its methods block, as GEPA expects, while the calls run on an event loop of its own.
    """

    def __init__(self, suite: Suite, max_calls: int) -> None:
        writer_settings = suite.settings.optimizer
        prompt_file = system_file(suite)
        if prompt_file is None or writer_settings is None:
            raise InputError(
                "optimize needs a system prompt to improve, in [prompt] system, and a model to "
                "write it, in an [optimizer] table with the keys of [model]."
            )
        suite.settings.run.max_calls = max_calls
        self.suite = suite
        self.prompt_file = prompt_file
        self.seed = read_text(prompt_file)
        """The system prompt as it is now, from which the search starts."""
        self.folder = state_folder(suite.root) / "optimize"
        self.gated = load_whole(suite)
        self.calls = 0
        """Replayed calls count too, so that a resumed search takes the same path."""
        self.samples = 0
        self._prompts_written = 0
        self._tasks_of_candidate: dict[str, TasksById | None] = {
            self.seed: _tasks_by_id(self.gated)
        }

        policy = CallPolicy(scratch=self.folder / "recordings")
        control = CallControl()
        self._runner = SuiteRunner(self.gated, policy, control, Share())
        provider = create_provider(writer_settings, (suite.folder, suite.root))
        model = Model(provider, provider.identity())
        self._writer = self._runner.engine.caller_of(model)  # its calls come out of the same budget
        self._loop = Background()

    def file_text(self, candidate: str) -> str:
        """Gives the text of the prompt file that holds a candidate.

        What a model wrote is read as a template only where the original prompt is one.
        """
        seed_is_template = as_template(self.seed) != self.seed + "\n"
        if candidate == self.seed or seed_is_template:
            return candidate.removesuffix("\n") + "\n"
        return as_template(candidate)

    def tasks(self, candidate: str) -> TasksById | None:
        """Gives the suite's tasks under a candidate prompt.

        It gives None for one that is empty, does not render, or lost a variable of the original.
        """
        if candidate not in self._tasks_of_candidate:
            self._tasks_of_candidate[candidate] = self._load_tasks(candidate)
        return self._tasks_of_candidate[candidate]

    def run(self, tasks: Sequence[Task], sample: int) -> list[Record]:
        """Draws the sample of this number of each task. Raises NoMeasurement if any errored."""

        async def run_together() -> list[Record]:
            return await asyncio.gather(*(self._runner.engine.run(task, sample) for task in tasks))

        records = self._loop.submit(run_together()).result()
        self.samples += len(records)
        for record in records:
            self.calls += len(record.self_correction.calls) + len(record.judge_calls)
        for record in records:
            if record.error:
                raise NoMeasurement(record.error.message, retryable=record.error.retryable)
        return records

    def write(self, request: str) -> str:
        """Asks the writer for a new prompt, and gives its reply without any reasoning.

        A reply that was refused or cut off comes back empty.
        """
        self._prompts_written += 1
        self.calls += 1
        asking = self._writer.ask(request, CallId("optimizer", self._prompts_written))
        recording = self._loop.submit(asking).result().recording
        return without_reasoning(recording.reply) if recording.finish == "stop" else ""

    def gate(self, tasks: TasksById) -> SuiteResult:
        """Runs a candidate's tasks through the suite's gate."""
        gating = through_gate(self.gated, self._runner, list(tasks.values()))
        return self._loop.submit(gating).result()

    def close(self) -> None:
        """Closes the connections to the models, and stops the event loop."""

        async def close_models() -> None:
            await self._runner.close()
            await self._writer.close()

        self._loop.close(close_models)

    def _load_tasks(self, candidate: str) -> TasksById | None:
        # A suite reads its prompt from a file, so the candidate is in one while the suite loads.
        path = self.folder / f"candidate-{digest(candidate)}.md"
        write_atomically(path, self.file_text(candidate))
        try:
            gated = self._load_with_prompt(path)
        except InputError:
            return None
        finally:
            path.unlink()

        keeps_variables = gated.suite.prompts.variables >= self.suite.prompts.variables
        if not candidate.strip() or not keeps_variables:
            return None
        return _tasks_by_id(gated)

    def _load_with_prompt(self, path: Path) -> GatedSuite:
        override = f"prompt.system={json.dumps(str(path), ensure_ascii=False)}"
        return load_whole(Suite(self.suite.folder, self.suite.root, [override]))


def _tasks_by_id(gated: GatedSuite) -> TasksById:
    return {entry.task.id: gated.task(entry) for entry in gated.contents.entries}
