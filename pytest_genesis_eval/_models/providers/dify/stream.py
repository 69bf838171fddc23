"""Adds up Dify's events into the shape of its blocking reply."""

from typing import Any


class Stream:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self.finished = False
        self.failed = False
        self._fields: dict[str, Any] = {}
        self._parts: list[str] = []
        self._from_agent = False

    @property
    def reply(self) -> dict[str, Any]:
        return self._fields | {"answer": "".join(self._parts)}

    def take(self, event: dict[str, Any]) -> None:
        kind = event["event"]
        self.run_id = event.get("workflow_run_id") or self.run_id
        if "conversation_id" in event:
            self._fields["conversation_id"] = event["conversation_id"]
        if kind == "message_replace" or (kind == "message" and self._from_agent):
            self._parts = [event["answer"] or "".join(self._parts) * (kind == "message")]
        elif kind in ("message", "agent_message"):
            self._parts.append(event["answer"])
            self._from_agent = kind == "agent_message"
        elif kind == "message_end":
            self._fields["metadata"], self.finished = event.get("metadata") or {}, True
        elif kind == "workflow_finished":
            self._fields["data"], self.finished = event["data"], True
        self.failed = kind == "error"
