"""Dify's workflow and chat apps, which keep their own prompt and model."""

import asyncio
import json
import os
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from ...._util.errors import NoMeasurement, suggest
from ...call import ModelCall
from ...dependencies import dependency_hashes
from ...faults import Rejected, TransientFault
from ...request import Reply
from ...settings import WithDependencies
from ...wire.responses import excerpt, read_events, token_count
from ...wire.service import ServiceProvider, ServiceSettings
from ...wire.values import prompt_with_correction
from .inputs import InputForm
from .stream import Stream

Json = dict[str, Any]

_USER = "pytest-genesis-eval"
_POLL_SECONDS = 1
_IN_DIFY = "Correct the app in Dify."
_REMEDY_BY_CODE = {
    "not_workflow_app": 'Set model.app = "chat".',
    "not_chat_app": 'Set model.app = "workflow".',
    "bad_request": "The workflow id must be that of a published version.",
    "workflow_version_execution_not_allowed": "This plan cannot pin a version: use depends_on.",
    "provider_quota_exceeded": "The quota of the app's model is used up. Raise it in Dify.",
    "app_unavailable": _IN_DIFY,
    "provider_not_initialize": _IN_DIFY,
    "model_currently_not_support": _IN_DIFY,
}


class DifySettings(WithDependencies, ServiceSettings):
    """The keys of the provider `dify`."""

    workflow_id: str | None = Field(default=None, description="A published version to pin.")
    app: Literal["workflow", "chat"] = Field(
        default="workflow", description="The kind of app: `workflow` or `chat`."
    )
    stream: bool = Field(default=True, description="The cloud cuts blocking calls at 100 s.")
    inputs: dict[str, str] = Field(
        default={}, description='The app\'s name for each of our values; `""` leaves one out.'
    )
    output: str | None = Field(default=None, description="Which of several outputs to test.")


def _check_status(run: Any) -> None:
    """After `partial-succeeded` the output is a fallback, which says nothing of the prompt."""
    status = run["status"]
    if status == "succeeded":
        return
    cause = excerpt(run.get("error") or "no reason given")
    message = f"The Dify run ended as {status!r}: {cause}\nSee the app's log in Dify."
    if status == "failed":
        raise Rejected(message)
    raise NoMeasurement(message)


def _dollars(usage: Json) -> float | None:
    price = float(usage.get("total_price") or 0)
    # Dify says 0 for a price that it does not know.
    if price == 0 or usage.get("currency") != "USD":
        return None
    return price


class Dify(ServiceProvider):
    """Runs a Dify app on a case's values."""

    settings_type = DifySettings
    settings: DifySettings
    default_url = "https://api.dify.ai/v1"
    default_key_variable = "DIFY_API_KEY"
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
        return _REMEDY_BY_CODE.get(str(error.get("code"))) or super().lasting_fault(status, error)

    async def open(self) -> None:
        """Also makes the lock under which the app's inputs are asked for once."""
        await super().open()
        self._asking_for_form = asyncio.Lock()

    async def _input_form(self) -> InputForm:
        async with self._asking_for_form:
            if self._form is None:
                answer = await self.request_json("GET", self.endpoint("/parameters"))
                with self.reading(answer):
                    self._form = InputForm(answer["user_input_form"], self.settings.inputs)
        return self._form

    async def complete(self, call: ModelCall) -> Reply:
        """Fills in the app's inputs, and runs it."""
        is_chat = self.settings.app == "chat"
        form = await self._input_form()
        body = {
            "inputs": form.fill(call, self.settings.params, is_chat=is_chat),
            "user": _USER,
            "response_mode": "streaming" if self.settings.stream else "blocking",
        }
        if is_chat:
            return await self._chat(call, body)
        return await self._workflow(body)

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
            except ValueError:
                pass  # an event that was cut in two
        if not stream.finished:
            raise TransientFault("Dify's stream ended before the answer did")
        return stream.reply

    async def _chat(self, call: ModelCall, body: Json) -> Reply:
        body["query"] = prompt_with_correction(call)
        body["auto_generate_name"] = False
        if call.conversation_id:
            body["conversation_id"] = call.conversation_id
            if call.chat.correction:  # the app remembers the prompt and its own answer
                body["query"] = call.chat.correction.request.content
        if self._version:
            body["workflow_id"] = self._version
        answer = await self._post("/chat-messages", body, Stream())
        with self.reading(answer):
            if "data" in answer:
                _check_status(answer["data"])
            usage = answer.get("metadata", {}).get("usage") or {}
            return Reply(
                answer["answer"],
                input_tokens=token_count(usage, "prompt_tokens"),
                output_tokens=token_count(usage, "completion_tokens"),
                total_tokens=token_count(usage, "total_tokens"),
                cost=_dollars(usage),
                conversation_id=answer.get("conversation_id"),
            )

    async def _workflow(self, body: Json) -> Reply:
        path = "/workflows/run"
        if self._version:
            path = f"/workflows/{quote(self._version, safe='')}/run"
        stream = Stream()
        try:
            answer = await self._post(path, body, stream)
        except TransientFault:
            if stream.run_id is None or stream.failed:
                raise
            # A run goes on when its stream drops. Posting again would pay for it twice.
            answer = {"data": await self._wait_for_run(stream.run_id)}
        with self.reading(answer):
            run = answer["data"]
            _check_status(run)
            output = self._output(run["outputs"])
            return Reply(output, total_tokens=token_count(run, "total_tokens"))

    async def _wait_for_run(self, run_id: str) -> Any:
        url = self.endpoint(f"/workflows/run/{quote(run_id, safe='')}")
        while True:
            run = await self.request_json("GET", url)
            if not isinstance(run, dict) or run.get("status") != "running":
                return run
            await asyncio.sleep(_POLL_SECONDS)

    def _output(self, outputs: Any) -> Any:
        """The output that the settings name, or else the workflow's only one."""
        if isinstance(outputs, str):
            outputs = json.loads(outputs)
        outputs = outputs or {}
        name = self.settings.output or ""
        if not name and len(outputs) == 1:
            name = next(iter(outputs))
        if outputs.get(name) is None:
            given = f"no output {name!r}" if name else f"{len(outputs)} outputs"
            raise Rejected(f"The workflow gave {given}. Set model.output. {suggest(name, outputs)}")
        return outputs[name]


PROVIDER = Dify
