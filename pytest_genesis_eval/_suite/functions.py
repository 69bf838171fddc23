"""A test function that takes the `genesis` fixture is a case of the suite whose folder it is in.

Only pytest can list such cases. The files alone show where they may be, and what their code is.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any, NamedTuple

from .._checks.identity import CheckInfo, Identity
from .._models.messages import Chat
from .._util.jsondata import digest, dump, shorten
from .._util.source_code import definition_hashes
from .case import Case
from .layout import SETTINGS_FILE, TEST_FILE, files_in_suite
from .signatures import Signature
from .task import Task
from .written_suite import WrittenSuite

FIXTURE = "genesis"
FUNCTION_KIND = "test function"
_SLOT = "test"
_DETAIL_LENGTH = 60
_SEPARATOR = "::"
_KNOWN_BY_REPR = (str, bytes, Number, Enum, PurePath, date, timedelta, range)
_TEST_NAME = re.compile(r"(Test\w*\.)*test\w*")


class WrittenFunction(NamedTuple):
    """One function of a test file is written like this."""

    code: str
    """This is a hash of its body, and of all that it uses in the same file."""
    takes_the_fixture: bool
    is_a_test: bool
    """pytest collects it, if its rules for names are the usual ones."""
    is_marked: bool
    """One of its decorators speaks of a skip or an xfail."""
    asserts: tuple[ast.stmt, ...]
    """These are its `assert` statements and its calls of `check`, in the order of their lines."""

    @property
    def checks(self) -> list[CheckInfo]:
        """The whole function is one check. So is getting past each assert but the last."""
        key = Identity(None, self.code).key(FUNCTION_KIND)
        checks = [CheckInfo(key=key, kind=FUNCTION_KIND, code=self.code, slot=_SLOT)]
        for number, statement in enumerate(self.asserts[:-1]):
            key = Identity(number, self.code).key("assert")
            detail = shorten(ast.unparse(statement).removeprefix("assert "), _DETAIL_LENGTH)
            checks.append(CheckInfo(key=key, kind="assert", detail=detail, slot=f"assert {number}"))
        return checks

    def slots_failed_at(self, line: int) -> list[str]:
        """Returns the checks that a failure on this line leaves unmet."""
        earlier = enumerate(self.asserts[:-1])
        return [_SLOT, *(f"assert {n}" for n, one in earlier if (one.end_lineno or 0) >= line)]


NOT_IN_ITS_FILE = WrittenFunction("not in its own file", True, True, False, ())


def _asserts_in(function: ast.AST) -> tuple[ast.stmt, ...]:
    found = [
        node
        for node in ast.walk(function)
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.Expr) and ast.unparse(node).startswith(f"{FIXTURE}.check("))
    ]
    return tuple(sorted(found, key=lambda statement: statement.lineno))


def read_functions(path: Path, *, typed: bool = True) -> dict[str, WrittenFunction]:
    """Returns a file's functions and methods by their dotted names."""
    functions = {}
    for name, node, code in definition_hashes(path, _conftests_above(path), typed=typed):
        arguments = [one.arg for one in (*node.args.args, *node.args.kwonlyargs)]
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        is_marked = "skip" in decorators or "xfail" in decorators
        is_a_test = bool(_TEST_NAME.fullmatch(name)) and "fixture(" not in f"{decorators}("
        functions[name] = WrittenFunction(
            code, FIXTURE in arguments, is_a_test, is_marked, _asserts_in(node)
        )
    return functions


def read_old_functions(path: Path, present: Path) -> dict[str, WrittenFunction]:
    """Reads an old version of the `present` file. A change of annotations alone is taken over."""
    functions = read_functions(path)
    news = read_functions(present) if present.is_file() else {}
    changed = [n for n, old in functions.items() if n in news and news[n].code != old.code]
    if changed:
        then, now = (read_functions(file, typed=False) for file in (path, present))
        for name in changed:
            if then[name].code == now[name].code:
                functions[name] = news[name]._replace(is_marked=functions[name].is_marked)
    return functions


def _conftests_above(path: Path) -> Iterator[Path]:
    """Yields the files of its own suite in which a test file finds fixtures."""
    for folder in path.parents:
        if (folder / "conftest.py").is_file():
            yield folder / "conftest.py"
        if (folder / SETTINGS_FILE).is_file():
            return


def function_files(folder: Path, named: set[Path]) -> list[Path]:
    """Returns a suite's test files in which some function takes the fixture."""
    return [
        path
        for path in files_in_suite(folder, named, TEST_FILE.fullmatch)
        if FIXTURE.encode() in path.read_bytes()
        and any(one.takes_the_fixture for one in read_functions(path).values())
    ]


def file_in_id(case_id: str) -> str | None:
    """Returns the file in a test function's id. No other case's id can have one."""
    file, separator, _ = case_id.partition(_SEPARATOR)
    return file if separator else None


def function_in_id(case_id: str) -> str:
    """Returns the dotted name in an id such as `test_shop.py::TestRefund::test_late[A17]`."""
    return ".".join(case_id.partition("[")[0].split(_SEPARATOR)[1:])


def function_id(file: str, dotted_name: str) -> str:
    """Returns the id of a function without parameters."""
    return _SEPARATOR.join([file, *dotted_name.split(".")])


def function_signature(
    case_id: str, function: WrittenFunction, parameters: Iterable[Any] = ()
) -> Signature:
    """Describes a test function for the gate, which knows it by its name or else by its code."""
    name = function_in_id(case_id)
    values = [case_id.partition("[")[2], *map(_as_text, parameters)]
    fingerprint = digest([function.code, values])
    return Signature(
        inputs=digest([name, values]),
        sent_inputs=fingerprint,
        text=" ".join([name, *values[1:]])[:200].strip(),
        checks=function.checks,
        fingerprint=fingerprint,
    )


def _as_text(value: Any) -> str:
    """Writes a parameter as JSON. Any other object is left to `row_hash`."""
    with suppress(TypeError, ValueError, RecursionError):
        return dump(value)
    return ""


def is_json(parameters: Iterable[Any]) -> bool:
    """Says whether a test's signature covers all of these parameters."""
    return all(map(_as_text, parameters))


def row_hash(parameters: Iterable[Any], kinds: list[Any]) -> str | None:
    """Hashes parameters of any kind, or returns None if one keeps its state to itself.

    The classes and functions that it meets are added to `kinds`.
    """

    def described(value: Any) -> Any:
        if value is None or isinstance(value, _KNOWN_BY_REPR):
            return repr(value)
        if isinstance(value, re.Pattern):  # Its repr is cut short.
            return [repr(value.pattern), value.flags]
        if isinstance(value, Mapping):
            return [[described(key), described(item)] for key, item in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(dump(described(item)) for item in value)
        if isinstance(value, type | FunctionType) and "<" not in value.__qualname__:
            kinds.append(value)
            return value.__qualname__
        kinds.append(type(value))
        if isinstance(value, list | tuple):
            return list(map(described, value))
        if is_dataclass(value):
            state = {field.name: getattr(value, field.name) for field in fields(value)}
        else:
            state = {} if callable(value) else vars(value)
        if not state:
            raise TypeError
        return [type(value).__qualname__, described(state)]

    with suppress(TypeError, AttributeError, RecursionError):
        return digest(described(list(parameters)))
    return None


def function_task(suite: WrittenSuite, case_id: str) -> Task:
    """Makes the task of a test function, which has no messages or checks that we could run."""
    return Task(
        id=case_id,
        case=Case(),
        chat=Chat(),
        sent_prompt=None,
        attachments=[],
        turns=[],
        answers_tools=False,
        schema=None,
        tools=None,
        checks=[],
        thresholds=suite.settings.thresholds,
        label=None,
        label_position=0,
        preset=None,
        judged_intent=False,
    )
