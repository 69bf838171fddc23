"""Adds up Dify's events into the shape of its blocking reply."""

from typing import Any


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
