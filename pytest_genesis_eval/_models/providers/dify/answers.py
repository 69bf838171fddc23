"""Reads the answer of each kind of Dify app."""

import json
from typing import Any

from ...._util.errors import suggest
from ...faults import Rejected
from ...request import Reply
from ...wire.responses import token_count
from .outcomes import check_status

_KEPT_OF_A_PASSAGE = ("document_name", "document_id", "segment_id", "content")


def message_reply(answer: dict[str, Any]) -> Reply:
    """Reads what a chat app or a text generator answered."""
    if answer.get("event") == "workflow_paused":
        check_status({"status": "paused"})
    if "data" in answer:
        check_status(answer["data"])
    metadata = answer.get("metadata") or {}
    usage = metadata.get("usage") or {}
    return Reply(
        answer["answer"],
        input_tokens=token_count(usage, "prompt_tokens"),
        output_tokens=token_count(usage, "completion_tokens"),
        total_tokens=token_count(usage, "total_tokens"),
        cost=_dollars(usage),
        conversation_id=answer.get("conversation_id"),
        context=_passages(metadata),
    )


def _dollars(usage: dict[str, Any]) -> float | None:
    price = float(usage.get("total_price") or 0)
    # Dify says 0 for a price that it does not know.
    if price == 0 or usage.get("currency") != "USD":
        return None
    return price


def _passages(metadata: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Returns the passages that the app cites, or None if it cites none.

    An app whose citations are off lists none whatever it read, and `not-retrieved` must not pass.
    """
    passages = []
    for resource in metadata.get("retriever_resources") or []:
        passages.append({key: resource[key] for key in _KEPT_OF_A_PASSAGE if resource.get(key)})
    return passages or None


def workflow_reply(run: dict[str, Any], output_name: str | None) -> Reply:
    """Reads the output of this name from a workflow's run, or else its only one."""
    check_status(run)
    outputs = run["outputs"]
    if isinstance(outputs, str):
        outputs = json.loads(outputs)
    outputs = outputs or {}
    name = output_name or ""
    if not name and len(outputs) == 1:
        name = next(iter(outputs))
    if name in outputs and outputs[name] is None:
        raise Rejected(f"The workflow's output {name!r} is null. Check the node that sets it.")
    if name not in outputs:
        given = f"no output {name!r}" if name else f"{len(outputs)} outputs"
        raise Rejected(f"The workflow gave {given}. Set model.output. {suggest(name, outputs)}")
    return Reply(outputs[name], total_tokens=token_count(run, "total_tokens"))
