"""A baseline holds the accepted samples of every case, which later runs are compared with."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from .._checks.identity import CheckInfo
from .._models.recording import Instructions, Recording
from .._records.metrics import STEPS
from .._suite.gate_settings import GateSettings
from .._util.formats import Numerous, Stored
from .steps import Step

BASELINE_VERSION = 3
WHOLE_CASE = "case"
"""Among a case's guards, this stands for all of its checks together."""
CUT_ANSWER_LENGTHS = (1000, 20_000)
"""A released `answer` of such a length that ends in `...` was cut."""
_SAMPLES_FOR_ONE_FAILURE = 5


class Sample(Numerous):
    """A measured sample is reduced to this: the parts that the gate looks at."""

    passed: bool
    failed: list[str] = Field(default_factory=list)
    """These are the keys of the checks that failed, if its line lists checks."""
    label: str | None = None
    """A classifier answered with this label."""
    metrics: dict[str, int | float]
    recording_ids: list[str]
    judge_calls: int = 0
    """This many of the recordings, at the end, are the judge's and not the model's."""
    exception: str | None = Field(default=None, exclude_if=lambda kind: kind is None)
    """The application raised this type of exception."""
    no_request: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """No request to a model was seen in it. A released line does not say so."""

    @property
    def answer_ids(self) -> list[str]:
        """These are the recordings of the model under test."""
        return self.recording_ids[: len(self.recording_ids) - self.judge_calls]


class TrackRecord(NamedTuple):
    """A case, or one check in it, held in this many of that many samples."""

    passes: int
    samples: int

    def __str__(self) -> str:
        return f"{self.passes} of {self.samples}"

    @property
    def lead(self) -> int:
        """There were this many more passes than failures."""
        return 2 * self.passes - self.samples


def is_reliable(samples: Sequence[Sample]) -> bool:
    """Says whether at least four in five of a case's samples passed."""
    failures = sum(1 for sample in samples if not sample.passed)
    return failures < len(samples) and failures * _SAMPLES_FOR_ONE_FAILURE <= len(samples)


class UsedFiles(Stored):
    """A case was seen to use these files. A name is from the suite, or after `/` the root."""

    standard: list[str] = Field(default_factory=list)
    """Its checks rest on these."""
    entered: list[tuple[str, str]] = Field(default_factory=list)
    """Each is a file with a fixture, check or class in it that was used, or with `*` for all."""
    application: list[str] = Field(default_factory=list)
    row: str | None = None
    """This is a hash of a test's parameters, where they are no JSON."""


class KeptHabit(Stored):
    """Every sample of an earlier baseline had a trait, or none did. It still holds at times."""

    trait: tuple[str, str, str]
    is_present: bool
    held: TrackRecord


class FreeText(Stored):
    """A case's answers differed, and had lengths in this range and these words in common."""

    shortest: int
    longest: int
    words: str = ""


class KeptReply(Recording):
    """A baseline keeps this much of a recording, with which it can answer the same call."""

    key: str
    """This is the hash of the call, as in the name of its recording."""
    case_id: str = ""
    reply: str = ""
    step: int | None = None
    """The reply is the text of this step of the line's first sample, counted from 0."""
    is_packed: bool = False
    """The response's body is a stream, which is kept deflated and in base64."""


class BaselineCase(Numerous):
    """One case's line in the baseline says what was asked and how each sample went."""

    id: str
    fingerprint: str
    inputs: str | None = None
    """This is a hash of what the case gave the model."""
    sent_inputs: str | None = None
    """This is the same without the vars that no prompt used."""
    text: str = ""
    """This is the start of those inputs."""
    is_named: bool = True
    former_ids: list[str] = Field(default_factory=list)
    """The case was renamed, and its samples were recorded under one of these ids."""
    prompt: str | None = None
    """This is a hash of the prompt and model that the samples came from."""
    excused: bool = False
    """The case was skipped or marked xfail when the baseline was drawn."""
    checks: list[CheckInfo] = Field(default_factory=list)
    """A line without these says only whether the whole case passed."""
    used: UsedFiles | None = Field(default=None, exclude_if=lambda used: used is None)
    """Only a case that the project's own code judges has this."""
    guards: dict[str, TrackRecord] = Field(default_factory=dict, alias="held")
    """These block if they never hold: `WHOLE_CASE`, or else single checks by their keys.

    Each was reliable once, and has this record since.
    """
    first: list[Step] | None = None
    """This is its first sample, whole. Unlike one that was picked, it is a fair draw."""
    typical: list[Step] | None = None
    """Where the first sample is unlike most, this one shows how the case usually goes."""
    varies: list[str] = Field(default_factory=list)
    """Only some of its samples had these traits. The others of the first are its habits."""
    free_text: FreeText | None = None
    habits: list[KeptHabit] = Field(default_factory=list)
    """These stay guarded although they vary, so that none decays unnoticed over several updates."""
    answer: str | None = None
    """A line of version 1 or 2 has no steps, but only the last answer of a typical sample."""
    samples: list[Sample]
    replies: list[KeptReply] = Field(default_factory=list, exclude_if=lambda replies: not replies)
    """These answer the calls of the samples that a run starts with. An artifact has none."""
    has_present_keys: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """The case's keys cover more than in release 0.2.0, whose recordings no longer answer it."""

    @model_validator(mode="after")
    def _only_a_skipped_case_lacks_samples(self) -> Self:
        if not self.samples and not self.excused:
            raise ValueError("it has no samples")
        return self

    @property
    def usual_steps(self) -> list[Step] | None:
        """These show how the case used to go, unless the line is too old to have steps."""
        return self.typical or self.first

    @property
    def passes(self) -> int:
        """This many of the case's samples passed."""
        return sum(sample.passed for sample in self.samples)

    @property
    def has_requests(self) -> bool:
        """Some of its samples were seen to ask a model. A released line shows that by a count."""
        return any(
            one.metrics.get(STEPS.name) or (self.first and len(one.answer_ids) > 1)
            for one in self.samples
            if not one.no_request
        )

    @property
    def passes_text(self) -> str:
        """Messages give the passes in this form: "4 of 5"."""
        return f"{self.passes} of {len(self.samples)}"

    def without_replies(self) -> Self:
        """Returns the line as a result has it, which no call is answered from."""
        return self.model_copy(update={"replies": []}) if self.replies else self

    def check_text(self, key: str) -> str:
        """Returns what messages call the check with this key."""
        return next((check.text for check in self.checks if check.key == key), key)


class Baseline(Stored):
    """A suite's baseline holds its cases, and the prompt and settings they were drawn with."""

    format_version: int
    prompt_hash: str
    recorded_as: list[str] = Field(default_factory=list)
    """The suite had these paths when its samples were recorded, so a move costs no call."""
    gate: GateSettings
    """This copy only shows what has changed since. The settings in force are genesis.toml's."""
    instructions: list[Instructions] = Field(default_factory=list)
    """An application sent these prompts."""
    cases: list[BaselineCase]
