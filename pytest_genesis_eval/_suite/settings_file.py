"""Reads `genesis.toml`, lays a variant and overrides on it, and finds the files that it names."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .._checks.assertions.base import Assertion, read_assertion
from .._models.input_hashes import matching_files
from .._models.providers import read_model_settings
from .._models.settings import PORTABLE_KEYS, ModelSettings
from .._util.errors import InputError, suggest
from .._util.files import read_text, shown
from .._util.formats import validated
from .layout import CASE_SUFFIXES, INCLUDED_SUFFIXES, SETTINGS_FILE, candidate_files, named_path
from .settings import DEFAULT_VARIANT, Settings

Table = dict[str, Any]

_PATH_KEYS = (
    "schema",
    "prompt.system",
    "prompt.user",
    "prompt.correction",
    "prompt.examples",
    "prompt.tools",
    "run.recordings",
)

_READABLE_SUFFIXES = (*CASE_SUFFIXES, *INCLUDED_SUFFIXES)


class UsedPaths(NamedTuple):
    """The settings use these files and folders, under any variant, with or without overrides."""

    named: set[Path]
    """Each of these is named for a purpose, and so holds no cases."""
    matched: set[Path]
    """A pattern in `depends_on` matches these, which may be more than its author had in mind."""


def _parse_override(override: str) -> Table:
    """Reads `a.b=value` as a table. The value is TOML if it can be, and else a string."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals or not key:
        raise InputError(f"--genesis-set {override}: write KEY=VALUE, such as model.name=x.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    for part in reversed(key.split(".")):
        value = {part: value}
    return dict(value)


def overlay(base: Table, top: Table) -> Table:
    """The base with the values of `top`, merged at every depth. An empty table clears one."""
    if "provider" in base and "provider" in top and top["provider"] != base["provider"]:
        # One provider's URL and key must not go to another.
        base = {key: value for key, value in base.items() if key in PORTABLE_KEYS}
    merged = base | top
    for key, value in top.items():
        if value and isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = overlay(base[key], value)
    return merged


def _value_at(table: Any, dotted_key: str) -> Any:
    for part in dotted_key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _models_in(table: Table) -> Iterator[ModelSettings]:
    for role in ("model", "judge", "optimizer"):
        with suppress(ValueError):
            model = read_model_settings(table.get(role))
            if isinstance(model, ModelSettings):
                yield model


def _names_in(table: Table, folder: Path) -> Iterator[Any]:
    """The files that a table names. Only an override may complete it, so it may be unsound."""
    for key in _PATH_KEYS:
        yield _value_at(table, key)
    for model in _models_in(table):
        yield from model.named_files(folder)
    assertions = table.get("assert")
    if isinstance(assertions, list):
        for written in assertions:
            with suppress(ValueError):
                assertion = read_assertion(written)
                if isinstance(assertion, Assertion):
                    yield from assertion.named_files()


def _used_paths(tables: list[Table], folder: Path) -> UsedPaths:
    names = [name for table in tables for name in _names_in(table, folder)]
    models = [model for table in tables for model in _models_in(table)]
    matches = {name for model in models for name in model.matched_files(folder)}
    return UsedPaths(
        named={named_path(folder, name) for name in names if name and isinstance(name, str)},
        matched={named_path(folder, name) for name in matches},
    )


def _with_variant(table: Table, variant: Table) -> Table:
    """The table under a variant. One that names a provider replaces the whole model."""
    if _value_at(variant, "model.provider"):
        table = table | {"model": {}}
    return overlay(table, variant)


def _read_table(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{shown(path)} is not TOML: {error}. Text needs quotes, as do keys with spaces or "
            "outside ASCII; a path needs / in place of \\; and a key stands only once."
        ) from None


def read_settings(
    folder: Path, overrides: Sequence[str] = (), variant: str | None = None
) -> tuple[Settings, UsedPaths]:
    """The settings, and the paths that they use."""
    path = folder / SETTINGS_FILE
    written = _read_table(path)
    changes: Table = {}
    for override in overrides:
        changes = overlay(changes, _parse_override(override))
    where = f"{shown(path)} with --genesis-set" if overrides else shown(path)

    # Every variant is validated, so that a fault in one shows before the day it is needed.
    tables = {DEFAULT_VARIANT: overlay(written, changes)}
    settings = {DEFAULT_VARIANT: validated(Settings, tables[DEFAULT_VARIANT], where)}
    for name, own_table in settings[DEFAULT_VARIANT].variants.items():
        tables[name] = overlay(_with_variant(written, own_table), changes)
        settings[name] = validated(Settings, tables[name], f"{where}: variants.{name}")

    chosen = variant or DEFAULT_VARIANT
    if chosen not in settings:
        raise InputError(f"{where} has no variant {chosen!r}. {suggest(chosen, settings)}")
    return settings[chosen], _used_paths([written, *tables.values()], folder)


def included_files(folder: Path, patterns: Sequence[str], named: set[Path]) -> set[Path]:
    """Returns the files that the patterns match. Raises InputError for one that adds none."""
    if not patterns:
        return set()
    candidates = set(candidate_files(folder, named))
    included: set[Path] = set()
    for pattern in patterns:
        # A name such as `tickets [new].xlsx` is no pattern.
        matches = {named_path(folder, name) for name in (pattern, *matching_files(pattern, folder))}
        in_suite = matches & candidates
        readable = {path for path in in_suite if path.suffix.lower() in _READABLE_SUFFIXES}
        if not in_suite:
            raise InputError(
                f"include: {pattern!r} matches no file that could hold cases. It must lie in or "
                f"below {shown(folder)}, and have no name that starts with _ or a dot."
            )
        if not readable:
            raise InputError(
                f"include: {pattern!r} is in a format that cannot be read. "
                f"Save it as one of {', '.join(_READABLE_SUFFIXES)}."
            )
        included |= readable
    return included
