"""The tables of `genesis.toml`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from .._checks.assertions.registry import AnyAssertion
from .._checks.commands.settings import Commands
from .._checks.expectations import Thresholds
from .._checks.presets.preset import Component
from .._models.limits import RunSettings
from .._models.providers import AnyModelSettings, embeddings_type
from .._util.errors import suggest
from .._util.formats import CodeName, Text, Written, WrittenJson
from .gate_settings import GateSettings

DEFAULT_VARIANT = "default"
_KEYS_WITHOUT_A_MODEL = {"volatile", "key_variables", "price", "recording_id"}
Rate = Annotated[float, Field(ge=0, le=1)]
Language = Literal["en", "zh"]


class PromptSettings(Written):
    """The files from which a case's messages are made."""

    system: str | None = Field(None, description="Jinja file: the system message.")
    user: str | None = Field(
        None, description="Jinja file. Default: the prompt, then `currentConfig` as JSON."
    )
    correction: str | None = Field(None, description="Jinja file: asks for a corrected answer.")
    examples: str | None = Field(None, description="JSON chat turns put before every case.")
    tools: str | None = Field(None, description="JSON: `[{name, description, parameters}]`.")


class CorrectionSettings(Written):
    """Whether, and how often, the model is asked to correct an invalid answer."""

    enabled: bool = Field(True, description="Ask again when an answer is invalid.")
    max_attempts: int = Field(3, ge=1, description="Attempts at an answer, the first included.")
    language: Language = Field("en", description="`zh`: the correction and its errors in Chinese.")


class AgentSettings(Written):
    """Who answers the model's tool calls, and for how long it may go on calling."""

    run_tool: CodeName | None = Field(
        None, description="The function `(name, arguments)` for calls that no `toolResults` match."
    )
    max_steps: int = Field(10, ge=1, description="The most calls of the model in one turn.")


class Targets(WrittenJson):
    """A missed target prints advice and fails nothing."""

    model_config = ConfigDict(validate_by_name=True)

    first_shot_correctness: Rate = Field(0.5, description="To be exceeded.")
    correction_success_rate: Rate = Field(0.8, description="To be exceeded.")
    user_acceptance_rate: Rate = Field(0.7, description="To be exceeded, in production.")
    e2e_success_rate: Rate = Field(
        0.6, alias="e2eSuccessRate", description="To be exceeded, in production."
    )
    p90: float = Field(5000, gt=0, description="At most, in ms.")
    cost: float | None = Field(None, ge=0, description="At most, in dollars for the run.")


class ScoringSettings(Written):
    """How intent is scored, and whether the suite is a classifier."""

    intent: Literal["rule", "llm"] = Field("rule", description="`llm`: the judge scores intent.")
    label: str | None = Field(None, description="The var that holds a case's true label.")


class EvolutionSettings(Written):
    """When production's signals become a proposal."""

    min_repeats: int = Field(3, ge=1, description="Equal signals that make a proposal.")


class Settings(Written):
    """All of a suite's `genesis.toml`."""

    preset: Literal["page"] | None = Field(None, description="Built-in schema and rules.")
    reply_schema: str | None = Field(
        None, alias="schema", description="A JSON Schema file, or a Pydantic `module:Model`."
    )
    prompt: PromptSettings = Field(default_factory=PromptSettings)
    model: AnyModelSettings
    fallbacks: list[AnyModelSettings] = Field([], description="Tried in order, in production only.")
    judge: AnyModelSettings | None = Field(None, description="For `llm-rubric`.")
    judge_prompt: str | None = Field(
        None,
        alias="judge.prompt",
        description="Jinja file: the judge's instructions, in your words.",
    )
    embeddings: AnyModelSettings | None = Field(None, description="For `similar`: `openai` only.")
    optimizer: AnyModelSettings | None = Field(None, description="Writes prompts for `optimize`.")
    experiment: dict[str, Rate] = Field(
        {}, description="Each variant's share of production's requests; `default` gets the rest."
    )
    evolution: EvolutionSettings = Field(default_factory=EvolutionSettings)
    scoring: ScoringSettings = Field(default_factory=ScoringSettings)
    commands: Commands = Field(default_factory=Commands)
    agent: AgentSettings = Field(default_factory=AgentSettings)
    correction: CorrectionSettings = Field(default_factory=CorrectionSettings)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    run: RunSettings = Field(default_factory=RunSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    targets: Targets = Field(default_factory=Targets)
    components: dict[str, Component] = {}
    include: list[Text] = Field(
        [], description="Files (globs) that hold cases too. `.xlsx` and `.ndjson` files need this."
    )
    encoding: str = Field("utf-8", description="Of case files, and of their `file://` values.")
    columns: dict[str, str] = Field(
        {}, description='For a CSV header: its field, or `""` for none.'
    )
    variants: dict[str, dict[str, Any]] = Field(
        {}, description="By name: tables that override `prompt`, `model` or `correction`."
    )
    assertions: list[AnyAssertion] = Field([], alias="assert")

    @model_validator(mode="before")
    @classmethod
    def _set_judges_prompt_apart(cls, tables: Any) -> Any:
        """Leaves `[judge]` with only the keys that describe a model."""
        judge = tables.get("judge") if isinstance(tables, dict) else None
        if not isinstance(judge, dict) or "prompt" not in judge:
            return tables
        model = {key: value for key, value in judge.items() if key != "prompt"}
        return {**tables, "judge": model, "judge.prompt": judge["prompt"]}

    @model_validator(mode="before")
    @classmethod
    def _allow_no_model(cls, tables: Any) -> Any:
        """Lets test functions do without a model, or with only the keys for their own requests."""
        model = tables.get("model", {}) if isinstance(tables, dict) else None
        if isinstance(model, dict) and model.keys() <= _KEYS_WITHOUT_A_MODEL:
            return {**tables, "model": {"provider": "none", **model}}
        return tables

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            b"a".decode(name, errors="ignore")
        except LookupError:
            raise ValueError(
                f"{name!r} is unknown. Use a name such as gb18030 or cp1252."
            ) from None
        return name

    @field_validator("variants")
    @classmethod
    def _only_some_tables_vary(
        cls, variants: dict[str, dict[str, Any]]
    ) -> dict[str, dict[str, Any]]:
        for name, tables in variants.items():
            if name == DEFAULT_VARIANT or not re.fullmatch(r"[\w.-]+", name):
                raise ValueError(f"{name!r} cannot name a variant. Use another word.")
            stray = tables.keys() - {"prompt", "model", "correction"}
            if stray:
                raise ValueError(
                    f"{name} sets {min(stray)!r}; only prompt, model and correction vary."
                )
        return variants

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        if self.components and not self.preset:
            raise ValueError('[components] has no effect without a preset. Add preset = "page".')
        self._check_experiment()
        if self.scoring.intent == "llm" and not self.judge:
            raise ValueError('scoring.intent = "llm" needs a judge. Add a [judge] table.')
        if self.embeddings and embeddings_type(self.embeddings.provider) is None:
            raise ValueError('[embeddings] takes provider = "openai", for any compatible server.')
        return self

    def _check_experiment(self) -> None:
        for name in self.experiment:
            if name != DEFAULT_VARIANT and name not in self.variants:
                advice = suggest(name, self.variants)
                raise ValueError(f"experiment: there is no variant {name!r}. {advice}")
        total = round(sum(self.experiment.values()), 6)
        # The default gets what is left, unless it has a share of its own.
        leaves_some_unserved = DEFAULT_VARIANT in self.experiment and total < 1
        if total > 1 or leaves_some_unserved:
            raise ValueError(f"experiment: the shares add up to {total:g}. Make that 1.")
