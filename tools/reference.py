"""The reference page, from the types and parsers that it describes."""

import argparse
import json
import typing
from collections import defaultdict
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pytest_genesis_eval._checks.assertions.base import Assertion
from pytest_genesis_eval._checks.assertions.registry import assertion_types
from pytest_genesis_eval._cli.parser import build_parser
from pytest_genesis_eval._models.providers import provider_names, provider_type
from pytest_genesis_eval._models.settings import ModelSettings
from pytest_genesis_eval._plugin.options import add_options
from pytest_genesis_eval._suite.case import Case
from pytest_genesis_eval._suite.settings import Settings


def _table(headers: list[str], rows: list[list[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _inner(annotation: Any, suffix: str = "") -> tuple[type[BaseModel], str] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, suffix
    suffix += {list: "[]", dict: ".NAME"}.get(typing.get_origin(annotation), "")
    return next(filter(None, (_inner(part, suffix) for part in typing.get_args(annotation))), None)


def _kinds(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """For an assertion or a model's table: the class of each `type` or `provider`, by name."""
    if model is Assertion:
        return dict(sorted(assertion_types().items()))
    if model is ModelSettings:
        return {name: provider_type(name).settings_type for name in provider_names()}
    return {}


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, [], {}):
        return ""
    return f"`{json.dumps(field.default)}`"


def _own_keys(model: type[BaseModel], toml: bool, seen: dict[Any, str], at: str) -> Iterator[list]:
    for name, field in model.model_fields.items():
        by_name = toml and model.model_config.get("validate_by_name") and field.alias != "assert"
        key = at + (name if by_name else field.alias or name)
        about = field.description or ""
        inner = _inner(field.annotation)
        if inner is None:
            yield [f"`{key}`", _default(field), about]
            continue
        inner_model, suffix = inner
        if inner_model in seen:
            yield [f"`{key}{suffix}`", "", f"{about} Keys: as `{seen[inner_model]}`.".strip()]
            continue
        seen[inner_model] = key + suffix
        if about:
            yield [f"`{key}{suffix}`", "", about]
        yield from keys(inner_model, toml, seen, f"{key}{suffix}.")


def keys(model: type[BaseModel], toml: bool, seen: dict[Any, str], at: str = "") -> Iterator[list]:
    """A row for each key of a format, with the types or providers that take it if not all do."""
    seen_before = dict(seen)
    shared = list(_own_keys(model, toml, seen, at))
    yield from shared
    takers = defaultdict(list)
    for name, kind in _kinds(model).items():
        for row in _own_keys(kind, toml, {model: at.rstrip("."), **seen_before}, at):
            if row not in shared:
                takers[tuple(row)].append(f"`{name}`")
    for (key, default, about), names in sorted(takers.items(), key=lambda item: item[0][0]):
        yield [key, default, f"{about} For {', '.join(names)}."]


def flags() -> list[list[str]]:
    rows = []

    def addoption(flag: str, help: str, metavar: str = "", choices: Any = (), **_: Any) -> None:
        rows.append([f"`{f'{flag} {metavar or chr(124).join(choices)}'.strip()}`", help])

    add_options(SimpleNamespace(getgroup=lambda *_: SimpleNamespace(addoption=addoption)))
    return rows


def commands(parser: argparse.ArgumentParser) -> Iterator[tuple[argparse.ArgumentParser, list]]:
    rows, children = [], []
    for action in parser._actions[1:]:
        if isinstance(action.choices, dict):
            children += action.choices.values()
        else:
            value = "|".join(action.choices or ()) or action.metavar or action.dest.upper()
            words = [*action.option_strings, *([value] if action.nargs != 0 else [])]
            rows.append([f"`{' '.join(words)}`", action.help])
    if not children:
        yield parser, rows
    for child in children:
        yield from commands(child)


def reference() -> str:
    headers, seen = ["Key", "Default", "Meaning"], {}
    parts = [
        "# Reference",
        "Generated from the code by `python -m tools.generate`.",
        "## A case",
        _table(headers, list(keys(Case, False, seen))),
        "## genesis.toml",
        f"The providers are {', '.join(f'`{name}`' for name in provider_names())}. "
        "Where a table is as a case's, its keys may also be written in snake_case.",
        _table(headers, list(keys(Settings, True, seen))),
        "## pytest flags",
        "`-p no:genesis` turns the plugin off.",
        _table(["Flag", "Meaning"], flags()),
        "## Commands",
    ]
    for parser, rows in commands(build_parser()):
        parts += [f"### {parser.prog}", parser.description]
        parts += [_table(["Argument", "Meaning"], rows)] if rows else []
    return "\n\n".join(parts) + "\n"
