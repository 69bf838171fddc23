"""Dify: workflow and chat apps, which own their prompt and model."""

import asyncio
import json
import os
from typing import Any
from urllib.parse import quote

from ...._util.errors import NoMeasurement, suggest
from ...dependencies import dependency_hashes
from ...provider import Rejected, TransientFault
from ...request import Reply, Request
from ...wire.transport import HttpProvider, count, excerpt, read_events
from ...wire.values import prompt_with_correction
from .inputs import InputForm
from .stream import Stream

_USER = "pytest-genesis-eval"
_POLL_SECONDS = 1
_IN_DIFY = "Correct the app in Dify."
_LASTING = {
    "not_workflow_app": 'Set model.app = "chat".',
    "not_chat_app": 'Set model.app = "workflow".',
    "bad_request": "The workflow id must be that of a published version.",
    "workflow_version_execution_not_allowed": "This plan cannot pin a version: use depends_on.",
    "provider_quota_exceeded": "The quota of the app's model is used up. Raise it in Dify.",
    "app_unavailable": _IN_DIFY,
    "provider_not_initialize": _IN_DIFY,
    "model_currently_not_support": _IN_DIFY,
}


class Dify(HttpProvider):
    default_url = "https://api.dify.ai/v1"
    takes_vars = True
    takes_messages = False
    priced_at = None
    _form: InputForm | None = None

    @property
    def base_url(self) -> str:
        from_environment = not self.settings.base_url and os.environ.get("DIFY_API_URL", "").strip()
        url = (from_environment or super().base_url).rstrip("/")
        return url if url.endswith("/v1") else f"{url}/v1"

    @property
    def _version(self) -> str:
        return self.settings.workflow_id or os.environ.get("DIFY_WORKFLOW_ID", "").strip()

    def api_key(self) -> str | None:
        return self.key(self.settings.api_key_env or "DIFY_API_KEY", required=True)

    def identity(self) -> dict[str, Any] | None:
        if not (self._version or self.settings.depends_on):
            return None
        return self.settings.model_dump(include={"app", "inputs", "output", "api_key_env"}) | {
            "server": super().identity(),
            "workflowId": self._version,
            "dependsOn": dependency_hashes(self.settings.depends_on, self.folders[0]),
        }

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        if status == 404:
            return "Check the URL and the workflow id."
        return _LASTING.get(str(error.get("code"))) or super().lasting_fault(status, error)

    async def open(self) -> None:
        await super().open()
        self._asking = asyncio.Lock()

    async def _input_form(self) -> InputForm:
        async with self._asking:
            if self._form is None:
                answer = await self.request_json("GET", self.endpoint("/parameters"))
                with self.reading(answer):
                    self._form = InputForm(answer["user_input_form"], self.settings.inputs)
        return self._form

    async def complete(self, request: Request) -> Reply:
        chat = self.settings.app == "chat"
        body = {
            "inputs": (await self._input_form()).fill(request, chat=chat),
            "user": _USER,
            "response_mode": "streaming" if self.settings.stream else "blocking",
        }
        return await (self._chat(request, body) if chat else self._workflow(body))

    async def _post(self, path: str, body: dict[str, Any], stream: Stream) -> Any:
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

    async def _chat(self, request: Request, body: dict[str, Any]) -> Reply:
        body |= {"query": prompt_with_correction(request), "auto_generate_name": False}
        if request.conversation_id:
            body["conversation_id"] = request.conversation_id
            if request.attempt > 1:
                body["query"] = request.messages[-1]["content"]
        if self._version:
            body["workflow_id"] = self._version
        answer = await self._post("/chat-messages", body, Stream())
        with self.reading(answer):
            if "data" in answer:
                _check_status(answer["data"])
            usage = answer.get("metadata", {}).get("usage") or {}
            dollars = float(usage.get("total_price") or 0) * (usage.get("currency") == "USD")
            return Reply(
                answer["answer"],
                input_tokens=count(usage, "prompt_tokens"),
                output_tokens=count(usage, "completion_tokens"),
                total_tokens=count(usage, "total_tokens"),
                cost=dollars or None,  # Dify says 0 for a price that it does not know
                conversation_id=answer.get("conversation_id"),
            )

    async def _workflow(self, body: dict[str, Any]) -> Reply:
        version, stream = quote(self._version, safe=""), Stream()
        try:
            answer = await self._post(f"/workflows/{version}/run".replace("//", "/"), body, stream)
        except TransientFault:
            if stream.run_id is None or stream.failed:
                raise
            answer = {"data": await self._outcome(stream.run_id)}
        with self.reading(answer):
            data = answer["data"]
            _check_status(data)
            return Reply(self._output(data["outputs"]), total_tokens=count(data, "total_tokens"))

    async def _outcome(self, run_id: str) -> Any:
        """A run goes on when its stream drops. Posting again would pay for it twice."""
        url = self.endpoint(f"/workflows/run/{quote(run_id, safe='')}")
        while True:
            data = await self.request_json("GET", url)
            if not isinstance(data, dict) or data.get("status") != "running":
                return data
            await asyncio.sleep(_POLL_SECONDS)

    def _output(self, outputs: Any) -> Any:
        outputs = (json.loads(outputs) if isinstance(outputs, str) else outputs) or {}
        name = self.settings.output or (next(iter(outputs)) if len(outputs) == 1 else "")
        if outputs.get(name) is None:
            lacks = f"no output {name!r}" if name else f"{len(outputs)} outputs"
            raise Rejected(f"The workflow gave {lacks}. Set model.output. {suggest(name, outputs)}")
        return outputs[name]


def _check_status(run: Any) -> None:
    # After `partial-succeeded` the output is a fallback, which says nothing of the prompt.
    if run["status"] != "succeeded":
        cause = excerpt(run.get("error") or "no reason given")
        message = f"The Dify run ended as {run['status']!r}: {cause}\nSee the app's log in Dify."
        raise (Rejected if run["status"] == "failed" else NoMeasurement)(message)
