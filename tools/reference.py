"""Makes the reference page from the types and parsers that it describes."""

import argparse
import inspect
import json
import re
import typing
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pytest_genesis_eval._checks.assertions.base import (
    Assertion,
    OnTheAnswer,
    WithTextOptions,
    assertion_types,
)
from pytest_genesis_eval._cli.parser import build_parser
from pytest_genesis_eval._models.providers import provider_names, provider_type
from pytest_genesis_eval._models.settings import ModelSettings
from pytest_genesis_eval._plugin.hooks import pytest_addoption
from pytest_genesis_eval._suite.case import Case
from pytest_genesis_eval._suite.settings import Settings

# A key that an assertion checks for itself has a default in its type, and says this instead.
_IS_REQUIRED = " This key is required."

_OPENING = """\
This page lists every key, flag and command, for looking things up. If you are new here, start with
the [tutorial](tutorial.md). `python -m tools.generate` writes this page from the code.

- [A case](#a-case) has the keys of a case file.
- [Assertions](#assertions) has each type of check, with its keys.
- [genesis.toml](#genesistoml) has the settings of a suite.
- [Providers](#providers) has each way to reach a model, with its keys.
- [pytest flags](#pytest-flags) and [Commands](#commands) have the command line.

In the name of a key, `[]` stands for each item of a list, and `NAME` for a name that you choose.
A **sample** is one run of a case. It has several **attempts** if the model is asked to correct its
answer. A **recording** is a stored answer, which is **replayed** in place of a call. The
**baseline** holds the accepted results, with which [the gate](gate.md) compares a run."""
_ABOUT_CASES = """\
A case is one request to the model, or one conversation, and what the answer must satisfy.
[Suites and cases](cases.md) has examples."""
_ABOUT_ASSERTIONS = """\
An assertion is an item of a case's `assert` list, or an `[[assert]]` table of `genesis.toml`.
[Assertions](assertions.md) has examples. Every type takes these keys:"""
_ABOUT_SETTINGS = """\
This file makes its folder a suite, and paths in it are relative to that folder. The keys of an
assertion may also be written in snake_case here. The keys of this first table stand at the top of
the file, or are tables of their own."""
_ABOUT_PROVIDERS = """\
Each provider takes the keys of [`[model]`](#model), and those that are listed under its name.
[Providers](providers.md) has examples."""
_ABOUT_FLAGS = "The plugin adds these flags to `pytest`. `-p no:genesis` turns the plugin off."
_ABOUT_COMMANDS = """\
With `--help`, each command prints its arguments and an example. The `records` and `evolution`
commands need the `server` extra."""

Seen = dict[type[BaseModel], str]
"""For each type whose keys are listed already, this gives the key under which they are."""


class Key(NamedTuple):
    """These are the cells of a key's row, as Markdown."""

    name: str
    default: str
    meaning: str


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _key_table(rows: Iterable[Key]) -> str:
    return _table(["Key", "Default", "Meaning"], rows)


def _inner(annotation: Any, suffix: str = "") -> tuple[type[BaseModel], str] | None:
    """Finds the type with keys of its own inside an annotation, and how the way to it is spelt."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, suffix
    suffix += {list: "[]", dict: ".NAME"}.get(typing.get_origin(annotation), "")
    return next(filter(None, (_inner(part, suffix) for part in typing.get_args(annotation))), None)


def _kinds(model: type[BaseModel]) -> list[type[BaseModel]]:
    """Gives the class of each `type` of an assertion, or of each `provider` of a model."""
    if model is Assertion:
        return list(assertion_types().values())
    if model is ModelSettings:
        settings_types = [provider_type(name).settings_type for name in provider_names()]
        return [one for one in settings_types if one is not ModelSettings]
    return []


def _default(field: FieldInfo) -> str:
    if field.is_required() or _IS_REQUIRED in (field.description or ""):
        return "required"
    if field.default_factory or field.default in (None, [], {}):
        return "not set"
    return f"`{json.dumps(field.default)}`"


def _same_keys_as(model: type[BaseModel], key: str) -> str:
    if model is Assertion:
        return "Their keys are under [Assertions](#assertions)."
    return f"The keys are the same as those of `{key}`."


def keys(
    model: type[BaseModel], toml: bool, seen: Seen, at: str = "", *, with_kinds: bool = True
) -> Iterator[Key]:
    """Yields a row for each key of a format, at any depth.

    `with_kinds` adds the keys that only some types of assertion, or some providers, take.
    """
    seen_before = dict(seen)
    for name, field in model.model_fields.items():
        by_name = toml and model.model_config.get("validate_by_name") and field.alias != "assert"
        key = at + (name if by_name else field.alias or name)
        meaning = (field.description or "").replace(_IS_REQUIRED, "")
        inner_model, suffix = _inner(field.annotation) or (None, "")
        key += suffix
        if inner_model in seen:
            meaning += " " + _same_keys_as(inner_model, seen[inner_model])
        yield Key(f"`{key}`", _default(field), meaning)
        if inner_model and inner_model not in seen:
            seen[inner_model] = key
            yield from keys(inner_model, toml, seen, f"{key}.", with_kinds=with_kinds)
    if with_kinds:
        for kind in _kinds(model):
            yield from keys(kind, toml, {model: at.rstrip("."), **seen_before}, at)


def _shared_keys(model: type[BaseModel], *, toml: bool = False) -> list[Key]:
    """Gives a type's keys, without those that the sections on assertions and providers list."""
    return list(keys(model, toml, {Assertion: "assert[]"}, with_kinds=False))


def _format_sections(model: type[BaseModel], *, toml: bool) -> Iterator[str]:
    """Yields a table of the simple keys, and then a section for each key that has keys inside."""
    groups = defaultdict(list)
    for row in _shared_keys(model, toml=toml):
        outermost = re.split(r"[`.\[]", row.name)[1]
        groups[outermost].append(row)

    yield _key_table(rows[0] for rows in groups.values() if len(rows) == 1)
    for outer, *inside in groups.values():
        if inside:
            name = outer.name.strip("`")
            yield f"### `[{name}]`" if toml else f"### `{name}`"
            yield outer.meaning
            yield _key_table(inside)


def _summary(documented: type) -> str:
    return inspect.cleandoc(documented.__doc__ or "").split("\n\n")[0]


def _listed(rows: list[Key]) -> str:
    *others, last = (row.name for row in rows)
    return f"{', '.join(others)} and {last}" if others else last


def _assertion_sections() -> Iterator[str]:
    of_all = _shared_keys(Assertion)
    of_many = [*_shared_keys(OnTheAnswer), *_shared_keys(WithTextOptions)]
    of_many = [row for row in of_many if row not in of_all]
    yield _key_table(of_all)
    yield "Many types take these keys too. Each type's section says which."
    yield _key_table(of_many)

    first_with_keys: dict[tuple[Key, ...], str] = {}
    for name, assertion_type in sorted(assertion_types().items()):
        rows = [row for row in _shared_keys(assertion_type) if row not in of_all]
        yield f"### `{name}`"
        yield _summary(assertion_type)
        first = first_with_keys.setdefault(tuple(rows), name)
        if first != name:
            yield f"It takes the same keys as [`{first}`](#{first})."
            continue
        own = [row for row in rows if row not in of_many]
        if own:
            yield _key_table(own)
        common = [row for row in rows if row in of_many]
        if common:
            yield f"It also takes {_listed(common)}."


def _provider_sections() -> Iterator[str]:
    of_all = _shared_keys(ModelSettings, toml=True)
    for name in provider_names():
        provider = provider_type(name)
        own = [row for row in _shared_keys(provider.settings_type, toml=True) if row not in of_all]
        own.sort(key=lambda row: row.default != "required")
        yield f'### `provider = "{name}"`'
        yield _summary(provider)
        yield _key_table(own) if own else "It has no keys of its own."


def flags() -> list[list[str]]:
    """Gives a row for each flag that the plugin adds to pytest."""
    rows = []

    def addoption(flag: str, help: str, metavar: str = "", choices: Any = (), **_: Any) -> None:
        usage = f"{flag} {metavar or '|'.join(choices)}".strip()
        rows.append([f"`{usage}`", help])

    pytest_addoption(SimpleNamespace(getgroup=lambda *_: SimpleNamespace(addoption=addoption)))
    return rows


def commands(parser: argparse.ArgumentParser) -> Iterator[tuple[argparse.ArgumentParser, list]]:
    """Yields each command that has no subcommands, with a row for each of its arguments."""
    rows, children = [], []
    for action in parser._actions[1:]:
        if isinstance(action.choices, dict):
            children += action.choices.values()
        else:
            value = "|".join(action.choices or ()) or action.metavar or action.dest.upper()
            words = [*action.option_strings, *([value] if action.nargs != 0 else [])]
            rows.append([f"`{' '.join(words)}`", (action.help or "").replace("%%", "%")])
    if not children:
        yield parser, rows
    for child in children:
        yield from commands(child)


def _command_sections() -> Iterator[str]:
    for command, rows in commands(build_parser()):
        yield f"### {command.prog}"
        yield command.description or ""
        if rows:
            yield _table(["Argument", "Meaning"], rows)


def reference() -> str:
    """Gives the whole page as Markdown."""
    parts = ["# Reference", _OPENING]
    parts += ["## A case", _ABOUT_CASES, *_format_sections(Case, toml=False)]
    parts += ["## Assertions", _ABOUT_ASSERTIONS, *_assertion_sections()]
    parts += ["## genesis.toml", _ABOUT_SETTINGS, *_format_sections(Settings, toml=True)]
    parts += ["## Providers", _ABOUT_PROVIDERS, *_provider_sections()]
    parts += ["## pytest flags", _ABOUT_FLAGS, _table(["Flag", "Meaning"], flags())]
    parts += ["## Commands", _ABOUT_COMMANDS, *_command_sections()]
    return "\n\n".join(parts) + "\n"
