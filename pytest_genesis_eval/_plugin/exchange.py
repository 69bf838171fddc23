"""This is a worker's side of the relay: it shows its samples, and waits for everyone's."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from .._gating.further import Showing
from . import internals
from .messages import ShowingMessage


class WorkerExchange:
    """Exchanges showings with the other workers, by way of the controller."""

    def __init__(self, link: internals.ControllerLink) -> None:
        self._link = link
        self._answer: Future[list[str] | None] = Future()

    async def __call__(self, showing: Showing) -> Sequence[Showing] | None:
        """Returns every worker's showing, or None if a worker was lost."""
        self._answer = Future()
        text = showing.model_dump_json(ensure_ascii=True)
        self._link.send(ShowingMessage(kind="showing", showing_json=text))
        texts = await asyncio.wrap_future(self._answer)
        if texts is None:
            return None
        return [Showing.model_validate_json(one) for one in texts]

    def receive(self, showings_json: list[str] | None) -> None:
        """Takes the controller's answer, on execnet's thread."""
        with suppress(InvalidStateError):  # The run was stopped while it waited.
            self._answer.set_result(showings_json)
