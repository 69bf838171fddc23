"""Reads what each kind of Dify app answers, streamed or not, and why a run gave no answer."""

import json
import re
from typing import Any

from ...._util.errors import NoMeasurement, suggest
from ...call import Rejected, Reply, TransientFault
from ...wire.responses import excerpt, token_count

_KEPT_OF_A_PASSAGE = ("document_name", "document_id", "segment_id", "content")

# Dify passes a model's error on as text only, in its own words or in those of the model's service.
_SPENT_QUOTA = re.compile(r"insufficient_quota|execution quota|upgrade your plan", re.IGNORECASE)
_RATE_LIMIT = re.compile(
    r"rate ?limit|rate_limit_e|too many requests|resource_exhausted|(status|code)\W{1,4}429\b",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"(server|service) ?unavailable|connection ?error|overloaded_error"
    r"|(status|code)\W{1,4}(500|502|503|504|529)\b",
    re.IGNORECASE,
)
QUOTA_REMEDY = "A quota is used up. Raise it in Dify, or with the provider of the app's model."


def message_reply(answer: dict[str, Any]) -> Reply:
    """Reads what a chat app or a text generator answered."""
    if answer.get("event") == "workflow_paused":
        _check_status({"status": "paused"})
    if "data" in answer:
        _check_status(answer["data"])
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
    _check_status(run)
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


def inner_fault(error: str, message: str) -> NoMeasurement | None:
    """Returns the fault, with this message, if an error's text tells of a limit or an outage."""
    if _SPENT_QUOTA.search(error):
        return NoMeasurement(f"{message}\n{QUOTA_REMEDY}", stops_run=True)
    if _RATE_LIMIT.search(error):
        return TransientFault(message, "throttled")
    if _OUTAGE.search(error):
        return TransientFault(message)
    return None


def _check_status(run: Any) -> None:
    """Raises unless the run succeeded. After `partial-succeeded` the output is only a fallback."""
    status = run["status"]
    if status == "succeeded":
        return
    if status == "paused":
        raise NoMeasurement(
            "The Dify run is 'paused': it waits for a person. "
            "Test a version of the app without the Human Input node, or skip this case."
        )
    error = str(run.get("error") or "no reason given")
    message = f"The Dify run ended as {status!r}: {excerpt(error)}"
    advice = "See the app's log in Dify."
    if status == "failed":
        raise inner_fault(error, message) or Rejected(f"{message}\n{advice}")
    raise NoMeasurement(f"{message}\n{advice}")


class Stream:
    """Collects the events of one streamed reply."""

    def __init__(self) -> None:
        self.run_id: str | None = None
        self.task_id: str | None = None
        self.finished = False
        """Whether all of the reply has arrived."""
        self.failed = False
        self.paused = False
        self.run_has_ended = False
        """Whether Dify has nothing left to stop."""
        self._fields: dict[str, Any] = {}
        self._parts: list[str] = []
        self._from_agent = False

    @property
    def reply(self) -> dict[str, Any]:
        """Returns what has arrived so far, in the shape of Dify's blocking reply."""
        return self._fields | {"answer": "".join(self._parts)}

    def take(self, event: dict[str, Any]) -> None:
        """Adds the next event to the reply."""
        kind = event["event"]
        self.run_id = event.get("workflow_run_id") or self.run_id
        self.task_id = event.get("task_id") or self.task_id
        if "conversation_id" in event:
            self._fields["conversation_id"] = event["conversation_id"]

        if kind == "message_replace":
            self._parts = [event["answer"] or ""]
        elif kind == "message" and self._from_agent:
            # After an agent's pieces, a message holds the whole answer, unless it is empty.
            if event["answer"]:
                self._parts = [event["answer"]]
        elif kind in ("message", "agent_message"):
            self._parts.append(event["answer"])
            self._from_agent = kind == "agent_message"
        elif kind == "message_end":
            self._fields["metadata"] = event.get("metadata") or {}
            self.finished = self.run_has_ended = True
        elif kind == "workflow_finished":
            self.end_with(event["data"])
        elif kind == "workflow_paused":
            self.end_with({"status": "paused"})
        elif kind == "error":
            self.failed = self.run_has_ended = True

    def end_with(self, run: Any) -> None:
        """Adds the outcome of the workflow's run to the reply."""
        self._fields["data"] = run
        self.finished = True
        self.paused = isinstance(run, dict) and run.get("status") == "paused"
        self.run_has_ended = not self.paused
