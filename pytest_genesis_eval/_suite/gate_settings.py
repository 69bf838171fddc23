"""The `[gate]` table of genesis.toml says what blocks a merge."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from .._records.metrics import MACRO_F1, RATES
from .._util.formats import WrittenJson

Amounts = dict[str, Annotated[float, Field(ge=0)]]
"""A table of this type gives an amount for each metric that it names."""


class Limits(WrittenJson):
    """A suite, or one of its categories, must keep its metrics within these limits."""

    model_config = ConfigDict(validate_by_name=True)

    min: Amounts = Field(
        {},
        description="The run is blocked if a metric is below its value here, as in `{ passRate = "
        "0.9 }`.",
    )
    max: Amounts = Field(
        {},
        description="The run is blocked if a metric is above its value here, as in `{ p90 = 5000 "
        "}`.",
    )

    def _tables_of_metric_values(self) -> list[Amounts]:
        return [self.min, self.max]

    @model_validator(mode="after")
    def _rates_are_shares(self) -> Self:
        for table in self._tables_of_metric_values():
            for name in (*RATES, MACRO_F1.name):
                if table.get(name, 0) > 1:
                    raise ValueError(f"{name} runs from 0 to 1: write 90% as 0.9")
        return self


class GateSettings(Limits):
    """These settings say how strict the gate is, and which limits it holds a suite to."""

    alpha: float = Field(
        0.05,
        ge=0.001,
        le=0.5,
        description="The gate blocks an unchanged prompt by chance in at most this share of runs.",
    )
    cases: Literal["alone", "together"] | None = Field(
        None,
        description="A case that is judged `alone` blocks when it breaks. Cases that are judged "
        "`together` block only when more are lost than won. Unset, the rows of a table with 50 or "
        "more are judged together, and all other cases alone.",
        exclude_if=lambda cases: cases is None,
    )
    behaviour: Literal["report", "block", "off"] = Field(
        "report",
        description="What becomes of a change in the answers' form, length, words or tool calls, "
        "which no check needs to see. With `block`, a case needs no check.",
        exclude_if=lambda behaviour: behaviour == "report",
    )
    baseline_samples: int = Field(
        5,
        ge=5,
        description="A new baseline runs each case that is judged alone this many times. Unset, a "
        "suite with fewer than 20 such cases takes up to 10. The least allowed is 5.",
    )
    max_samples: int = Field(
        10,
        ge=1,
        description="When the suite looks worse but that is not proven, the gate runs each case "
        "again, up to this many samples. With 1, it takes no more.",
    )
    ratchet: bool = Field(
        False,
        description="With `true`, a known failure that has been fixed, or a real rise of the pass "
        "rate, blocks until the baseline is updated, so that it cannot be undone unnoticed.",
    )
    trust_recordings: bool = Field(
        False,
        description="With `true` at the ref, a run that cannot ask the model replays the "
        "recordings that a branch committed, and they need no accepting.",
    )
    max_increase: Amounts = Field(
        {},
        description="The run is blocked if a measure of calls, tokens, cost or time exceeds the "
        "baseline's by more than its share here, as in `{ totalTokens = 0.2 }`.",
    )
    tolerance: Amounts = Field(
        {},
        description="A metric may fall below the baseline's by its amount here, even if the drop "
        "is real, as in `{ passRate = 0.02 }`.",
    )
    category: dict[str, Limits] = Field(
        {}, description="These limits apply to the cases of the category NAME."
    )
    label: dict[str, Limits] = Field(
        {},
        description="These limits apply to the `precision`, `recall` and `f1` of a classifier's "
        "label NAME.",
    )

    @property
    def limited_metrics(self) -> set[str]:
        """These metrics have a limit, for the suite or for one of its categories."""
        limits = (self, *self.category.values())
        return {*self.max_increase, *(name for one in limits for name in (*one.min, *one.max))}

    def _tables_of_metric_values(self) -> list[Amounts]:
        return [self.min, self.max, self.tolerance]

    @model_validator(mode="after")
    def _label_scores_are_shares(self) -> Self:
        for limits in self.label.values():
            for name, limit in (*limits.min.items(), *limits.max.items()):
                if limit > 1:
                    raise ValueError(f"{name} runs from 0 to 1: write 90% as 0.9")
        return self
