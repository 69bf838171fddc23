"""Reads the project's code without running any of it: what it imports, and what it does.

A function's hash covers its own definition and every definition in the project that it uses,
and the data files that these name. It does not cover comments, docstrings, layout or the other
functions in the same file.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os.path import normpath
from pathlib import Path
from typing import Any, NamedTuple

from .annotations import without_annotations
from .jsondata import digest
from .usercode import source_file

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DATA_FILE = re.compile(r"[\w./ -]{1,200}\.(json|jsonl|ya?ml|toml|csv|tsv|txt|md)")
_CHOOSING_MARK = re.compile(r"(pytest\.)?mark\.(parametrize|skip|skipif|xfail)\b")

# The examples lie in this package's own repository, where it would count as their code.
_OUR_PACKAGE = __name__.partition(".")[0]


class Use(NamedTuple):
    """Some code reads this dotted name in this module. With no name, it uses the whole module."""

    module: str
    name: tuple[str, ...]


@dataclass
class Module:
    """Holds one file's top-level names: the statements that shape each, and what it imports."""

    path: Path
    body: list[ast.stmt]
    statements: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, list[Use]] = field(default_factory=lambda: defaultdict(list))


def shape(node: Any) -> Any:
    """Returns a syntax tree as JSON that is the same in every version of Python."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, list):
        return [shape(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    # Newer versions add fields, which are empty in code that older ones can read.
    fields = {name: shape(value) for name, value in ast.iter_fields(node) if value}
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


def names_read(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """Yields the dotted names in some code."""
    name = _dotted_name(node)
    if name:
        yield name
        return
    for child in ast.iter_child_nodes(node):
        yield from names_read(child)


def names_shaped(node: ast.AST) -> Iterator[str]:
    """Yields the names that a statement sets or changes: `WORDS = []`, `WORDS.append("x")`."""
    if isinstance(node, DEFINITIONS):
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
        yield from names_shaped(child)


def _names_called(statement: ast.stmt) -> Iterator[tuple[str, ...]]:
    """Yields what a top-level statement calls at once: its decorators, or the call that it is."""
    called = getattr(statement, "decorator_list", [])
    if isinstance(statement, ast.Expr):
        called = [statement.value]
    for node in called:
        name = _dotted_name(node.func if isinstance(node, ast.Call) else node)
        if name:
            yield name


def _add_registrations(module: Module, statements: list[ast.stmt]) -> None:
    """Counts `@rule def polite` as shaping `RULES`, where the function `rule` adds to that list."""
    changed_by: dict[str, set[str]] = defaultdict(set)
    for function in statements:
        if isinstance(function, ast.FunctionDef):
            for node in ast.walk(function):
                if not isinstance(node, DEFINITIONS):
                    changed_by[function.name].update(names_shaped(node))
    variables = {
        name
        for name, shaping in module.statements.items()
        if not isinstance(shaping[0], DEFINITIONS)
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


def _read_module(name: str, path: Path, *, typed: bool) -> Module:
    tree = _parsed(path) if typed else without_annotations(_parsed(path))
    module = Module(path, tree.body)
    for statement in tree.body:
        for shaped in set(names_shaped(statement)):
            module.statements[shaped].append(statement)
    _add_registrations(module, tree.body)
    for node in ast.walk(tree):  # Imports inside functions count too.
        if isinstance(node, ast.Import):
            for alias in node.names:
                imported = alias.name if alias.asname else alias.name.partition(".")[0]
                module.imports[alias.asname or imported].append(Use(imported, ()))
        elif isinstance(node, ast.ImportFrom):
            source = _source_of(node, name, path)
            for alias in node.names:
                module.imports[alias.asname or alias.name].append(Use(source, (alias.name,)))
    return module


def definition_hashes(
    path: Path, conftests: Iterable[Path], *, typed: bool = True
) -> Iterator[tuple[str, FunctionNode, str]]:
    """Yields each function and method of a test file: its dotted name, its tree and its hash.

    The hash covers what it uses or runs under, in its file and in the `conftests`: helpers,
    constants, fixtures, decorators and the rest of its class. It leaves out its name, its
    parameters' values and its skips. Unless it is `typed`, it leaves out annotations too.
    """
    module = _read_module("", path, typed=typed)
    own = _in_order(module)
    around_all: list[ast.AST] = [one for one in own if applies_to_every_test(one)]
    for conftest in (_read_module("", one, typed=typed) for one in conftests):
        around_all += [one for one in _in_order(conftest) if applies_to_every_test(one)]
        for name, statements in conftest.statements.items():
            module.statements[name] += statements
    for name, function, around in _functions_in(module, own, "", around_all):
        parts = _parts_of(function, around)
        used: set[ast.AST] = set()
        waiting = list(parts)
        while waiting:
            for node in ast.walk(waiting.pop()):
                fresh = set(module.statements.get(_word_in(node), [])) - used
                used |= fresh
                waiting.extend(fresh)
        yield name, function, digest([shape(parts), sorted(digest(shape(one)) for one in used)])


def _parts_of(function: FunctionNode, around: list[ast.AST]) -> list[ast.AST]:
    body = [statement for statement in function.body if not _is_docstring(statement)]
    return [function.args, *body, *_decorators(function), *around]


def parts_of_functions(module: Module) -> dict[str, tuple[FunctionNode, list[ast.AST]]]:
    """Returns a test file's functions by their dotted names, each with the code that it runs."""
    functions = _functions_in(module, _in_order(module), "", [])
    return {name: (function, _parts_of(function, around)) for name, function, around in functions}


def _in_order(module: Module) -> list[ast.stmt]:
    statements = {statement for shaping in module.statements.values() for statement in shaping}
    return sorted(statements, key=lambda one: (one.lineno, one.col_offset))


def _word_in(node: ast.AST) -> str:
    """Returns the name that a node may refer to. `usefixtures` names a fixture in a string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return "" if node.value.startswith("test") else node.value
    return getattr(node, "id", None) or getattr(node, "arg", None) or ""


def applies_to_every_test(statement: ast.stmt) -> bool:
    """Says whether pytest applies a statement to tests that do not name it."""
    if isinstance(statement, FunctionNode):
        is_autouse = any("autouse" in ast.unparse(one) for one in statement.decorator_list)
        return is_autouse or statement.name in ("setup_module", "setup_function")
    return "pytestmark" in names_shaped(statement)


def _decorators(definition: FunctionNode | ast.ClassDef) -> list[ast.expr]:
    """Returns the decorators that may change what a test does when it runs."""
    return [one for one in definition.decorator_list if not _CHOOSING_MARK.match(ast.unparse(one))]


def _is_a_test(statement: ast.stmt) -> bool:
    return isinstance(statement, DEFINITIONS) and statement.name.lower().startswith("test")


def _members(module: Module, definition: ast.ClassDef) -> list[ast.stmt]:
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
    module: Module, statements: list[ast.stmt], prefix: str, around: list[ast.AST]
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

    def __init__(self, folders: Sequence[Path], *, typed: bool = True) -> None:
        self.successor: SourceHashes | None = None
        """Code that differs from this later version's only in annotations takes its hash."""
        self._typed = typed
        self.files_read: set[Path] = set()
        self._folders = folders
        self._modules: dict[str, Module | None] = {}
        self._hashes: dict[str, str] = {}

    def of(self, code_name: str) -> str:
        """Returns the hash of `module:name`. What lies outside the project is known by its name."""
        if code_name not in self._hashes:
            module, _, name = code_name.partition(":")
            statements = self._statements_behind([Use(module, (name,))])
            hashes = sorted(digest(shape(statement)) for statement in statements)
            hashes += sorted(map(_text_hash, self._data_files(statements)))
            self._hashes[code_name] = digest([name, hashes] if hashes else code_name)
            # A class may be a schema, whose annotations are its rules.
            is_a_class = any(isinstance(s, ast.ClassDef) and s.name == name for s in statements)
            later = None if is_a_class else self.successor
            if later and later._untyped.of(code_name) == self._untyped.of(code_name):
                self._hashes[code_name] = later.of(code_name)
        return self._hashes[code_name]

    @cached_property
    def _untyped(self) -> "SourceHashes":
        return SourceHashes(self._folders, typed=False)

    @property
    def names_hashed(self) -> list[str]:
        """These are all the `module:name` that have been asked for so far."""
        return list(self._hashes)

    def _module(self, name: str) -> Module | None:
        if name not in self._modules:
            self._add_module(name, name, source_file(name, self._folders))
        return self._modules[name]

    def _add_module(self, key: str, name: str, path: Path | None) -> None:
        self._modules[key] = _read_module(name, path, typed=self._typed) if path else None
        if path:
            self.files_read.add(path)

    def _data_files(self, statements: Mapping[Any, Module]) -> set[Path]:
        """Finds the files whose names stand in this code, beside it or in the project's folders."""
        files = set()
        for statement, module in statements.items():
            for node in ast.walk(statement):
                name = node.value if isinstance(node, ast.Constant) else None
                if isinstance(name, str) and _DATA_FILE.fullmatch(name):
                    paths = [folder / name for folder in (module.path.parent, *self._folders)]
                    files.update([Path(normpath(path)) for path in paths if path.is_file()][:1])
        self.files_read |= files
        return files

    def _statements_behind(
        self, starts: Iterable[Use], left_out: Collection[Path] = ()
    ) -> dict[ast.stmt, Module]:
        statements: dict[ast.stmt, Module] = {}
        seen = set()
        waiting = list(starts)
        while waiting:
            use = waiting.pop()
            if use in seen:
                continue
            seen.add(use)
            for statement, module in self._statements_of(use):
                if module.path in left_out:
                    continue
                statements[statement] = module
                waiting.extend(Use(use.module, name) for name in names_read(statement))
            waiting.extend(self._passed_on(use))
        return statements

    def _statements_of(self, use: Use) -> list[tuple[ast.stmt, Module]]:
        module = self._module(use.module)
        if module is None or not use.name:
            return []
        return [(statement, module) for statement in module.statements.get(use.name[0], [])]

    def _passed_on(self, use: Use) -> Iterator[Use]:
        """Yields where else a name may be defined: in a submodule, or where it is imported from."""
        module = self._module(use.module)
        if not use.name:
            if module is not None:
                yield from (Use(use.module, (name,)) for name in module.statements)
            return
        first, *rest = use.name
        # A package needs no `__init__.py`, so only the submodule's file shows that it is one.
        yield Use(f"{use.module}.{first}", tuple(rest))
        if module is None:
            return
        for source in module.imports.get(first, []):
            yield Use(source.module, (*source.name, *rest))
        for source in module.imports.get("*", []):
            yield Use(source.module, use.name)


def imported_files(
    module: str, folders: Sequence[Path], its_file: Path | None = None
) -> dict[str, Path]:
    """Returns each module in these folders that this one imports, directly or through others."""
    found: dict[str, Path] = {}
    visited = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = its_file if its_file and name == module else source_file(name, folders)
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
