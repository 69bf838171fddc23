"""A program written against a release keeps working: a line of `surface.txt` is never removed."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest_genesis_eval
from pytest_genesis_eval._checks.assertions.base import assertion_types
from pytest_genesis_eval._cli.parser import build_parser
from pytest_genesis_eval._models.providers import provider_names
from pytest_genesis_eval._production.service import Service
from pytest_genesis_eval._records.metrics import METRICS
from pytest_genesis_eval._server.app import create_app
from pytest_genesis_eval._server.guard import Tokens
from pytest_genesis_eval._suite.case import Case
from pytest_genesis_eval._suite.settings import Settings
from tools.reference import commands, flags, keys

from ..support.project import REPOSITORY


def python_names():
    for name in pytest_genesis_eval.__all__:
        thing = getattr(pytest_genesis_eval, name)
        methods = {
            f"{name}.{n}": m
            for n, m in vars(thing).items()
            if inspect.isfunction(m) and n[0] != "_"
        }
        for label, function in ({name: thing} | methods).items():
            yield f"python {label}"
            if hasattr(function, "model_fields"):
                yield from (f"python {label}.{field}" for field in function.model_fields)
            elif name != "InputError":
                yield from (
                    f"python {label}({p})"
                    for p in inspect.signature(function).parameters
                    if p != "self" and not p.startswith("_")
                )


def extras():
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
    return settings["project"]["optional-dependencies"]


def bare(cell):
    return re.split("[ `]", cell)[1]


def arguments(prefix, rows):
    """Yields each argument, and again with each value if it offers a choice."""
    for usage, _ in rows:
        yield f"{prefix} {bare(usage)}"
        last_word = usage.strip("`").split()[-1]
        if "|" in last_word:
            yield from (f"{prefix} {bare(usage)} {choice}" for choice in last_word.split("|"))


def surface():
    yield from python_names()
    yield from (f"case {bare(row[0])}" for row in keys(Case, False, {}))
    yield from (f"setting {bare(row[0])}" for row in keys(Settings, True, {}))
    yield from (f"assertion {name}" for name in assertion_types())
    yield from (f"provider {name}" for name in provider_names())
    yield from (f"metric {name}" for name in METRICS)
    yield from (f"extra {name}" for name in extras())
    yield from arguments("flag", flags())
    for parser, rows in commands(build_parser()):
        yield from arguments(parser.prog, rows)


def routes(project):
    project.suite([])
    service = Service(project.root, project.load()[0])
    service.database.close()
    paths = create_app(service, Tokens()).openapi()["paths"]
    return [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]


def test_the_public_surface_is_the_listed_one(project):
    listed = set(Path(__file__).with_name("surface.txt").read_text("utf-8").splitlines())
    found = {*surface(), *routes(project)}
    assert listed - found == set(), "these were promised"
    assert found - listed == set(), "add these to surface.txt, or make them private"
