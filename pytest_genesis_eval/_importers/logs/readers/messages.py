"""Reads a request and its response, in the shape of any API or framework."""

import json
import re
from itertools import takewhile
from typing import Any

from pydantic_core import from_json

from ...draft import DraftMessage
from ..logged_call import LoggedCall
from .files import parsed

Json = dict[str, Any]

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "chatbot"], "assistant"),
    **dict.fromkeys(["tool", "function", "ipython"], "tool"),
}
_TEXTS = {"text", "input_text", "output_text", "refusal"}
_CALLS = {"tool_call", "tool_use", "function_call", "tool-call", "functionCall", "toolUse"}
_RESULTS = {"tool_call_response", "tool_result", "function_call_output", "tool-result"}
_RESULTS |= {"function_response", "functionResponse", "toolResult"}
_THOUGHTS = {"reasoning", "thinking", "redacted_thinking", "reasoningContent", "cachePoint"}
PART_TYPES = _TEXTS | _CALLS | _RESULTS | _THOUGHTS | {"image", "image_url", "file", "document"}
_CALL_IDS = ("tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_WORDED_PARAMS = {"stop", "reasoning_effort", "response_format", "tool_choice"}
_PARAMS = {"temperature", "top_p", "top_k", "seed", "max_tokens", "max_completion_tokens"}
_PARAMS |= {"frequency_penalty", "presence_penalty", "parallel_tool_calls", *_WORDED_PARAMS}
_PARAM_NAMES = {name: name for name in _PARAMS} | {
    **dict.fromkeys(["max_output_tokens", "maxOutputTokens", "maxTokens"], "max_tokens"),
    **dict.fromkeys(["stop_sequences", "stopSequences"], "stop"),
    "topP": "top_p",
}
_CHAT_NAMES = {*_ROLES, *_TEXTS, *_CALLS, *_THOUGHTS}
_CHOICE_KEYS = {"message", "content", "finish_reason", "finishReason", "logprobs", "index"}
_KEPT_BY_THE_SERVICE = ("previous_response_id", "conversation", "cachedContent", "cached_content")
_OF_A_MESSAGE = {"role", "type", "tool_calls", "parts", "lc"}
_HOLDERS = ("output", "message", "messages", "content")
_CONTENTS = ("parts", "content_parts", "content", "contents", "blocks", "text", "refusal")
_SAYING = {*_CONTENTS, *_CALLS, "tool_calls", "toolCalls", "data", "kwargs", "thinking", "summary"}
_USUAL = _SAYING | _OF_A_MESSAGE | _CHOICE_KEYS | {"id", "name", "model", "status", "phase"}
_USUAL_WORD = re.compile("reason|kwargs|metadata|_fields|_calls|usage|annotations|citations|stop_")
_ROLE_LINE = re.compile(r"(?:\A|\n)(system|developer|user|assistant|tool|function): ")
# A logger puts these in the place of a text, or of a part of it.
_NOT_AS_SENT = re.compile(
    r"\A(redacted-by-litellm|__REDACTED__|<(truncated due to|fully masked due to) [\w ]+>)\Z"
    r"|\(litellm_truncated |@@@langfuseMedia:"
)
_UNREADABLE_REQUEST = re.compile(r"""\[\s*\{\s*["']|\{\s*["']messages["']""")


def first(holder: Json, *keys: str) -> Any:
    """Gives the value of the first of these keys that has one."""
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def object_in(value: Any) -> Json:
    """Gives the object that a value is, or holds as JSON text, or else an empty one."""
    value = parsed(value)
    return value if isinstance(value, dict) else {}


def call_of(request: Any, response: Any, settings: Json, *, failed: object = False) -> LoggedCall:
    """Reads one call. `settings` has what the log keeps beside the request, such as the model."""
    body = request if isinstance(request, dict) else {"messages": request}
    sent = first(body, "messages", "contents", "input", "prompt", "prompts")
    if sent is None and "role" in body:
        sent = body
    if isinstance(request, str) and _UNREADABLE_REQUEST.match(request):
        sent = None  # Its JSON is cut short, or it is as Python prints it.
    is_flat = isinstance(sent, str) and _ROLE_LINE.match(sent)
    sent, doubt = _split_at_roles(sent) if is_flat else (sent, "")
    reply = reply if _is_chat(reply := object_in(response)) else {}
    # A response of the Responses API repeats the instructions and tools, which logs often omit.
    echo = {key: reply.get(key) for key in ("model", "instructions", "tools")}
    config = first(body, "config", "generationConfig", "generation_config", "inferenceConfig")
    sources = (echo, settings, object_in(config), object_in(body.get("toolConfig")), body)
    given = {key: one[key] for one in sources for key in one if one[key] not in (None, "", [])}

    chat = Chat()
    chat.add(sent, "user")
    if chat.messages:
        # What a log keeps beside the request may only repeat its system message.
        holder = body if chat.messages[0]["role"] == "system" else given
        text = chat.text_in(first(holder, *_SYSTEM) or None)
        if text and chat.messages[0] != {"role": "system", "content": text}:
            chat.messages.insert(0, {"role": "system", "content": text})
    if any(_NOT_AS_SENT.search(message["content"]) for message in chat.messages):
        chat.messages = []
    model = first(given, "model", "model_name", "modelId")
    stored = first(given, *_KEPT_BY_THE_SERVICE) or isinstance(body.get("prompt"), dict)
    answer, doubt_of_answer = _answer(response, chat.messages) if response else (None, "")
    return LoggedCall(
        chat.messages,
        answer=answer,
        doubt=doubt or (doubt_of_answer if chat.messages else ""),
        model=model if isinstance(model, str) else None,
        tools=tools_in(first(given, "tools", "functions") or chat.definitions),
        params=params_in(given),
        has_failed=bool(failed or reply.get("error")),
        has_other_parts=bool(chat.has_other_parts or stored),
    )


def _split_at_roles(text: str) -> tuple[list[list[str]], str]:
    """OpenLIT joins messages as `role: text`, and a message may itself have such a line."""
    _, *cut = _ROLE_LINE.split(text)
    roles, texts = [_ROLES[role] for role in cut[::2]], cut[1::2]
    had_parts = any(one.partition(": ")[0] in PART_TYPES for one in texts)
    if had_parts or not re.fullmatch("(system)?(userassistant)*user", "".join(roles)):
        return [], "calls logged as one text, whose messages cannot be told apart"
    doubt = "chats split at lines such as `user:`" if "assistant" in roles else ""
    return [[role, one] for role, one in zip(roles, texts, strict=True)], doubt


def params_in(given: Json) -> Json:
    """Gives the settings that shape an answer. Some logs keep every value as text."""
    params = {}
    # The Responses API has these two in a form of its own.
    if effort := object_in(given.get("reasoning")).get("effort"):
        params["reasoning_effort"] = effort
    form = dict(object_in(object_in(given.get("text")).get("format")))
    if (kind := form.pop("type", "text")) != "text":
        params["response_format"] = {"type": kind, **({kind: form} if form else {})}
    for key in filter(_PARAM_NAMES.__contains__, given):
        name, value = _PARAM_NAMES[key], parsed(given[key])
        if name not in _WORDED_PARAMS:
            try:
                value = from_json(as_text(value), allow_inf_nan=False)
            except ValueError:
                continue
        is_a_class = name == "response_format" and not isinstance(value, dict)
        if value not in (None, [], {}, "None", "NOT_GIVEN") and not is_a_class:
            params[name] = value
    return params


def tools_in(offered: Any) -> list[Json]:
    """Gives the functions among the tools. A service's own tools have no definition."""
    tools = []
    offered = parsed(offered)
    for entry in offered if isinstance(offered, list) else [offered]:
        tool = object_in(entry)
        if inner := first(
            tool, "function", "toolSpec", "function_declarations", "functionDeclarations"
        ):
            tools += tools_in(inner)
        elif tool.get("name") and (
            tool.get("type", "function") == "function" or first(tool, *_SCHEMAS)
        ):
            schema = object_in(first(tool, *_SCHEMAS))
            schema = schema.get("json", schema) or {"type": "object", "properties": {}}
            description = tool.get("description") or ""
            tools.append({"name": tool["name"], "description": description, "parameters": schema})
    return tools


def _is_chat(value: Any) -> bool:
    """Tells a message, or what holds one, from an answer that is JSON itself."""
    if isinstance(value, list):
        return bool(value) and _is_chat(value[0])
    if not isinstance(value, dict):
        return False
    if (name := str(value.get("role") or value.get("type")).lower()) in _CHAT_NAMES:
        says_something = name in _CALLS or not _SAYING.isdisjoint(value)
        return says_something or (value.get("role") == "assistant" and not _own_keys(value))
    if value.get("object") == "response" or value.keys() & {"lc", "tool_calls"}:
        return True
    choices = first(value, "choices", "candidates", "generations")
    if isinstance(choices, list):
        return all(isinstance(one, list) or object_in(one).keys() & _CHOICE_KEYS for one in choices)
    return _is_chat(first(value, "parts", *_HOLDERS))


def _own_keys(value: Any) -> set[str]:
    """Gives the keys that no API has in a message or a text, so an answer's own JSON may have."""
    if isinstance(value, dict) and str(first(value, "role", "type")) in {*_ROLES, *_TEXTS}:
        keys = {key for key in value if value[key] and not _USUAL_WORD.search(key)}
        return keys - _USUAL | _own_keys(value.get("content"))
    return {key for one in value for key in _own_keys(one)} if isinstance(value, list) else set()


def _answer(written: Any, sent: list[DraftMessage]) -> tuple[DraftMessage | None, str]:
    """Gives the answer, and says what is lost if it is JSON that only looks like a message."""
    if not _is_chat(response := parsed(written)):
        return {"role": "assistant", "content": as_text(written)}, ""
    while isinstance(response, dict) and not response.keys() & _OF_A_MESSAGE:
        if choices := first(response, "choices", "candidates", "generations"):
            choice = choices[0][0] if isinstance(choices[0], list) else choices[0]
            response = first(choice, "message", "content", "text")
        else:
            response = first(response, *_HOLDERS)
    chat = Chat()
    chat.add(response, "assistant")
    # Some logs repeat the request before the answer, and some list other choices after it.
    answers = list(takewhile(lambda one: one["role"] == "assistant", reversed(chat.messages)))
    if any(one not in sent for one in chat.messages if one["role"] == "user" or not answers):
        return {"role": "assistant", "content": as_text(written)}, ""
    if not any(one["content"] or "toolCalls" in one for one in answers):
        return next(iter(answers), None), "answers in which no text was found"
    lost = sorted(key for key in _own_keys(response) if f'"{key}":' not in answers[-1]["content"])
    return answers[-1], f"answers taken for a message, without {', '.join(lost)}" if lost else ""


def as_text(value: Any) -> str:
    """Gives text as it is, and a value that the log had parsed as JSON again."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _part(part: Any) -> tuple[str, Json]:
    """Gives a part's kind and fields. Gemini and Bedrock tell the kind by a key."""
    if not isinstance(part, dict):
        return "text", {"text": part}
    if kind := part.get("type"):
        return str(kind), part
    if part.get("thought"):
        return "thinking", part
    kind = next((key for key in part if key in PART_TYPES and part[key] is not None), "")
    return kind, part[kind] if kind in _CALLS or kind in _RESULTS else part


class Chat:
    """Collects messages as a case file holds them: results follow in the order of their calls."""

    def __init__(self) -> None:
        self.messages: list[DraftMessage] = []
        self.definitions: list[Json] = []
        self.has_other_parts = False
        self._call_ids: list[Any] = []
        self._result_places: list[int] = []

    def add(self, item: Any, role: str) -> None:
        """Adds a message, a text or a list of them. `role` is for what names none."""
        if isinstance(item, list):
            if len(item) == 2 and isinstance(item[0], str) and item[0] in _ROLES:
                self._add_message({"content": item[1]}, _ROLES[item[0]])
            else:
                for one in item:
                    self.add(one, role)
        elif isinstance(item, dict):
            self._add_object(item, role)
        elif item is not None:
            self._add_message({"content": item}, role)

    def _add_object(self, item: Json, role: str) -> None:
        name = item.get("role") or item.get("type")
        if "lc" in item and "kwargs" in item:
            item = item["kwargs"] | {"role": item["kwargs"].get("role") or item["id"][-1]}
            name = item["role"]
        elif "role" not in item and isinstance(item.get("data"), dict):
            item = item["data"]
        name = str(name).lower().rpartition(".")[2].removesuffix("chunk").removesuffix("message")
        if item.get("role") and name not in _ROLES:
            raise ValueError(f"{name} is no known role")
        if name in _ROLES or "role" in item or not item.keys().isdisjoint(("parts", "tool_calls")):
            self._add_message(item, _ROLES.get(name, role))
        elif name in PART_TYPES or "call_id" in item or name.endswith(("_call", "_reference")):
            # The Responses API lists an answer's text and each of its calls as separate items.
            self._add_message({"content": [item]}, "assistant" if name in _CALLS else role)
        elif item:
            self._add_message(item if "content" in item else {"content": as_text(item)}, role)

    def _add_message(self, message: Json, role: str) -> None:
        content = first(message, *_CONTENTS)
        parts = content if isinstance(content, list) else [] if content is None else [content]
        if any(_own_keys(part) and _SAYING.isdisjoint(part) for part in parts):
            parts = [as_text(content)]  # It is JSON, whose `type` only sounds like a part's.
        if role == "tool" and not any(_part(part)[0] in _RESULTS for part in parts):
            call_id = first(message, *_CALL_IDS)
            is_awaited = call_id or len(self._call_ids) > len(self._result_places)
            if not is_awaited and tools_in(content):
                self.definitions.append(content)  # Langfuse's handler for LangChain does so.
            else:
                self._add_result(call_id, content)
            return

        extra = message.get("additional_kwargs") or {}
        calls = message.get("tool_calls") or message.get("toolCalls") or extra.get("tool_calls")
        lone_call = message.get("function_call") or extra.get("function_call")
        calls = parsed(calls) or ([parsed(lone_call)] if lone_call else [])
        texts, calls_in_parts = [], []
        for kind, part in map(_part, parts):
            if kind in _TEXTS:
                texts.append(as_text(first(part, "text", "content", "refusal") or ""))
            elif kind in _CALLS:
                calls_in_parts.append(part)
            elif kind in _RESULTS:
                result = first(part, "response", "result", "output", "content")
                self._add_result(first(part, *_CALL_IDS), result)
            elif isinstance(content, dict) and kind not in PART_TYPES:
                texts.append(as_text(content))
            elif kind not in _THOUGHTS:
                self.has_other_parts = True
        calls = calls or calls_in_parts
        if texts or calls or not parts:
            text = ("" if role == "assistant" else "\n").join(texts)
            is_item = len(message) == 1 or message.get("type") == "message"
            # OpenInference may list each call as a message. Another choice has its own end.
            is_item |= bool(calls and self._call_ids and "finish_reason" not in message)
            self._append({"role": role, "content": text}, calls, is_item=is_item)

    def _append(self, message: DraftMessage, calls: list[Json], *, is_item: bool) -> None:
        last = self.messages[-1] if self.messages else None
        if last and is_item and last["role"] == message["role"] == "assistant":
            last["content"] += message["content"]
        else:
            self.messages.append(last := message)
            self._call_ids, self._result_places = [], []
        for call in calls:
            function = call.get("function") or call
            arguments = parsed(first(function, "arguments", "args", "input") or {})
            name = function.get("name") or function["toolName"]  # A nameless call is misshapen.
            last.setdefault("toolCalls", []).append({"name": name, "arguments": arguments})
            self._call_ids.append(first(call, *_CALL_IDS))

    def _add_result(self, call_id: Any, result: Any) -> None:
        is_known = call_id is not None and self._call_ids.count(call_id) == 1
        place = self._call_ids.index(call_id) if is_known else len(self._result_places)
        later = sum(other > place for other in self._result_places)
        self._result_places.append(place)
        message: DraftMessage = {"role": "tool", "content": self.text_in(result)}
        self.messages.insert(len(self.messages) - later, message)

    def text_in(self, value: Any) -> str:
        """Gives the text of a result or of instructions: their text parts, or else their JSON."""
        if isinstance(value, dict) and "parts" in value:
            value = value["parts"]
        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            parts = [_part(one) for one in value]
            texts = [first(part, "text", "content") for kind, part in parts if kind in _TEXTS]
            is_data = any(
                "type" not in one and len(one) > 1 and None not in one.values() for one in value
            )
            if texts and not is_data and all(kind in PART_TYPES for kind, _ in parts):
                self.has_other_parts |= any(kind not in _TEXTS | _THOUGHTS for kind, _ in parts)
                return "\n".join(map(as_text, texts))
        return "" if value is None else as_text(value)
