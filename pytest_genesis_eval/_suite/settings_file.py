"""Reads `genesis.toml` and lays overrides on it."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._models.dependencies import matching_files
from .._models.settings import PORTABLE_KEYS
from .._util.errors import InputError, suggest
from .._util.files import read_text, shown
from .._util.formats import validated
from .layout import SETTINGS_FILE, named_path
from .settings import DEFAULT_VARIANT, Settings

_PATH_KEYS = (
    "schema",
    "prompt.system",
    "prompt.user",
    "prompt.correction",
    "prompt.examples",
    "prompt.tools",
    "run.recordings",
)


def _parse_override(override: str) -> dict[str, Any]:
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


def overlay(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    if "provider" in base and top.get("provider", base["provider"]) != base["provider"]:
        # One provider's URL and key must not go to another.
        base = {key: value for key, value in base.items() if key in PORTABLE_KEYS}
    merged = base | top
    for key, value in top.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict) and value:
            merged[key] = overlay(base[key], value)
    return merged


def _at(table: Any, key: str) -> Any:
    for part in key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def files_named_by(assertion: dict[str, Any]) -> list[str]:
    takes_schema = str(assertion.get("type")).endswith("-json")
    names = [assertion.get("workspace"), assertion.get("value") if takes_schema else None]
    return [name for name in names if isinstance(name, str)]


def _named_paths(table: dict[str, Any], folder: Path) -> Iterator[Path]:
    names = [_at(table, key) for key in _PATH_KEYS]
    for model in ("model", "judge", "optimizer"):
        if _at(table, f"{model}.provider") == "local":
            names.append(_at(table, f"{model}.name"))
        patterns = _at(table, f"{model}.depends_on")
        for pattern in patterns if isinstance(patterns, list) else ():
            names += matching_files(str(pattern), folder)
    checks = table.get("assert")
    for check in checks if isinstance(checks, list) else ():
        names += files_named_by(check) if isinstance(check, dict) else ()
    return (named_path(folder, name) for name in names if name and isinstance(name, str))


def _with_variant(table: dict[str, Any], variant: dict[str, Any]) -> dict[str, Any]:
    """A variant that names a provider replaces the whole model."""
    return overlay(table | ({"model": {}} if _at(variant, "model.provider") else {}), variant)


def read_settings(
    folder: Path, overrides: Sequence[str] = (), variant: str | None = None
) -> tuple[Settings, set[Path]]:
    """The settings, and the paths that they name under any variant, with or without overrides."""
    path = folder / SETTINGS_FILE
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{shown(path)} is not TOML: {error}. Text needs quotes, as do keys that are not "
            "ASCII; a path needs / in place of \\; and a key stands only once."
        ) from None
    changes: dict[str, Any] = {}
    for override in overrides:
        changes = overlay(changes, _parse_override(override))
    where = shown(path) + (" with --genesis-set" if overrides else "")
    tables = {DEFAULT_VARIANT: overlay(table, changes)}
    settings = {DEFAULT_VARIANT: validated(Settings, tables[DEFAULT_VARIANT], where)}
    for name, own in settings[DEFAULT_VARIANT].variants.items():
        tables[name] = overlay(_with_variant(table, own), changes)
        settings[name] = validated(Settings, tables[name], f"{where}: variants.{name}")
    if (variant := variant or DEFAULT_VARIANT) not in settings:
        raise InputError(f"{where} has no variant {variant!r}. {suggest(variant, settings)}")
    named = {p for one in (table, *tables.values()) for p in _named_paths(one, folder)}
    return settings[variant], named
