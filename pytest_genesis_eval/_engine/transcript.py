"""All that is said in one sample.

A sample has turns. A turn has attempts: its first answer, and the corrections of that. An attempt
has steps, each of them one model call and the tool results that follow it.
"""

from dataclasses import dataclass, field, replace

from .._models.call import CallId
from .._models.caller import Answered
from .._models.messages import Chat, Correction, Message
from .._records.tally import known_sum


@dataclass
class Step:
    """One model call, and what it adds to the chat."""

    call_id: CallId
    answered: Answered
    message: Message
    """The reply, in the form in which it is sent back to the model."""
    tool_results: list[Message]


@dataclass
class Attempt:
    """One answer to a turn, with the steps that led to it."""

    correction: Correction | None
    """What asked for this attempt. The turn's first has none."""
    steps: list[Step] = field(default_factory=list)

    @property
    def last_step(self) -> Step:
        """The step whose reply is the attempt's answer."""
        return self.steps[-1]

    @property
    def tokens(self) -> int | None:
        """The tokens of all its calls, or None if none reported any."""
        return known_sum(step.answered.recording.total_tokens for step in self.steps)

    @property
    def cost(self) -> float | None:
        """The cost of all its calls in dollars, or None if none is known."""
        return known_sum(step.answered.cost for step in self.steps)

    @property
    def duration(self) -> int:
        """The time of all its calls, in ms."""
        return sum(step.answered.recording.duration for step in self.steps)


@dataclass
class Turn:
    """One request of the user's, and every attempt to answer it."""

    chat: Chat
    attempts: list[Attempt] = field(default_factory=list)

    def start_attempt(self, correction_text: str | None = None) -> Attempt:
        """Adds the first attempt, or one that asks in these words to correct the last."""
        correction = None
        if correction_text is not None:
            failed = self.attempts[-1].last_step
            request = Message(role="user", content=correction_text)
            correction = Correction(failed.message, failed.tool_results, request)
        self.attempts.append(Attempt(correction))
        return self.attempts[-1]


@dataclass
class Transcript:
    """One sample's turns so far, from which each next call's messages and id follow."""

    first_call: CallId
    """This names the case and the sample, as the id of every call does."""
    conversation_id: str | None = None
    """What the next call continues, where the service keeps conversations itself."""
    turns: list[Turn] = field(default_factory=list)

    def start_turn(self, chat: Chat) -> Turn:
        """Adds a turn that opens with these messages."""
        self.turns.append(Turn(chat))
        return self.turns[-1]

    def next_chat(self) -> Chat:
        """The messages of the next call. Of the failed attempts, it holds only the last."""
        turn = self.turns[-1]
        return replace(turn.chat, correction=turn.attempts[-1].correction)

    def next_call_id(self) -> CallId:
        """Where the next call stands: it is the next step of the last turn's last attempt."""
        attempts = self.turns[-1].attempts
        return replace(
            self.first_call,
            turn=len(self.turns),
            attempt=len(attempts),
            step=len(attempts[-1].steps) + 1,
        )

    def add_step(self, step: Step) -> None:
        """Adds a step to the last turn's last attempt."""
        self.turns[-1].attempts[-1].steps.append(step)
        self.conversation_id = step.answered.recording.conversation_id
