"""Dify's workflows, chat apps and text generators, which keep their own prompt and model.

Dify drops in silence an input that the app has not declared, so we refuse to send one.
"""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text
from ...call import (
    ModelCall,
    Rejected,
    Reply,
    TransientFault,
    correction_of,
    history_of,
    prompt_with_correction,
)
from ...input_hashes import dependency_hashes
from ...settings import WithDependencies
from ...wire.responses import Json, error_of, excerpt, read_events
from ...wire.transport import ServiceProvider, ServiceSettings
from .answers import QUOTA_REMEDY, Stream, inner_fault, message_reply, workflow_reply

_USER = "pytest-genesis-eval"
_POLL_SECONDS = 1
_SECONDS_TO_STOP = 3
_GATEWAY_TIMEOUTS = (504, 524)
_TASKS_OF_APP = {
    "workflow": "/workflows/tasks",
    "chat": "/chat-messages",
    "completion": "/completion-messages",
}
_CODES_OF_INNER_ERRORS = ("completion_request_error", "invalid_param", "rate_limit_error")
_IN_DIFY = "Correct the app in Dify."
_REMEDY_BY_CODE = {
    "not_workflow_app": 'Set model.app = "chat", or "completion" for a text generator.',
    "not_chat_app": 'Set model.app = "workflow", or "completion" for a text generator.',
    "rate_limit_error": QUOTA_REMEDY,
    "bad_request": "The workflow id must be that of a published version.",
    "workflow_version_execution_not_allowed": "This plan cannot pin a version: use depends_on.",
    "provider_quota_exceeded": "The quota of the app's model is used up. Raise it in Dify.",
    "app_unavailable": _IN_DIFY,
    "provider_not_initialize": _IN_DIFY,
    "model_currently_not_support": _IN_DIFY,
}
_TEXT_KINDS = ("text-input", "paragraph", "select")


class DifySettings(WithDependencies, ServiceSettings):
    """The keys of the provider `dify`."""

    workflow_id: str | None = Field(
        default=None,
        description="The published version that has this id is run, which lets its answers be "
        "replayed. Without it, the variable `DIFY_WORKFLOW_ID` is read.",
    )
    app: Literal["workflow", "chat", "completion"] = Field(
        default="workflow",
        description="The app is a `workflow`, a `chat` app, or a text generator (`completion`).",
    )
    stream: bool = Field(
        default=True,
        description="With `true`, the answer is streamed. Dify's cloud cuts off a call that is "
        "not streamed after 100 seconds.",
    )
    inputs: dict[str, str] = Field(
        default={},
        description="This table maps a case's values to the app's inputs, as in `{ prompt = "
        '"query" }`. Map a value to `""` to leave it out. The values are `prompt`, '
        "`currentConfig`, `history`, the case's vars and `params`.",
    )
    output: str | None = Field(
        default=None,
        description="The workflow's output of this name is the answer. It is needed if there are "
        "several outputs.",
    )

    @model_validator(mode="after")
    def _pins_only_what_has_versions(self) -> Self:
        if self.workflow_id and self.app == "completion":
            raise ValueError("a text generator has no versions. Use depends_on, not workflow_id.")
        return self


@dataclass(frozen=True)
class _Input:
    name: str
    kind: str
    needs_value: bool
    max_length: int | None

    def converted(self, value: Any) -> Any:
        """The value as this input takes it. One that Dify would refuse raises NoMeasurement."""
        if self.kind in _TEXT_KINDS:
            text = as_text(value)
            if self.max_length and len(text) > self.max_length:
                raise NoMeasurement(
                    f"The Dify input {self.name!r} takes {self.max_length} characters, and this "
                    f"case has {len(text)}. Raise its maximum length in the app."
                )
            return text
        if self.kind == "json_object" and not isinstance(value, dict):
            raise NoMeasurement(
                f"The Dify input {self.name!r} takes only objects. Make it a paragraph."
            )
        return value


class InputForm:
    """The inputs that an app declares, and which of our values goes into each."""

    def __init__(self, form: list[dict[str, Any]], app_names: dict[str, str]) -> None:
        self._inputs: dict[str, _Input] = {}
        for item in form:
            for kind, declared in item.items():
                name = declared["variable"]
                needs_value = bool(declared.get("required")) and not declared.get("default")
                self._inputs[name] = _Input(name, kind, needs_value, declared.get("max_length"))
        self._app_names = app_names
        for our_name, app_name in app_names.items():
            if app_name and app_name not in self._inputs:
                raise self._undeclared(our_name, stops_run=True)

    def _app_name(self, our_name: str) -> str:
        return self._app_names.get(our_name, our_name)

    def _undeclared(self, our_name: str, *, stops_run: bool) -> NoMeasurement:
        declared = ", ".join(self._inputs) or "(none)"
        message = (
            f"The Dify app declares no input {self._app_name(our_name)!r}, and would drop it. "
            f"It has: {declared}.\nDeclare it in the app, or set "
            f'model.inputs.{our_name} to one of those, or to "" to leave it out.'
        )
        if our_name == "history":
            message += " A chat app takes no earlier messages, but it remembers a case's `turns`."
        return NoMeasurement(message, stops_run=stops_run)

    def _our_values(self, call: ModelCall, params: dict[str, Any], is_chat: bool) -> dict[str, Any]:
        values = params | call.vars
        values["currentConfig"] = call.current_config
        values["history"] = history_of(call) or None
        if is_chat and call.turn > 1 and self._app_name("history") not in self._inputs:
            del values["history"]  # the app remembers the earlier turns
        if is_chat:
            return values  # a chat app gets the prompt as its query
        if self._app_name("correction") in self._inputs:
            values["prompt"] = call.prompt
            values["correction"] = correction_of(call)
        else:
            values["prompt"] = prompt_with_correction(call)
        return values

    def fill(self, call: ModelCall, params: dict[str, Any], *, is_chat: bool) -> dict[str, Any]:
        """The app's inputs for one call. A missing or undeclared one raises NoMeasurement."""
        filled = {}
        for our_name, value in self._our_values(call, params, is_chat).items():
            name = self._app_name(our_name)
            if value is None or not name:
                continue
            if name not in self._inputs:
                # The next case may well have no history, no config and other vars.
                is_in_every_case = our_name == "prompt" or our_name in params
                raise self._undeclared(our_name, stops_run=is_in_every_case)
            filled[name] = self._inputs[name].converted(value)
        for name, declared in self._inputs.items():
            if declared.needs_value and name not in filled:
                raise NoMeasurement(
                    f"The Dify app requires the input {name!r}. Give it in the case's vars, or "
                    "map a value to it in model.inputs."
                )
        return filled


class Dify(ServiceProvider):
    """This provider runs a Dify app on a case's values."""

    settings_type = DifySettings
    settings: DifySettings
    default_url = "https://api.dify.ai/v1"
    default_key_variable = "DIFY_API_KEY"
    keeps_own_time = True
    takes_vars = True
    takes_messages = False
    priced_at = None
    _form: InputForm | None = None

    @property
    def base_url(self) -> str:
        """The address in the settings, or in DIFY_API_URL, or the cloud's; always with `/v1`."""
        url = super().base_url
        from_environment = os.environ.get("DIFY_API_URL", "").strip()
        if from_environment and not self.settings.base_url:
            url = from_environment.rstrip("/")
        return url if url.endswith("/v1") else f"{url}/v1"

    @property
    def keeps_conversation(self) -> bool:
        """A chat app remembers its conversations."""
        return self.settings.app == "chat"

    @property
    def _version(self) -> str:
        if self.settings.app == "completion":
            return ""  # DIFY_WORKFLOW_ID is another app's, and would show no change in this one.
        return self.settings.workflow_id or os.environ.get("DIFY_WORKFLOW_ID", "").strip()

    def api_key(self) -> str | None:
        """The key also says which app is meant, so every server needs it."""
        return self.key(self.settings.api_key_env or self.default_key_variable, required=True)

    def identity(self) -> Json | None:
        """The app and its version. None unless a version or `depends_on` would show a change."""
        if not (self._version or self.settings.depends_on):
            return None
        app = self.settings.model_dump(include={"app", "inputs", "output", "api_key_env"})
        return app | {
            "server": super().identity(),
            "workflowId": self._version,
            "dependsOn": dependency_hashes(self.settings.depends_on, self.suite_folder),
        }

    def lasting_fault(self, status: int, error: Json) -> str | None:
        """Also knows Dify's own error codes."""
        if status == 404:
            return "Check the URL and the workflow id."
        code = str(error.get("code"))
        if code == "app_unavailable" and self.settings.app == "completion":
            return 'Set model.app to "workflow" or "chat", or correct the text generator in Dify.'
        return _REMEDY_BY_CODE.get(code) or super().lasting_fault(status, error)

    def fault(self, status: int, body: Any, headers: Any = None) -> Exception:
        """Also sees the model's own error inside Dify's, and a run that outlasted the gateway."""
        error = error_of(body)
        if error.get("code") in _CODES_OF_INNER_ERRORS:
            said = str(error.get("message"))
            inner = inner_fault(said, f"Dify answered {status}: {excerpt(said)}")
            if inner:
                return inner
        has_begun_runs = self._form is not None
        if status in _GATEWAY_TIMEOUTS and has_begun_runs and not self.settings.stream:
            return Rejected(
                f"Dify's gateway gave up on the run ({status}), which goes on and is not started "
                "again. Set model.stream = true.",
                retryable=True,
            )
        return super().fault(status, body, headers)

    async def open(self) -> None:
        """Also makes the lock under which the app's inputs are asked for once."""
        await super().open()
        self._asking_for_form = asyncio.Lock()
        self._streams: set[Stream] = set()

    async def close(self) -> None:
        """First stops the runs that nobody waits for any longer, as after Ctrl-C."""
        await asyncio.gather(*(self._stop(stream) for stream in self._streams))
        await super().close()

    async def _input_form(self) -> InputForm:
        async with asyncio.timeout(self.settings.timeout), self._asking_for_form:
            if self._form is None:
                answer = await self.request_json("GET", self.endpoint("/parameters"))
                with self.reading(answer):
                    self._form = InputForm(answer["user_input_form"], self.settings.inputs)
        return self._form

    async def complete(self, call: ModelCall) -> Reply:
        """Fills in the app's inputs, and runs it. A run that we give up on is stopped."""
        form = await self._input_form()
        body = {
            "inputs": form.fill(call, self.settings.params, is_chat=self.settings.app == "chat"),
            "user": _USER,
            "response_mode": "streaming" if self.settings.stream else "blocking",
        }
        stream = Stream()
        self._streams.add(stream)
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await self._run(call, body, stream)
        except TimeoutError:
            # This is no TransientFault: another run would be as slow, and be paid for too.
            raise Rejected(
                f"No answer within model.timeout, {self.settings.timeout:g} s. The Dify run is "
                "not started again. Raise model.timeout, or see the app's log in Dify.",
                retryable=True,
            ) from None
        finally:
            await self._stop(stream)
            self._streams.discard(stream)

    async def _run(self, call: ModelCall, body: Json, stream: Stream) -> Reply:
        if self.settings.app == "workflow":
            return await self._workflow(body, stream)
        if self.settings.app == "chat":
            answer = await self._post("/chat-messages", body | self._chat_fields(call), stream)
        else:
            answer = await self._post("/completion-messages", body, stream)
        with self.reading(answer):
            return message_reply(answer)

    async def _stop(self, stream: Stream) -> None:
        """Asks Dify to stop a run that has not ended. Only a stream tells us the id for that."""
        if stream.task_id is None or stream.run_has_ended:
            return
        path = f"{_TASKS_OF_APP[self.settings.app]}/{quote(str(stream.task_id), safe='')}/stop"
        # If this fails too, the reason why we gave up is still the one to report.
        with suppress(NoMeasurement, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_STOP):
                await self.request_json("POST", self.endpoint(path), {"user": _USER})
        stream.run_has_ended = True

    async def _post(self, path: str, body: Json, stream: Stream) -> Any:
        """The blocking reply, or what the stream adds up to in the same shape."""
        if not self.settings.stream:
            return await self.request_json("POST", self.endpoint(path), body)
        async with self.exchange("POST", self.endpoint(path), body) as response:
            try:
                async for event in read_events(response):
                    with self.reading(event):
                        stream.take(event)
                        if stream.failed:
                            raise self.fault(int(event.get("status") or 500), event)
                    if stream.paused:
                        break
            except ValueError:
                pass  # an event that was cut in two
        if not stream.finished:
            raise TransientFault("Dify's stream ended before the answer did")
        return stream.reply

    def _chat_fields(self, call: ModelCall) -> Json:
        fields: Json = {"query": prompt_with_correction(call), "auto_generate_name": False}
        if call.conversation_id:
            fields["conversation_id"] = call.conversation_id
            if call.chat.correction:  # the app remembers the prompt and its own answer
                fields["query"] = call.chat.correction.request.content
        if self._version:
            fields["workflow_id"] = self._version
        return fields

    async def _workflow(self, body: Json, stream: Stream) -> Reply:
        path = "/workflows/run"
        if self._version:
            path = f"/workflows/{quote(self._version, safe='')}/run"
        try:
            answer = await self._post(path, body, stream)
        except TransientFault:
            if stream.run_id is None or stream.failed:
                raise
            # A run goes on when its stream drops. Posting again would pay for it twice.
            stream.end_with(await self._wait_for_run(stream.run_id))
            answer = stream.reply
        with self.reading(answer):
            return workflow_reply(answer["data"], self.settings.output)

    async def _wait_for_run(self, run_id: str) -> Any:
        url = self.endpoint(f"/workflows/run/{quote(run_id, safe='')}")
        while True:
            with suppress(TransientFault):  # Raising it would start the workflow again.
                run = await self.request_json("GET", url)
                if not isinstance(run, dict) or run.get("status") not in ("scheduled", "running"):
                    return run
            await asyncio.sleep(_POLL_SECONDS)


PROVIDER = Dify
