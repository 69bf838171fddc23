"""The `[gate]` table of genesis.toml says what blocks a merge."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from .._records.metrics import MACRO_F1, RATES
from .._util.formats import WrittenJson

Amounts = dict[str, Annotated[float, Field(ge=0)]]
"""A table of this type gives an amount for each metric that it names."""


class Limits(WrittenJson):
    """A suite, or one of its categories, must keep its metrics within these limits."""

    model_config = ConfigDict(validate_by_name=True)

    min: Amounts = Field({}, description="The least that each named metric may be.")
    max: Amounts = Field({}, description="The most that each named metric may be.")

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
        0.05, ge=0.001, le=0.5, description="The most often that an unchanged prompt is blocked."
    )
    baseline_samples: int = Field(5, ge=5, description="Samples a case in a new baseline.")
    max_samples: int = Field(
        10, ge=1, description="The most samples a case that are drawn when in doubt. 1 draws none."
    )
    ratchet: bool = Field(
        False, description="A known failure that is fixed blocks until the baseline is updated."
    )
    max_increase: Amounts = Field(
        {}, description="The share by which attempts, usage or time may exceed the baseline's."
    )
    tolerance: Amounts = Field({}, description="Drops that are accepted even when they are real.")
    category: dict[str, Limits] = Field({}, description="`min` and `max` for one category.")
    label: dict[str, Limits] = Field(
        {}, description="`min` and `max` for one label's `precision`, `recall` and `f1`."
    )

    def _tables_of_metric_values(self) -> list[Amounts]:
        return [self.min, self.max, self.tolerance]

    @model_validator(mode="after")
    def _label_scores_are_shares(self) -> Self:
        for limits in self.label.values():
            for name, limit in (*limits.min.items(), *limits.max.items()):
                if limit > 1:
                    raise ValueError(f"{name} runs from 0 to 1: write 90% as 0.9")
        return self
