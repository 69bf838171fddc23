"""The models that may answer a request in production, each with an engine of its own."""

from .._engine.engine import Engine
from .._gating.basis import prompt_hash
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._suite.models import serving_models
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement, suggest
from .._util.jsondata import digest


class _UnstoppableControl(CallControl):
    """Lets calls go on after a fault that would stop a test run."""

    def stop(self, cause: NoMeasurement) -> None:
        """Does nothing, because the next request may find the model up again."""


class ServingModels:
    """Holds an engine for a suite's model and for each of its fallbacks."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.engines = {
            name: Engine(suite, CallPolicy("live"), _UnstoppableControl(), Share(), model.provider)
            for name, model in serving_models(suite.settings, (suite.folder, suite.root)).items()
        }
        """The engines by their model's name: the suite's own model, and then its fallbacks."""
        self.main_model = next(iter(self.engines))
        """The name of the suite's own model."""
        schema = suite.schema.document if suite.schema else None
        self.setup = f"{suite.name}@{digest([prompt_hash(suite), schema])}"
        """The suite's name, and a hash that changes with its prompt, model or schema."""
        model = suite.settings.model
        self.model_hash = digest([model.provider, model.name, model.params, suite.model.identity])
        """A hash that changes with the suite's own model, but not with its prompt."""

    @property
    def keeps_conversation(self) -> bool:
        """Whether any of the models remembers a conversation from one request to the next."""
        return any(engine.provider.keeps_conversation for engine in self.engines.values())

    def in_order(self, first: str) -> list[str]:
        """Gives the names of all the models to try, with `first` moved to the front."""
        if first not in self.engines:
            raise InputError(f"model: {first!r} is not configured. {suggest(first, self.engines)}")
        others = [name for name in self.engines if name != first]
        return [first, *others]

    async def close(self) -> None:
        """Closes every model's connections."""
        for engine in self.engines.values():
            await engine.close()
