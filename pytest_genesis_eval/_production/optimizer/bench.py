"""Runs cases under candidate prompts, within one budget."""

import asyncio
import json
from collections.abc import Sequence

from ..._gate.runner import SuiteRunner
from ..._models.caller import Caller, CallPolicy, Model
from ..._models.limits import CallControl, Share
from ..._models.providers import create_provider
from ..._models.recording_files import CallId
from ..._records.record import Record
from ..._results.artifact import SuiteResult
from ..._suite.prompt_edits import as_template, system_file
from ..._suite.suite import Suite, Task
from ..._util.background import Background
from ..._util.errors import InputError, NoMeasurement
from ..._util.files import read_text, state_folder, write_atomically
from ..._util.jsondata import digest
from ..trial import load_whole, through_gate


class Bench:
    def __init__(self, suite: Suite, max_calls: int) -> None:
        writer, path = suite.settings.optimizer, system_file(suite)
        if path is None or writer is None:
            raise InputError(
                "optimize needs a system prompt to improve, in [prompt] system, and a model to "
                "write it, in an [optimizer] table with the keys of [model]."
            )
        suite.settings.run.max_calls = max_calls
        self.suite, self.prompt_file, self.seed = suite, path, read_text(path)
        self.folder = state_folder(suite.root) / "optimize"
        self.calls = self.samples = 0
        """Replayed calls count too, so that a resumed search takes the same path."""
        self.loaded = load_whole(suite)
        self._tasks: dict[str, dict[str, Task] | None] = {}
        self._tasks[self.seed] = {
            entry.task.id: entry.task for entry in self.loaded.contents.entries
        }
        policy, traffic = CallPolicy(scratch=self.folder / "recordings"), CallControl()
        self._runner = SuiteRunner(suite, self.loaded.gate.basis, policy, traffic, Share())
        provider = create_provider(writer, (suite.folder, suite.root))
        model, allowance = Model(provider, provider.identity()), self._runner.engine.allowance
        self._writer = Caller(model, traffic, allowance, suite.recordings, policy)
        self._written = 0
        self._loop = Background()

    def source(self, candidate: str) -> str:
        """As the prompt's file. What a model wrote is a template only where the original is one."""
        if candidate == self.seed or as_template(self.seed) != self.seed + "\n":
            return candidate.removesuffix("\n") + "\n"
        return as_template(candidate)

    def tasks(self, candidate: str) -> dict[str, Task] | None:
        """None for a prompt that does not render, or that lost one of the original's variables."""
        if candidate not in self._tasks:
            path = self.folder / f"candidate-{digest(candidate)}.md"
            write_atomically(path, self.source(candidate))
            try:
                suite = Suite(
                    self.suite.folder,
                    self.suite.root,
                    [f"prompt.system={json.dumps(str(path), ensure_ascii=False)}"],
                )
                tasks = {entry.task.id: entry.task for entry in load_whole(suite).contents.entries}
                usable = (
                    candidate.strip() and suite.prompts.variables >= self.suite.prompts.variables
                )
                self._tasks[candidate] = tasks if usable else None
            except InputError:
                self._tasks[candidate] = None
            finally:
                path.unlink()
        return self._tasks[candidate]

    def run(self, tasks: Sequence[Task], sample: int) -> list[Record]:
        async def together() -> list[Record]:
            return await asyncio.gather(*(self._runner.engine.run(task, sample) for task in tasks))

        records = self._loop.submit(together()).result()
        self.calls += sum(len(r.self_correction.history) + len(r.judge_calls) for r in records)
        self.samples += len(records)
        for error in (record.error for record in records if record.error):
            raise NoMeasurement(error.message, retryable=error.retryable)
        return records

    def write(self, prompt: str) -> str:
        self._written += 1
        self.calls += 1
        asking = self._writer.ask(prompt, CallId("optimizer", self._written))
        answered = self._loop.submit(asking).result()
        return answered.recording.reply if answered.recording.finish == "stop" else ""

    def gate(self, tasks: dict[str, Task]) -> SuiteResult:
        return self._loop.submit(
            through_gate(self.loaded, self._runner, list(tasks.values()))
        ).result()

    def close(self) -> None:
        async def both() -> None:
            await self._runner.engine.close()
            await self._writer.close()

        self._loop.close(both)
