"""Reads OpenAI's chat completions, Responses API and embeddings, which many services speak."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._util.jsondata import as_text, is_number, parse_or
from ..call import Finish, Reply, ServiceReply
from ..recording import EMBEDDINGS_REPLY
from .responses import Api, Endings, Json, error_of, parts_of, token_count, unfinished

# After one of these items of a response, the model waits for its caller.
ITEMS_THAT_WAIT = (
    "function_call",
    "custom_tool_call",
    "mcp_approval_request",
    "computer_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
)
_FINISH_BY_INCOMPLETE_REASON: dict[str, Finish] = {
    "max_output_tokens": "length",
    "content_filter": "refusal",
}
VECTOR_KEYS = {"embedding", "embeddings"}
_POLICY_CODES = (
    "content_filter",
    "content_policy_violation",
    "image_content_policy_violation",
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
)
_KEYS_OF_A_HOSTED_RESULT = ("results", "output", "outputs")
_XAI_TICKS_IN_A_DOLLAR = 10**10


def metadata_of(error: Json) -> Json:
    """OpenRouter's details of an error."""
    metadata = error.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def is_refusal(error: Json) -> bool:
    """Says whether an error is the service's refusal of this input, and so no outage."""
    if error.get("code") in _POLICY_CODES:
        return True
    if error.get("code") == "invalid_prompt":
        # OpenRouter gives this code to a malformed request, which says nothing about the model.
        return str(error.get("message")).lower().startswith("invalid prompt")
    metadata = metadata_of(error)
    if metadata.get("error_type") in ("content_policy_violation", "refusal"):
        return True
    return "flagged_input" in metadata or "patterns" in metadata  # moderation, or a guardrail


def read_completion(completion: Json, endings: Endings) -> ServiceReply:
    """Reads a chat completion's first choice. Raises unless that is known to be a whole answer."""
    choice = completion["choices"][0]
    message = choice["message"]
    calls = [
        {**call, "function": dict(call.get("custom") or call["function"])}
        for call in message.get("tool_calls") or []
    ]
    legacy = message.get("function_call") or {}
    if legacy.get("name") and all(call["function"] != legacy for call in calls):
        calls.append({"function": legacy})
    text = _text_of(message.get("refusal") or message.get("content"))
    reply = replace(chat_usage(completion), output=text, tool_calls=calls)
    native_reason = choice.get("native_finish_reason")  # OpenRouter calls this one "stop".
    if native_reason == "MALFORMED_FUNCTION_CALL":
        raise unfinished(native_reason, reply)
    if message.get("refusal"):
        return replace(reply, finish="refusal")
    return endings.finish(choice.get("finish_reason"), reply, has_call=bool(calls))


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type", "text") == "text")
    return as_text(content or "")


def _is_chat_request(path: str, body: Json) -> bool:
    return path.endswith("/chat/completions") and "messages" in body


def _read_chat_parts(parts: list[Json], endings: Endings) -> Reply:
    choices = [choice for part in parts for choice in part["choices"]]
    if any(one.get("error") or one.get("finish_reason") == "error" for one in [*parts, *choices]):
        raise ValueError("it holds an error")
    if len(parts) == 1 and "message" in choices[0]:
        return read_completion(parts[0], endings)
    usage = next((part["usage"] for part in reversed(parts) if part.get("usage")), None)
    whole = _choice_of([choice for choice in choices if choice.get("index", 0) == 0])
    return read_completion({"choices": [whole], "usage": usage}, endings)


def _choice_of(pieces: list[Json]) -> Json:
    """Adds up the streamed pieces of one choice."""
    message: Json = {"content": "", "refusal": ""}
    calls: list[Json] = []
    legacy: Json = {"function": {}}
    ending = None
    for piece in pieces:
        delta = piece.get("message") or piece.get("delta") or {}
        message["content"] += _text_of(delta.get("content"))
        message["refusal"] += delta.get("refusal") or ""
        _add_to_call(legacy, {"function": delta.get("function_call")})
        for call in delta.get("tool_calls") or []:
            _add_to_call(_call_continued_by(call, calls), call)
        if piece.get("finish_reason") or "message" in piece:
            ending = piece
    if ending is None:
        raise ValueError("it ends before the answer does")
    message |= {"tool_calls": calls, "function_call": legacy["function"]}
    return ending | {"message": message}


def _call_continued_by(piece: Json, calls: list[Json]) -> Json:
    """Returns the call that a piece belongs to, which is added to the calls if it is new.

    Some servers give every call the same index, or none. Others give every piece a new id.
    """
    index, id = piece.get("index"), piece.get("id")
    at_index = [call for call in calls if index in (None, call["index"])]
    known = [call for call in at_index if id and call["id"] == id] or at_index
    more = piece.get("function") or piece.get("custom") or {}
    if known and not (more.get("name") and _starts_anew(id, more, known[-1])):
        return known[-1]
    calls.append({"index": index, "function": {}})
    return calls[-1]


def _starts_anew(id: str | None, function: Json, call: Json) -> bool:
    """Says whether a piece that names a tool is another call, and not a repeat of the name."""
    so_far = call["function"]
    if not so_far["name"]:
        return False
    if function["name"] != so_far["name"] or (id and call["id"] and id != call["id"]):
        return True
    return bool(function.get("arguments")) and isinstance(parse_or(so_far["arguments"], None), dict)


def _add_to_call(call: Json, piece: Json) -> None:
    function = call["function"]
    more = piece.get("function") or piece.get("custom") or {}
    call["id"] = piece.get("id") or call.get("id")
    function["name"] = more.get("name") or function.get("name")
    more_arguments = more.get("arguments") or more.get("input") or ""
    function["arguments"] = function.get("arguments", "") + more_arguments


def _tool_messages(body: Json) -> Iterator[tuple[str, Any]]:
    for message in body["messages"]:
        if message.get("role") == "tool":
            yield message.get("tool_call_id"), _text_of(message.get("content"))
        elif message.get("role") == "function":
            yield message.get("name"), _text_of(message.get("content"))


def waiting_items(output: list[Json]) -> list[Json]:
    """Returns the items after which the model waits. A shell that the service runs has answered."""
    answered = {item.get("call_id") for item in output if item["type"] == "shell_call_output"}
    return [
        item
        for item in output
        if (item["type"] in ITEMS_THAT_WAIT and item.get("call_id", "") not in answered)
        or (item["type"] == "tool_search_call" and item.get("execution") == "client")
    ]


def read_response(response: Json, endings: Endings, *, with_built_in_tools: bool) -> ServiceReply:
    """Reads a response of the Responses API. Raises unless it is known to be a whole answer."""
    finish = _response_finish(response, endings)
    output = response["output"]
    # Commentary says what the model is about to do, which must not pass for having done it.
    goes_on = bool(waiting_items(output))
    text = ""
    calls = []
    for item in output:
        if item["type"] == "message" and (goes_on or item.get("phase") != "commentary"):
            text += "".join(one.get("text") or one.get("refusal") or "" for one in item["content"])
        elif item["type"] == "function_call":
            name, arguments = item["name"], item["arguments"]
            calls.append({"id": item.get("call_id"), "name": name, "arguments": arguments})
        elif item["type"].endswith("_call") and with_built_in_tools:
            # A built-in tool has no name of its own: `web_search_call` calls `web_search`.
            name = item.get("name") or item["type"].removesuffix("_call")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            if item.get("action") is arguments and isinstance(arguments, dict):
                arguments = {key: one for key, one in arguments.items() if key != "sources"}
            call = {"id": item.get("call_id"), "name": name, "arguments": arguments}
            calls.append(call | {"is_error": True} if _has_failed(item) else call)
    found = [
        item[key]
        for item in output
        if not _has_failed(item)
        for key in _KEYS_OF_A_HOSTED_RESULT
        if item["type"].endswith(("_call", "shell_call_output")) and item.get(key) is not None
    ]
    used = response_usage(response)
    return replace(used, output=text, tool_calls=calls, finish=finish, context=found or None)


def _has_failed(item: Json) -> bool:
    return item.get("status") == "failed" or bool(item.get("error"))


def _response_finish(response: Json, endings: Endings) -> Finish:
    status = response.get("status") or "completed"
    if is_refusal(response.get("error") or {}):
        return "refusal"
    if status == "incomplete":
        details = response.get("incomplete_details") or {}
        reason = details.get("reason") or "max_output_tokens"
        if reason not in _FINISH_BY_INCOMPLETE_REASON:
            raise unfinished(reason, response_usage(response))
        return _FINISH_BY_INCOMPLETE_REASON[reason]
    if status != "completed":
        raise unfinished(status, response_usage(response))

    for item in response["output"]:
        if item["type"] == "message" and any(part["type"] == "refusal" for part in item["content"]):
            return "refusal"
        if item["type"] in ("message", "function_call") and item.get("status") == "incomplete":
            return "length"
    is_cut_off = not response.get("status") and endings.is_at_the_limit(response_usage(response))
    return "length" if is_cut_off else "stop"


def is_a_refusal_as_an_error(body: bytes) -> bool:
    """Says whether a response is such an error, or is a stream that ends in one."""
    try:
        return is_refusal(error_of(parts_of(body)[-1]))
    except (LookupError, ValueError):
        return False


def _is_responses_request(path: str, body: Json) -> bool:
    """A request in the background is none, since it has its answer elsewhere."""
    asks = not {"input", "prompt", "model", "conversation"}.isdisjoint(body)
    return path.endswith("/responses") and asks and not body.get("background")


def _read_response_parts(parts: list[Json], endings: Endings) -> Reply:
    """A stream repeats the response in full in its last event."""
    return read_response(parts[-1].get("response", parts[-1]), endings, with_built_in_tools=True)


def _call_outputs(body: Json) -> Iterator[tuple[str, Any]]:
    items = body.get("input")
    for item in items if isinstance(items, list) else []:
        if item.get("type", "").endswith("_call_output"):
            yield item.get("call_id"), item.get("output")


def _is_embeddings_request(path: str, body: Json) -> bool:
    """Others' count too, since no more is read of a response than that it has a vector."""
    if path.endswith("/api/embed"):
        return "model" in body and "input" in body
    if path.endswith("/embeddings"):
        return "input" in body
    return path.endswith((":embedContent", ":batchEmbedContents"))


def _read_embeddings_parts(parts: list[Json], endings: Endings) -> Reply:
    [response] = parts
    if "data" not in response and VECTOR_KEYS.isdisjoint(response):
        raise ValueError("it holds no vector")
    return replace(embeddings_usage(response), output=EMBEDDINGS_REPLY)


def chat_usage(completion: Json) -> ServiceReply:
    """Returns an empty reply that has what a chat completion used."""
    return _usage(completion.get("usage"), "prompt_tokens", "completion_tokens")


def response_usage(response: Json) -> ServiceReply:
    """Returns an empty reply that has what a response of the Responses API used."""
    return _usage(response.get("usage"), "input_tokens", "output_tokens")


def embeddings_usage(response: Json) -> ServiceReply:
    """Returns an empty reply that has what a request for embeddings used, which is only input."""
    used = chat_usage(response)
    for key in ("prompt_eval_count", "inputTextTokenCount"):  # Ollama's and Titan's
        used = replace(used, input_tokens=token_count(response, key) or used.input_tokens)
    return used if used.input_tokens is None else replace(used, output_tokens=0)


def _usage(usage: Any, input_key: str, output_key: str) -> ServiceReply:
    input_tokens = token_count(usage, input_key)
    output_tokens = token_count(usage, output_key)
    total_tokens = token_count(usage, "total_tokens")
    if input_tokens is not None and output_tokens is not None and total_tokens is not None:
        # xAI and Gemini bill reasoning as output, but count it only in the total.
        output_tokens = max(output_tokens, total_tokens - input_tokens)
    return ServiceReply(
        "",
        input_tokens=input_tokens,
        cached_input_tokens=_cached_tokens(usage, input_key),
        output_tokens=output_tokens,
        total_tokens=total_tokens,
        cost=_cost(usage),
    )


def _cached_tokens(usage: Any, input_key: str) -> int | None:
    details = usage.get(f"{input_key}_details") if isinstance(usage, dict) else None
    cached = token_count(details, "cached_tokens")
    return token_count(usage, "prompt_cache_hit_tokens") if cached is None else cached  # DeepSeek


def _amount(holder: Any, key: str) -> float | None:
    """The amount of money under this key, or None if what stands there cannot be one."""
    value: Any = holder.get(key) if isinstance(holder, dict) else None
    if is_number(value) and 0 <= value <= sys.float_info.max:
        return float(value)
    return None


def _cost(usage: Any) -> float | None:
    """What the service says that the call cost in all, in dollars."""
    ticks = _amount(usage, "cost_in_usd_ticks")
    if ticks is not None:
        return ticks / _XAI_TICKS_IN_A_DOLLAR
    cost = _amount(usage, "cost")
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own key, OpenRouter's `cost` is only its fee. Otherwise it is the whole,
    # which the upstream cost repeats.
    upstream_cost = _amount(usage.get("cost_details"), "upstream_inference_cost")
    return None if upstream_cost is None else cost + upstream_cost


CHAT_API = Api(_is_chat_request, _read_chat_parts, _tool_messages)
RESPONSES_API = Api(_is_responses_request, _read_response_parts, _call_outputs)
EMBEDDINGS_API = Api(_is_embeddings_request, _read_embeddings_parts, tool_results=lambda body: ())
