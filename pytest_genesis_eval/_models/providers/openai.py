"""Chat completions and embeddings, from OpenAI and every compatible server."""

from typing import Any
from urllib.parse import urlsplit

from ..._util.errors import NoMeasurement
from ..._util.jsondata import dump, is_number
from ..attachments import Attachment
from ..call import ModelCall
from ..request import Finish, Reply, ServiceReply
from ..wire.chat import ChatProvider, OutgoingCall, OutgoingMessage, outgoing_messages
from ..wire.responses import error_of, token_count
from ..wire.structured import fits_openai_strict

Json = dict[str, Any]

_NO_QUOTA = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")
_BAD_GATEWAY = 502
# DeepSeek, OpenRouter and Gemini want these keys of a reply back, once tools are involved.
_REASONING_KEYS = ("reasoning_content", "reasoning_details", "extra_content")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Filtered(NoMeasurement):
    """Azure's way to refuse a prompt. It is an answer, though it comes as an error."""


def _file_part(file: Attachment) -> Json:
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}


def _message(outgoing: OutgoingMessage) -> Json:
    text = outgoing.message.content
    message: Json = {"role": outgoing.message.role, "content": text}
    if outgoing.files:
        parts = [_file_part(file) for file in outgoing.files]
        message["content"] = [*parts, {"type": "text", "text": text}]
    if outgoing.answered_call_id:
        message["tool_call_id"] = outgoing.answered_call_id
    if outgoing.calls:
        message["content"] = text or None
        message["tool_calls"] = [_tool_call(call) for call in outgoing.calls]
    if isinstance(outgoing.reasoning, dict):
        message.update(outgoing.reasoning)
    return message


def _tool_call(call: OutgoingCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments_text}
    tool_call = {"id": call.id, "type": "function", "function": function}
    if call.extra is not None:
        tool_call["extra_content"] = call.extra
    return tool_call


def _add_stand_ins(messages: list[Json], service: str) -> None:
    """Gives messages that a person wrote what these services demand in place of reasoning."""
    for message in messages:
        if message["role"] != "assistant":
            continue
        if "deepseek" in service:
            message.setdefault("reasoning_content", " ")
        # Of several calls in one message, only the first has a signature.
        if "gemini" in service and "tool_calls" in message:
            message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)


def _text_of(message: Json) -> Any:
    content = message.get("refusal") or message.get("content") or ""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content


def _finish_of(choice: Json) -> Finish:
    reason = choice.get("finish_reason")
    if choice["message"].get("refusal") or reason == "content_filter":
        return "refusal"
    if reason == "length":
        return "length"
    return "stop"


class OpenAI(ChatProvider):
    """Asks a model through the chat completions API."""

    default_url = "https://api.openai.com/v1"
    default_key_variable = "OPENAI_API_KEY"

    def own_headers(self) -> dict[str, str]:
        """The key, which Azure takes in a header of its own unless it is an Entra token."""
        url = urlsplit(self.base_url)
        is_azure = (url.hostname or "").endswith(".azure.com") or "api-version=" in url.query
        key = self.api_key()
        if is_azure and key and not key.startswith("eyJ"):
            return {"api-key": key}
        return super().own_headers()

    def lasting_fault(self, status: int, error: Json) -> str | None:
        """Also knows the API's own error codes."""
        code = str(error.get("code"))
        if code == "content_filter":
            raise _Filtered(str(error.get("message")))
        if code in _NO_QUOTA or error.get("type") in _NO_QUOTA or "spend_limit_exceeded" in code:
            return "The account's quota is used up. Raise it, then run again."
        if code in ("unsupported_parameter", "unsupported_value"):
            return f"Change or remove {error.get('param')!r} in model.params."
        if code == "model_not_found":
            return "Check model.name."
        if status == 404:
            return "Check model.name, and model.base_url, which usually ends in /v1."
        return super().lasting_fault(status, error)

    def _body(self, call: ModelCall) -> Json:
        body = {**self.settings.params, "model": self.settings.name}
        body["messages"] = [_message(outgoing) for outgoing in outgoing_messages(call)]
        if call.involves_tools:
            _add_stand_ins(body["messages"], f"{self.settings.name} {self.base_url}".lower())
        if call.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in call.tools]
        if call.schema is not None:
            is_strict = fits_openai_strict(call.schema)
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": call.schema, "strict": is_strict},
            }
        return body

    async def complete(self, call: ModelCall) -> Reply:
        """Posts the chat, and reads the first choice."""
        body = self._body(call)
        try:
            answer = await self.request_json("POST", self.endpoint("/chat/completions"), body)
        except _Filtered as refusal:
            return Reply(str(refusal), finish="refusal")
        with self.reading(answer):
            return self._reply(answer, call)

    def _check_for_error(self, part: Json) -> None:
        """OpenRouter reports errors under the status 200, in the answer or in its choice."""
        if part.get("error") or part.get("finish_reason") == "error":
            code = error_of(part).get("code")
            raise self.fault(code if isinstance(code, int) else _BAD_GATEWAY, part)

    def _reply(self, answer: Any, call: ModelCall) -> Reply:
        self._check_for_error(answer)
        choice = answer["choices"][0]
        self._check_for_error(choice)
        message = choice["message"]
        usage = answer.get("usage") or {}
        cost = usage.get("cost")
        tool_calls = message.get("tool_calls") or []
        reasoning = {key: message[key] for key in _REASONING_KEYS if message.get(key) is not None}
        return ServiceReply(
            _text_of(message),
            reasoning=reasoning if reasoning and (tool_calls or call.involves_tools) else None,
            input_tokens=token_count(usage, "prompt_tokens"),
            output_tokens=token_count(usage, "completion_tokens"),
            total_tokens=token_count(usage, "total_tokens"),
            tool_calls=[{**one, "function": dict(one["function"])} for one in tool_calls],
            cost=cost if is_number(cost) else None,
            finish=_finish_of(choice),
        )


def _vectors(answer: Any, expected_count: int) -> list[list[float]]:
    """The answer's vectors in the order of the texts. Raises ValueError if any is unusable."""
    vectors = []
    for row in sorted(answer["data"], key=lambda row: row.get("index", 0)):
        # Five digits halve a recording, and move no cosine that a threshold could see.
        vector = [float(f"{number:.5g}") for number in row["embedding"]]
        if not any(vector):
            raise ValueError("a vector has no direction")
        vectors.append(vector)
    lengths = {len(vector) for vector in vectors}
    if len(vectors) != expected_count or len(lengths) > 1:
        raise ValueError("the vectors do not fit the texts")
    return vectors


class Embeddings(OpenAI):
    """Asks for embeddings in place of a chat's next message."""

    async def complete(self, call: ModelCall) -> Reply:
        """Answers with the vector of each message, as JSON."""
        texts = [message.content for message in call.chat.messages]
        body = {**self.settings.params, "model": self.settings.name, "input": texts}
        answer = await self.request_json("POST", self.endpoint("/embeddings"), body)
        with self.reading(answer):
            vectors = _vectors(answer, len(texts))
            input_tokens = token_count(answer.get("usage"), "prompt_tokens")
            output_tokens = None if input_tokens is None else 0
            return Reply(dump(vectors), input_tokens=input_tokens, output_tokens=output_tokens)


PROVIDER = OpenAI
EMBEDDINGS = Embeddings
