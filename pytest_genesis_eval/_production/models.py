"""The models that may answer a live request, each with its engine."""

from .._engine.engine import Engine
from .._gate.basis import prompt_hash
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._suite.models import serving_models
from .._suite.settings import DEFAULT_VARIANT
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement, suggest
from .._util.jsondata import digest


class _UnstoppableControl(CallControl):
    def stop(self, cause: NoMeasurement) -> None:
        """A server goes on: the next request may find the model up again."""


class ServingModels:
    """A suite's model and its fallbacks, by name."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.engines = {
            name: Engine(suite, CallPolicy("live"), _UnstoppableControl(), Share(), model.provider)
            for name, model in serving_models(suite.settings, (suite.folder, suite.root)).items()
        }
        self.first = next(iter(self.engines))
        schema = suite.schema and suite.schema.document
        self.setup = f"{suite.name}@{digest([prompt_hash(suite), schema])}"

    def in_order(self, first: str | None) -> list[str]:
        if first is not None and first not in self.engines:
            raise InputError(f"model: {first!r} is not configured. {suggest(first, self.engines)}")
        return sorted(self.engines, key=lambda name: name != first)

    async def close(self) -> None:
        for engine in self.engines.values():
            await engine.close()


class Experiment:
    """The suite's variants that share live traffic. Without `[experiment]`, just the suite."""

    def __init__(self, suite: Suite) -> None:
        self._shares = suite.settings.experiment
        self.default = ServingModels(suite)
        self.variants = {DEFAULT_VARIANT: self.default} | {
            name: ServingModels(Suite(suite.folder, suite.root, (), name))
            for name in self._shares
            if name != DEFAULT_VARIANT
        }

    def variant_of(self, cluster: str) -> str | None:
        """The same on every server. Another set of variants shuffles the users anew."""
        place = int(digest([sorted(self.variants), cluster], 12), 16) / 16**12
        for name, share in sorted(self._shares.items()):
            if name != DEFAULT_VARIANT and (place := place - share) < 0:
                return name
        return DEFAULT_VARIANT if self._shares else None
