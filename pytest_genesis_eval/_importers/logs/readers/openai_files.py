"""Reads OpenAI's chat, batch and stored files, and LiteLLM's records, which have its shapes."""

from collections.abc import Iterator

from ..logged_call import LoggedCall
from .files import parsed
from .joining import Piece
from .messages import Chat, Json, call_of, first, object_in, params_in, tools_in


def read_chat(record: Json) -> Iterator[LoggedCall]:
    """Each assistant message of a fine-tuning line is the answer to all that came before it."""
    if record.keys() & {"response", "choices"} or record.get("error"):
        response = {"choices": record["choices"]} if "choices" in record else record.get("response")
        yield call_of(record, response, {}, failed=record.get("error"))
        return
    chat = Chat()
    tools = tools_in(first(record, "tools", "functions"))
    model, params = record.get("model"), params_in(record)
    has_other_parts: list[bool] = []
    if record.get("system"):
        chat.add({"role": "system", "content": record["system"]}, "system")
    for message in record["messages"]:
        chat.add(message, "user")
        has_other_parts += [chat.has_other_parts] * (len(chat.messages) - len(has_other_parts))
    messages = chat.messages
    ends = [place for place, one in enumerate(messages) if place and one["role"] == "assistant"]
    for end in ends:
        call = LoggedCall(messages[:end], messages[end], model, tools, params)
        call.has_other_parts, call.is_retold = has_other_parts[end], end != ends[-1]
        yield call
    if not ends:
        yield call_of(record, None, {})


def read_exchange(record: Json) -> Iterator[LoggedCall]:
    """Reads the two bodies of one call, as applications log them by themselves."""
    request = object_in(record["request"])
    yield call_of(request, record.get("response"), {}, failed=record.get("error"))


def read_batch(record: Json) -> Iterator[Piece]:
    """A request and its answer are in different files, under one `custom_id`."""
    name = f"batch {record['custom_id']}"
    if "body" in record:
        if not str(record.get("url")).endswith(("embeddings", "moderations")):
            yield Piece(name, {"body": record["body"]})
        return
    response = record.get("response") or {}
    failed = record.get("error") or response.get("status_code", 200) >= 400
    yield Piece(name, {"response": response.get("body"), "failed": failed})


def read_stored(record: Json) -> Iterator[Piece]:
    """A stored completion's messages are listed apart, under its id and their number."""
    if "choices" in record:
        request = record.get("messages")
        settings = params_in(record)
        yield Piece(record["id"], {"request": request, "response": record, "settings": settings})
    else:
        completion, _, place = record["id"].rpartition("-")
        yield Piece(completion, {"message": record, "place": int(place)})


def read_litellm(record: Json) -> Iterator[LoggedCall]:
    """Reads a standard logging payload, or a row of the proxy's spend logs."""
    kinds = ("completion", "responses", "messages", "generate_content")
    if record["call_type"] and not any(kind in record["call_type"] for kind in kinds):
        return
    request = parsed(record.get("messages")) or object_in(record.get("proxy_server_request"))
    settings = object_in(record.get("model_parameters")) | {"model": record.get("model")}
    failed = record.get("status") == "failure" or record.get("error_str")
    yield call_of(request, record.get("response"), settings, failed=failed)
