"""Shares production requests among a suite's variants, as its `[experiment]` table says."""

from .._suite.settings import DEFAULT_VARIANT
from .._suite.suite import Suite
from .._util.jsondata import digest
from .models import ServingModels

_HEX_DIGITS = 12


class Experiment:
    """Holds the models of each variant that serves. Without `[experiment]`, only the suite does."""

    def __init__(self, suite: Suite) -> None:
        self._shares = suite.settings.experiment
        self.default = ServingModels(suite)
        self.variants = {DEFAULT_VARIANT: self.default}
        for name in self._shares:
            if name != DEFAULT_VARIANT:
                self.variants[name] = ServingModels(Suite(suite.folder, suite.root, (), name))

        serving = {name: self.variants[name] for name in self._names_with_a_share()}
        self.is_comparing = len(serving) > 1
        """Whether two or more variants share the requests."""
        self.is_between_models = len({models.model_hash for models in serving.values()}) > 1
        """Whether the variants that share the requests differ in their models."""
        self.key = self._key(serving) if self._shares else None
        """A hash that is the same on every server that runs this very experiment."""

    def _names_with_a_share(self) -> list[str]:
        shares = {DEFAULT_VARIANT: round(1 - sum(self._shares.values()), 6), **self._shares}
        return [name for name, share in shares.items() if share > 0]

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
            await models.close()
