"""A record as the store keeps it, and what people send about one."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from ..._models.messages import History
from ..._records.record import Context, Record, now
from ..._util.formats import Stored, Text, WrittenJson

# Also a file's name on every system.
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$"
Action = Literal["accept", "reject", "modify"]
EventName = Literal["ai_generation_completed", "ai_draft_accepted", "ai_draft_rejected"]
Source = Literal["production", "test"]
Stars = Annotated[int, Field(ge=1, le=5)]


def _milliseconds(time: Any) -> Any:
    if isinstance(time, str) and not time.isdecimal():
        time = datetime.fromisoformat(time)
    return round(time.timestamp() * 1000) if isinstance(time, datetime) else time


Time = Annotated[int, Field(ge=0, lt=250 * 10**12), BeforeValidator(_milliseconds)]


class Sent(WrittenJson):
    """What an application sends: in camelCase over HTTP, in snake_case from Python."""

    model_config = ConfigDict(validate_by_name=True, defer_build=False)  # FastAPI wants them built


class SentContext(Sent):
    conversation_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None


class Generate(Sent):
    prompt: Text
    current_config: Any = None
    context: SentContext | None = None
    model: str | None = Field(None, description="The name of `[model]` or of a fallback.")
    vars: dict[str, Any] = {}
    history: History = []
    category: str | None = None
    tags: list[Text] = []


class UserAction(Sent):
    eval_id: str
    action: Action
    final_config: Any = None
    review_duration: int | float | None = Field(None, ge=0, description="In ms.")
    feedback: str | None = None


class SentEvent(Sent):
    eval_id: str
    event: EventName


class Scores(Sent):
    correctness: Stars
    intent_match: Stars
    quality: Stars
    comments: str | None = None
    annotator: Text = "anonymous"


class HumanEval(Stored):
    correctness: Stars
    intent_match: Stars
    quality: Stars
    comments: str | None = None
    annotator: str = "anonymous"
    annotated_at: Time | None = None


class Event(Stored):
    event: EventName
    timestamp: int = Field(default_factory=now)


class KeptRecord(Record):
    """Keys that we do not know are kept too."""

    model_config = ConfigDict(extra="allow")

    source: Source = "production"
    run_id: str | None = None
    case_id: str | None = None
    samples_of_case: int = Field(1, ge=1)
    """Every case weighs the same, however many measured samples it has."""
    model: str | None = None
    variant: str | None = None
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    history: list[dict[str, Any]] = Field(default_factory=list)
    messages: list[dict[str, Any]] = Field(default_factory=list)
    setup: str | None = None
    """A hash of the prompt, model and schema that answered."""
    request_key: str | None = None
    """Equal for requests that may share an answer."""
    rule_ids: list[str] = Field(default_factory=list)
    user_action: Action | None = None
    final_config: Any = None
    user_feedback: str | None = None
    review_duration: int | float | None = None
    events: list[Event] = Field(default_factory=list)
    human_eval: list[HumanEval] = Field(default_factory=list)
    """One for each annotator."""

    @field_validator("human_eval", mode="before")
    @classmethod
    def _one_or_many(cls, scores: Any) -> Any:
        return [scores] if isinstance(scores, dict) else scores or []

    @field_validator("error", mode="before")
    @classmethod
    def _just_a_message(cls, error: Any) -> Any:
        return {"message": error} if isinstance(error, str) else error

    @field_validator("context", "self_correction", "auto_eval", mode="before")
    @classmethod
    def _null_is_empty(cls, part: Any) -> Any:
        return {} if part is None else part

    @property
    def is_measured(self) -> bool:
        scored = any(score is not None for score in self.auto_eval.scores().values())
        return self.error is None and (self.self_correction.attempts > 0 or scored)

    @property
    def cluster(self) -> str:
        """Who asked, as far as we know."""
        return self.context.user_id or self.context.session_id or self.id

    @property
    def wanted_config(self) -> Any:
        """What the user was content with, if we know."""
        if self.user_action == "accept" and self.final_config is None:
            return self.generated_config
        return self.final_config


class ImportedRecord(KeptRecord):
    id: str = Field(pattern=ID_PATTERN)
    timestamp: Time


class Filters(Stored):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=False)

    start_time: Time | None = Field(None, description="In ms since 1970, or ISO 8601.")
    end_time: Time | None = None
    user_action: Literal[Action, "none"] | None = None
    min_score: float | None = Field(None, description="Of the mean of the three scores.")
    max_score: float | None = None
    has_errors: bool | None = Field(None, description="Whether the answer is schema-invalid.")
    source: Source = "production"


class Query(Filters):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, lt=2**53)


def context_of(request: Generate) -> Context:
    return Context(**dict(request.context or {}))
