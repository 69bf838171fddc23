"""The models that may answer a live request, each with its engine."""

from .._base.errors import InputError, NoMeasurement, suggest
from .._calls.caller import CallPolicy
from .._calls.limits import Share, Traffic
from .._engine.engine import Engine
from .._suite.models import create_models
from .._suite.suite import Suite


class _EndlessTraffic(Traffic):
    def stop(self, cause: NoMeasurement) -> None:
        """A server goes on: the next request may find the model up again."""


class LiveModels:
    """A suite's model and its fallbacks, by name."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.engines: dict[str, Engine] = {}
        for model in (suite.settings.model, *suite.settings.fallbacks):
            settings = suite.settings.model_copy(update={"model": model})
            provider = create_models(settings, (suite.folder, suite.root))["model"].provider
            # The same model may stand twice, at two addresses.
            name = model.label + f"#{len(self.engines) + 1}" * (model.label in self.engines)
            self.engines[name] = Engine(
                suite, CallPolicy("live"), _EndlessTraffic(), Share(), provider
            )

    def in_order(self, first: str | None) -> list[str]:
        if first is not None and first not in self.engines:
            raise InputError(f"model: {first!r} is not configured. {suggest(first, self.engines)}")
        return sorted(self.engines, key=lambda name: name != first)

    async def close(self) -> None:
        for engine in self.engines.values():
            await engine.close()
