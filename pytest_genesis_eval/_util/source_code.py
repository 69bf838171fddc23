"""Reads the project's code without running any of it: what it imports, and what it does.

A function's hash covers its own definition and every definition in the project that it uses,
and the data files that these name. It does not cover comments, docstrings, layout or the other
functions in the same file.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from .jsondata import digest
from .usercode import source_file

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DATA_FILE = re.compile(r"[\w./ -]{1,200}\.(json|jsonl|ya?ml|toml|csv|tsv|txt|md)")
_CHOOSING_MARK = re.compile(r"(pytest\.)?mark\.(parametrize|skip|skipif|xfail)\b")

# The examples lie in this package's own repository, where it would count as their code.
_OUR_PACKAGE = __name__.partition(".")[0]


class _Use(NamedTuple):
    """Some code reads this dotted name in this module. With no name, it uses the whole module."""

    module: str
    name: tuple[str, ...]


@dataclass
class _Module:
    """Holds one file's top-level names: the statements that shape each, and what it imports."""

    folder: Path
    statements: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, list[_Use]] = field(default_factory=lambda: defaultdict(list))


def _shape(node: Any) -> Any:
    """Returns a syntax tree as JSON that is the same in every version of Python."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, list):
        return [_shape(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    # Newer versions add fields, which are empty in code that older ones can read.
    fields = {name: _shape(value) for name, value in ast.iter_fields(node) if value}
    return [type(node).__name__, fields]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _dotted_name(node: ast.AST) -> tuple[str, ...]:
    """Returns `a.b.c` as its parts, or no parts for an expression that is no dotted name."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute):
        owner = _dotted_name(node.value)
        return (*owner, node.attr) if owner else ()
    return ()


def _names_read(node: ast.AST) -> Iterator[tuple[str, ...]]:
    name = _dotted_name(node)
    if name:
        yield name
        return
    for child in ast.iter_child_nodes(node):
        yield from _names_read(child)


def _names_shaped(node: ast.AST) -> Iterator[str]:
    """Yields the names that a statement sets or changes: `WORDS = []`, `WORDS.append("x")`."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
        return
    changed = None
    if isinstance(getattr(node, "ctx", None), ast.Store):
        changed = node
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        changed = node.value.func
    while isinstance(changed, ast.Attribute | ast.Subscript):
        changed = changed.value
    if isinstance(changed, ast.Name):
        yield changed.id
    for child in ast.iter_child_nodes(node):
        yield from _names_shaped(child)


def _names_called(statement: ast.stmt) -> Iterator[tuple[str, ...]]:
    """Yields what a top-level statement calls at once: its decorators, or the call that it is."""
    called = getattr(statement, "decorator_list", [])
    if isinstance(statement, ast.Expr):
        called = [statement.value]
    for node in called:
        name = _dotted_name(node.func if isinstance(node, ast.Call) else node)
        if name:
            yield name


def _add_registrations(module: _Module, statements: list[ast.stmt]) -> None:
    """Counts `@rule def polite` as shaping `RULES`, where the function `rule` adds to that list."""
    changed_by: dict[str, set[str]] = defaultdict(set)
    for function in statements:
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                if not isinstance(node, _DEFINITIONS):
                    changed_by[function.name].update(_names_shaped(node))
    variables = {
        name
        for name, shaping in module.statements.items()
        if not isinstance(shaping[0], _DEFINITIONS)
    }
    for statement in statements:
        for first, *_ in _names_called(statement):
            for name in variables & {first, *changed_by[first]}:
                module.statements[name].append(statement)


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.parse("")  # It defines nothing that could run, and importing it will say why.


def _source_of(node: ast.ImportFrom, module: str, path: Path) -> str:
    """Returns the full name of what stands after `from`, in the module of this name and file."""
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    parts = package[: len(package) - node.level + 1] if node.level else []
    return ".".join([*parts, node.module] if node.module else parts)


def _read_module(name: str, path: Path) -> _Module:
    module = _Module(path.parent)
    tree = _parsed(path)
    for statement in tree.body:
        for shaped in set(_names_shaped(statement)):
            module.statements[shaped].append(statement)
    _add_registrations(module, tree.body)
    for node in ast.walk(tree):  # Imports inside functions count too.
        if isinstance(node, ast.Import):
            for alias in node.names:
                imported = alias.name if alias.asname else alias.name.partition(".")[0]
                module.imports[alias.asname or imported].append(_Use(imported, ()))
        elif isinstance(node, ast.ImportFrom):
            source = _source_of(node, name, path)
            for alias in node.names:
                module.imports[alias.asname or alias.name].append(_Use(source, (alias.name,)))
    return module


def definition_hashes(
    path: Path, conftests: Iterable[Path]
) -> Iterator[tuple[str, FunctionNode, str]]:
    """Yields each function and method of a test file: its dotted name, its tree and its hash.

    The hash covers what it uses or runs under, in its file and in the `conftests`: helpers,
    constants, fixtures, decorators and the rest of its class. It leaves out its name, its
    parameters' values and its skips.
    """
    module = _read_module("", path)
    own = _in_order(module)
    around_all: list[ast.AST] = [one for one in own if _applies_to_every_test(one)]
    for conftest in (_read_module("", one) for one in conftests):
        around_all += [one for one in _in_order(conftest) if _applies_to_every_test(one)]
        for name, statements in conftest.statements.items():
            module.statements[name] += statements
    for name, function, around in _functions_in(module, own, "", around_all):
        parts: list[ast.AST] = [function.args, *function.body, *_decorators(function), *around]
        used: set[ast.AST] = set()
        waiting = list(parts)
        while waiting:
            for node in ast.walk(waiting.pop()):
                fresh = set(module.statements.get(_word_in(node), [])) - used
                used |= fresh
                waiting.extend(fresh)
        yield name, function, digest([_shape(parts), sorted(digest(_shape(one)) for one in used)])


def _in_order(module: _Module) -> list[ast.stmt]:
    statements = {statement for shaping in module.statements.values() for statement in shaping}
    return sorted(statements, key=lambda one: (one.lineno, one.col_offset))


def _word_in(node: ast.AST) -> str:
    """Returns the name that a node may refer to. `usefixtures` names a fixture in a string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return "" if node.value.startswith("test") else node.value
    return getattr(node, "id", None) or getattr(node, "arg", None) or ""


def _applies_to_every_test(statement: ast.stmt) -> bool:
    if isinstance(statement, FunctionNode):
        is_autouse = any("autouse" in ast.unparse(one) for one in statement.decorator_list)
        return is_autouse or statement.name in ("setup_module", "setup_function")
    return "pytestmark" in _names_shaped(statement)


def _decorators(definition: FunctionNode | ast.ClassDef) -> list[ast.expr]:
    """Returns the decorators that may change what a test does when it runs."""
    return [one for one in definition.decorator_list if not _CHOOSING_MARK.match(ast.unparse(one))]


def _is_a_test(statement: ast.stmt) -> bool:
    return isinstance(statement, _DEFINITIONS) and statement.name.lower().startswith("test")


def _members(module: _Module, definition: ast.ClassDef) -> list[ast.stmt]:
    """Returns a class's statements, after those that it inherits from classes in the same file."""
    inherited = [
        member
        for base in definition.bases
        for parent in module.statements.get(_word_in(base), [])
        if isinstance(parent, ast.ClassDef) and parent.lineno < definition.lineno
        for member in _members(module, parent)
    ]
    return [*inherited, *definition.body]


def _functions_in(
    module: _Module, statements: list[ast.stmt], prefix: str, around: list[ast.AST]
) -> Iterator[tuple[str, FunctionNode, list[ast.AST]]]:
    """Yields each function by its dotted name, with the code `around` it that it runs under."""
    for statement in statements:
        if isinstance(statement, FunctionNode):
            yield prefix + statement.name, statement, around
        elif isinstance(statement, ast.ClassDef):
            members = _members(module, statement)
            shared = [one for one in members if not _is_a_test(one) and not _is_docstring(one)]
            within = [*around, *_decorators(statement), *shared]
            yield from _functions_in(module, members, f"{prefix}{statement.name}.", within)


def _text_hash(path: Path) -> str:
    return digest(path.read_text("utf-8-sig", errors="replace"))


class SourceHashes:
    """Hashes the functions and classes that are found in these folders, reading each file once."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.files_read: set[Path] = set()
        self._folders = folders
        self._modules: dict[str, _Module | None] = {}
        self._hashes: dict[str, str] = {}

    def of(self, code_name: str) -> str:
        """Returns the hash of `module:name`. What lies outside the project is known by its name."""
        if code_name not in self._hashes:
            module, _, name = code_name.partition(":")
            statements = self._statements_behind(_Use(module, (name,)))
            hashes = sorted(digest(_shape(statement)) for statement in statements)
            hashes += sorted(map(_text_hash, self._data_files(statements)))
            self._hashes[code_name] = digest([name, hashes] if hashes else code_name)
        return self._hashes[code_name]

    @property
    def names_hashed(self) -> list[str]:
        """These are all the `module:name` that have been asked for so far."""
        return list(self._hashes)

    def _module(self, name: str) -> _Module | None:
        if name not in self._modules:
            path = source_file(name, self._folders)
            self._modules[name] = _read_module(name, path) if path else None
            if path:
                self.files_read.add(path)
        return self._modules[name]

    def _data_files(self, statements: dict[ast.stmt, _Module]) -> set[Path]:
        """Finds the files whose names stand in this code, beside it or in the project's folders."""
        files = set()
        for statement, module in statements.items():
            for node in ast.walk(statement):
                name = node.value if isinstance(node, ast.Constant) else None
                if isinstance(name, str) and _DATA_FILE.fullmatch(name):
                    paths = [folder / name for folder in (module.folder, *self._folders)]
                    files.update([Path(normpath(path)) for path in paths if path.is_file()][:1])
        self.files_read |= files
        return files

    def _statements_behind(self, start: _Use) -> dict[ast.stmt, _Module]:
        statements: dict[ast.stmt, _Module] = {}
        seen = set()
        waiting = [start]
        while waiting:
            use = waiting.pop()
            if use in seen:
                continue
            seen.add(use)
            for statement, module in self._statements_of(use):
                statements[statement] = module
                waiting.extend(_Use(use.module, name) for name in _names_read(statement))
            waiting.extend(self._passed_on(use))
        return statements

    def _statements_of(self, use: _Use) -> list[tuple[ast.stmt, _Module]]:
        module = self._module(use.module)
        if module is None or not use.name:
            return []
        return [(statement, module) for statement in module.statements.get(use.name[0], [])]

    def _passed_on(self, use: _Use) -> Iterator[_Use]:
        """Yields where else a name may be defined: in a submodule, or where it is imported from."""
        module = self._module(use.module)
        if not use.name:
            if module is not None:
                yield from (_Use(use.module, (name,)) for name in module.statements)
            return
        first, *rest = use.name
        # A package needs no `__init__.py`, so only the submodule's file shows that it is one.
        yield _Use(f"{use.module}.{first}", tuple(rest))
        if module is None:
            return
        for source in module.imports.get(first, []):
            yield _Use(source.module, (*source.name, *rest))
        for source in module.imports.get("*", []):
            yield _Use(source.module, use.name)


def imported_files(module: str, folders: Sequence[Path]) -> dict[str, Path]:
    """Returns each module in these folders that this one imports, directly or through others."""
    found: dict[str, Path] = {}
    visited = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = source_file(name, folders)
        if name in visited or path is None:
            continue
        visited.add(name)
        for imported in (*_names_imported(name, path), *_packages_above(name)):
            file = source_file(imported, folders)
            if file is not None and imported.partition(".")[0] != _OUR_PACKAGE:
                found[imported] = file
                waiting.append(imported)
    return found


def _packages_above(name: str) -> Iterator[str]:
    while "." in name:
        name = name.rpartition(".")[0]
        yield name


def _names_imported(module: str, path: Path) -> Iterator[str]:
    for node in ast.walk(_parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (source := _source_of(node, module, path)):
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)
