"""The reference page, from the types and parsers that it describes."""

import argparse
import json
import typing
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from pytest_genesis_eval._cli.parser import build_parser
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


def keys(model: type[BaseModel], toml: bool, seen: dict[Any, str], at: str = "") -> Iterator[list]:
    for name, field in model.model_fields.items():
        by_name = toml and model.model_config.get("validate_by_name")
        key, about = at + (name if by_name else field.alias or name), field.description or ""
        if not (inner := _inner(field.annotation)):
            plain = not field.is_required() and field.default not in (None, [], {})
            default = f"`{json.dumps(field.default)}`" if plain else ""
            yield [f"`{key}`", "required" if field.is_required() else default, about]
        elif inner[0] in seen:
            yield [f"`{key}{inner[1]}`", "", f"{about} Keys: as `{seen[inner[0]]}`.".strip()]
        else:
            seen[inner[0]] = key + inner[1]
            if about:
                yield [f"`{key}{inner[1]}`", "", about]
            yield from keys(inner[0], toml, seen, f"{key}{inner[1]}.")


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
