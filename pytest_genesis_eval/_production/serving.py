"""What serves a suite in production: the variants that share its requests, and their models."""

from .._engine.engine import Engine
from .._gating.own_standard import prompt_hash
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._suite.models import serving_models
from .._suite.settings import DEFAULT_VARIANT
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement, suggest
from .._util.jsondata import digest

_HEX_DIGITS = 12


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


class Experiment:
    """Holds the models of each variant that serves. Without `[experiment]`, only the suite does."""

    def __init__(self, suite: Suite) -> None:
        self._shares = suite.settings.experiment
        self.default = ServingModels(suite)
        self.variants = {DEFAULT_VARIANT: self.default}
        for name in self._shares:
            if name != DEFAULT_VARIANT:
                self.variants[name] = ServingModels(Suite(suite.folder, suite.root, (), name))

        shares = {DEFAULT_VARIANT: round(1 - sum(self._shares.values()), 6), **self._shares}
        serving = {name: self.variants[name] for name, share in shares.items() if share > 0}
        self.is_comparing = len(serving) > 1
        """Whether two or more variants share the requests."""
        self.is_between_models = len({models.model_hash for models in serving.values()}) > 1
        """Whether the variants that share the requests differ in their models."""
        self.key = self._key(serving) if self._shares else None
        """A hash that is the same on every server that runs this very experiment."""

    def _key(self, serving: dict[str, ServingModels]) -> str:
        # Other shares make another experiment too. If they were pooled, a variant that was given
        # more users in a good week would be credited with that week.
        arms = {}
        for name, models in serving.items():
            correction = models.suite.settings.correction.model_dump(exclude_defaults=True)
            share = None if name == DEFAULT_VARIANT else self._shares[name]
            arms[name] = [models.setup, correction, share]
        return digest(arms)

    def variant_of(self, cluster: str) -> str | None:
        """Picks the variant for a user or session. Gives None if there is no experiment.

        The choice comes from a hash, so it is the same on every server. The variants' names are
        hashed too, so that another set of variants shuffles the users anew.
        """
        if not self._shares:
            return None
        hashed = digest([sorted(self.variants), cluster], _HEX_DIGITS)
        position = int(hashed, 16) / 16**_HEX_DIGITS  # from 0 up to 1

        # Each variant takes its share of that range, and the default one takes what is left.
        for name, share in sorted(self._shares.items()):
            if name == DEFAULT_VARIANT:
                continue
            if position < share:
                return name
            position -= share
        return DEFAULT_VARIANT

    async def close(self) -> None:
        """Closes the models of every variant."""
        for models in self.variants.values():
            for engine in models.engines.values():
                await engine.close()
