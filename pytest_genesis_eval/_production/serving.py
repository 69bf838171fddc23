"""What serves a suite in production: the variants that share its requests, and their models."""

import os
from collections.abc import Mapping
from typing import Any

from .._engine.engine import Engine
from .._gating.own_standard import prompt_hash
from .._models.input_hashes import files_for_git, present_hash
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._suite.models import serving_models
from .._suite.settings import DEFAULT_VARIANT
from .._suite.suite import Suite
from .._util.errors import InputError, NoMeasurement, suggest
from .._util.jsondata import digest
from .._util.processes import words_of

IN_PLACE_OF = "inPlaceOf"
"""Under this key, a routing rule's payload has the `model_hash` that it was learnt under."""
_HEX_DIGITS = 12
_SOURCE_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".go", ".rs", ".rb", ".php", ".java", ".kt"),
    *(".cs", ".sh", ".md", ".txt", ".j2"),
)


def model_hash(suite: Suite) -> str:
    """Gives a hash that changes with the suite's own model, but not with its prompt."""
    model = suite.settings.model
    return digest([model.provider, model.label, model.params, suite.model.identity])


def _application(suite: Suite) -> list[Any]:
    """Gives what tells one version of an application from another, or nothing for a plain model.

    A recording's key leaves this out wherever the application always runs. A Python target is its
    function with what that names, and a program is its `depends_on` or else the source around it.
    """
    model = suite.settings.model
    named = model.model_dump(include={"target", "command", "start", "url", "body"})
    parts: list[Any] = [suite.sources.code.of(name) for name in model.code_names()]
    command = named.get("command") or named.get("start")
    if command and not getattr(model, "depends_on", None):
        parts = _program_hashes(words_of(command), suite)
    return [named, parts] if named else []


def _program_hashes(words: list[str], suite: Suite) -> list[str]:
    """Hashes the files that a command names, and the source around them and where it runs."""
    paths = {(suite.folder / word).resolve() for word in words}
    # `Path.exists` raises for a word that is too long for a name, as inline code may be.
    named = {path for path in filter(os.path.exists, paths) if path.is_relative_to(suite.root)}
    files = {path for path in named if path.is_file()}
    for folder in {suite.folder, *(path.parent if path in files else path for path in named)}:
        files |= {folder / one for one in files_for_git(folder) if one.endswith(_SOURCE_SUFFIXES)}
    return sorted(map(present_hash, files))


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
        self.setup = f"{suite.name}@{digest([prompt_hash(suite), schema, *_application(suite)])}"
        """The suite's name, and a hash that changes with its prompt, model, code or schema."""
        self.model_hash = model_hash(suite)

    @property
    def keeps_conversation(self) -> bool:
        """Whether any of the models remembers a conversation from one request to the next."""
        return any(engine.provider.keeps_conversation for engine in self.engines.values())

    def can_follow(self, routing: Mapping[str, Any]) -> bool:
        """Says whether a rule's payload prefers one of these models to this very main model."""
        is_ours = routing.get(IN_PLACE_OF, self.model_hash) == self.model_hash
        return is_ours and routing.get("model") in self.engines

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
