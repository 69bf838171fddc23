"""A program in any language as the model."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field

from ..._util.environment import current_environment
from ..._util.jsondata import dump
from ..._util.processes import Process, words_of
from ..application.programs import CommandLine, Crashed, as_line, end_of_log, start
from ..call import MAX_REPLY_BYTES, ModelCall, Reply, attachments_of
from ..input_hashes import dependency_hashes
from ..messages import Attachment, messages_as_json
from ..provider import Provider
from ..settings import WithMemory, WithRecordedCalls, WithRecordingId

if TYPE_CHECKING:
    from ..application.relay import Relay


class CommandSettings(WithMemory, WithRecordingId, WithRecordedCalls):
    """The keys of the provider `command`."""

    command: CommandLine = Field(
        description="This program is run for each answer, in the suite's folder and without a "
        "shell. It reads the case as JSON on its standard input, and prints its answer. The keys "
        "are `prompt`, `messages`, `vars`, `conversationId`, `currentConfig`, `attachments`, "
        "`model` and `params`."
    )

    @property
    def label(self) -> str:
        """Without a name, the model is called by its command."""
        return self.name or as_line(self.command)


class Program(Provider):
    """This provider runs a program of yours, in any language."""

    settings_type = CommandSettings
    settings: CommandSettings
    takes_vars = True
    wraps_its_text = True  # JSON.stringify leaves out what is undefined.
    has_place_for_id = True
    _relay: "Relay | None" = None

    @cached_property
    def remembers_turns(self) -> bool:
        """Unless the settings say, it does if a file in `depends_on` speaks of the id."""
        if self.settings.remembers_turns is not None:
            return self.settings.remembers_turns
        names = self.settings.matched_files(self.suite_folder)
        return any(b"conversationId" in (self.suite_folder / one).read_bytes() for one in names)

    def takes(self, attachment: Attachment) -> bool:
        """A program gets every file."""
        return True

    def identity(self) -> dict[str, Any] | None:
        """The command and the files in `depends_on`; None without such files."""
        command = {"command": words_of(self.settings.command)}
        if self.settings.record_calls:
            return command  # What it sends is in each request's own key.
        if not self.settings.depends_on:
            return None
        hashes = dependency_hashes(self.settings.depends_on, self.suite_folder)
        return {**command, "dependsOn": hashes}

    async def close(self) -> None:
        """Closes the relay's connections."""
        if relay := vars(self).pop("_relay", None):
            await relay.close()

    async def complete(self, call: ModelCall) -> Reply:
        """Runs the program, behind the relay if its requests are being captured."""
        from ..application.ownership import current_owner
        from ..application.relay import Relay

        owner = current_owner() if self.settings.record_calls else None
        if owner is None:
            process = self._start(call, current_environment())
            return self._reply(process, await process.finish())
        relay = self._relay = self._relay or Relay(self.settings.command, self.folders)
        async with (
            relay.visit(owner.capture) as visit,
            relay.listening(lambda _: visit) as variables,
        ):
            owner.capture.is_queued = False
            process = self._start(call, variables)
            visit.on_refusal = process.end  # It might wait, and try again.
            exit_code = await process.finish()
            await visit.settle()
            return self._reply(process, exit_code)

    def _start(self, call: ModelCall, variables: dict[str, str]) -> Process:
        given = {
            "prompt": call.prompt,
            "messages": messages_as_json(call.chat.messages),
            "vars": call.vars,
            "conversationId": call.conversation_id,
            "currentConfig": call.current_config,
            "attachments": attachments_of(call),
            "model": self.settings.name,
            "params": self.settings.params,
        }
        line = f"{dump(given)}\n"
        return start(self.settings.command, self.suite_folder, variables, line, MAX_REPLY_BYTES)

    def _reply(self, process: Process, exit_code: int | None) -> Reply:
        if not exit_code:
            return Reply(process.output.text().removesuffix("\n"))
        # A signal comes from outside, as when memory runs out, and says nothing of the program.
        kind = f"exit code {exit_code}" if exit_code > 0 else f"signal {-exit_code}"
        message = f"`{as_line(self.settings.command)}` ended with {kind}{end_of_log(process)}"
        raise Crashed(kind, message, is_a_crash=exit_code > 0)


PROVIDER = Program
