"""Reads what the command-line flags ask for."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .._gating.gated_suite import GateOptions
from .._models.recorder import CallPolicy
from .._results.artifact import Invocation, Shard
from .._suite.settings import DEFAULT_VARIANT
from . import internals
from .safe_arguments import are_safe, is_safe_override

if TYPE_CHECKING:
    from .._gating.ref.suites import Ref

_REF = pytest.StashKey["Ref"]()


def shard(config: pytest.Config) -> Shard | None:
    """Returns the part of each suite that this run covers, or None if it covers all."""
    if config.option.genesis_shard is None:
        return None
    index, total = config.option.genesis_shard
    return Shard(index=index, of=total)


def variants(config: pytest.Config) -> list[str]:
    """Returns the names of the variants to run, each once and in the order given."""
    names: list[str] = []
    for written in (config.option.genesis_variant or "").split(","):
        name = written.strip()
        if name and name not in names:
            names.append(name)
    return names or [DEFAULT_VARIANT]


def ref(config: pytest.Config) -> "Ref | None":
    """Returns the git ref whose standard judges the run. All of a run's suites share it."""
    name = config.option.genesis_baseline_ref
    if not name:
        return None
    if _REF not in config.stash:
        from .._gating.ref.suites import Ref

        config.stash[_REF] = Ref(name)
        config.add_cleanup(config.stash[_REF].close)
    return config.stash[_REF]


def call_policy(config: pytest.Config) -> CallPolicy:
    """Returns how the flags say to treat recordings."""
    mode = config.option.genesis_mode
    replaces = config.option.genesis_update_baseline or mode == "refresh"
    return CallPolicy(mode=mode, replace_recordings=replaces)


def gate_options(config: pytest.Config) -> GateOptions:
    """Returns the flags that choose the baseline and say what to do with it."""
    return GateOptions(
        update=config.option.genesis_update_baseline,
        ref=ref(config),
        accept=config.option.genesis_accept,
        is_live=call_policy(config).asks_afresh,
        among_variants=len(variants(config)) > 1,
    )


def overrides(config: pytest.Config) -> list[str]:
    """Returns the settings that the flags override, each as `KEY=VALUE`."""
    settings = list(config.option.genesis_set)
    if config.option.genesis_samples is not None:
        settings.append(f"run.samples={config.option.genesis_samples}")
    return settings


def rerun_flags(config: pytest.Config) -> list[str]:
    """Returns the flags that a suggested command must repeat.

    A value that may hold a key is left out.
    """
    flags = []
    if config.option.genesis_variant:
        flags += ["--genesis-variant", config.option.genesis_variant]
    for override in config.option.genesis_set:
        key = override.partition("=")[0]
        flags += ["--genesis-set", override if is_safe_override(override) else f"{key}=..."]
    return flags


def invocation(config: pytest.Config) -> Invocation:
    """Returns how pytest was started, without arguments if one of them may hold a key."""
    folder = config.invocation_params.dir
    typed = map(str, config.invocation_params.args)
    arguments = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *typed]
    return Invocation(
        folder=Path(os.path.relpath(folder, config.rootpath)).as_posix(),
        imports_there=str(folder) in sys.path,
        arguments=arguments if are_safe(arguments, config.option.file_or_dir or ()) else None,
        rerun_flags=rerun_flags(config),
    )


def runs_tests(config: pytest.Config) -> bool:
    """Says whether tests really run, and are not only listed or counted."""
    return not (config.option.genesis_dry_run or internals.only_shows_tests(config))
