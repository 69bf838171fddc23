"""Finds the statements that some tests, fixtures, checks and programs rest on, across files.

It reads source alone, so it gives the same for the checkout and for a copy of a git ref.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .jsondata import digest
from .observing import Definition, Place
from .source_code import (
    DEFINITIONS,
    FunctionNode,
    Module,
    SourceHashes,
    Use,
    applies_to_every_test,
    imported_files,
    names_read,
    names_shaped,
    parts_of_functions,
    shape,
)
from .usercode import source_file

WHOLE_FILE = "*"
_NEVER_ON_IMPORT = re.compile(r"if (__name__ ==|(typing\.)?TYPE_CHECKING)")
_KEEPS_ITS_RESULT = re.compile(r"cache|memo|scope=")


class Starts(NamedTuple):
    """Some code is entered at these points."""

    test: Definition | None = None
    """Its name is dotted, where it is a method."""
    definitions: frozenset[Definition] = frozenset()
    """These are followed as far as the application."""
    checks: frozenset[Definition] = frozenset()
    """These are followed into the application too."""
    loaded: frozenset[Path] = frozenset()
    """Of these files, only what takes effect by itself counts."""
    application: frozenset[Path] = frozenset()


class Statements:
    """Holds some statements, each with its file."""

    def __init__(self, files: dict[ast.AST, Path]) -> None:
        self.files = files

    @cached_property
    def hashes(self) -> dict[str, Path]:
        """These stay the same if a statement is moved to another file."""
        return {digest(shape(node)): file for node, file in self.files.items()}

    @cached_property
    def _by_place(self) -> dict[Place, ast.AST]:
        return {
            Place(file, line): node
            for node, file in self.files.items()
            for part in (node, *getattr(node, "decorator_list", []))
            if isinstance(part, ast.stmt | ast.expr)
            for line in range(part.lineno, (part.end_lineno or 0) + 1)
        }

    def __contains__(self, place: Place) -> bool:
        return place in self._by_place

    @cached_property
    def keeping_places(self) -> set[Place]:
        """These lines are in functions that keep what they have read for later callers."""
        keeping = set(filter(_keeps_its_result, self.files))
        return {place for place, node in self._by_place.items() if node in keeping}


def _keeps_its_result(statement: ast.AST) -> bool:
    filled = {
        ast.unparse(node.value)
        for node in ast.walk(statement)
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    }
    for node in ast.walk(statement):
        decorators = " ".join(map(ast.unparse, getattr(node, "decorator_list", [])))
        if isinstance(node, ast.Global) or _KEEPS_ITS_RESULT.search(decorators):
            return True
        # as in `if name not in LOADED: LOADED[name] = ...`
        if isinstance(node, ast.Compare) and ast.unparse(node.comparators[0]) in filled:
            return True
    return False


class CodeInUse(SourceHashes):
    """Follows names from some starting points through the files of one project."""

    def __init__(self, root: Path, folders: Sequence[Path]) -> None:
        super().__init__(folders, typed=False)
        self._root = root
        self._imports: dict[Path, set[Path]] = {}
        self._found: dict[Starts, Statements] = {}

    def _dotted(self, file: Path) -> str:
        folders = (self._root, *self._folders, file.parent)
        base = next(folder for folder in folders if file.is_relative_to(folder))
        return ".".join(file.relative_to(base).parts).removesuffix(".py").removesuffix(".__init__")

    def _module_at(self, file: Path) -> Module | None:
        """Reads a module by its path, since several may be called `conftest`."""
        if str(file) not in self._modules:
            self._add_module(str(file), self._dotted(file), file if file.is_file() else None)
        return self._modules[str(file)]

    def _module(self, name: str) -> Module | None:
        return self._module_at(Path(name)) if Path(name).is_absolute() else super()._module(name)

    def _add_module(self, key: str, name: str, path: Path | None) -> None:
        super()._add_module(key, name, path)
        module = self._modules[key]
        if module is None or module.path.with_name("__init__.py").is_file():
            return
        # A script imports from its own folder first, and so does a test outside a package.
        for uses in module.imports.values():
            for position, use in enumerate(uses):
                beside = source_file(use.module, [module.path.parent])
                if beside and beside != source_file(use.module, self._folders):
                    uses[position] = Use(str(beside), use.name)

    def with_imports(self, files: Iterable[Path]) -> set[Path]:
        """Returns these modules, and all in the project that they import."""
        found = set()
        for file in files:
            if file not in self._imports and file.suffix == ".py" and file.is_file():
                folders = [*self._folders, file.parent]
                imported = imported_files(self._dotted(file), folders, file)
                self._imports[file] = set(imported.values())
            found |= {file, *self._imports.get(file, ())}
        return found

    def defines(self, definition: Definition) -> bool:
        """Says whether the file is there, and has such a name."""
        module = self._module_at(definition.file)
        return module is not None and definition.name in (WHOLE_FILE, *module.statements)

    def statements(self, starts: Starts) -> Statements:
        """Returns all that the code rests on, apart from a test's rows of parameters."""
        if starts not in self._found:
            self._found[starts] = Statements(self._find(starts))
        return self._found[starts]

    def used_by(self, starts: Starts) -> Statements:
        """Returns the same without the test itself, or if there is none, the checks themselves."""
        own: Collection[ast.AST]
        if starts.test:
            function = self._parts_of(starts.test)
            own = function[1] if function else []
        else:
            own = self._defined(one for one in starts.checks if one.name != WHOLE_FILE)
        files = self.statements(starts).files
        return Statements({node: file for node, file in files.items() if node not in own})

    def _find(self, starts: Starts) -> dict[ast.AST, Path]:
        entered = [*starts.definitions, *starts.checks, *filter(None, [starts.test])]
        loaded = self.with_imports({*starts.loaded, *(one.file for one in entered)})
        nodes: dict[ast.AST, Path] = {
            statement: file
            for file in loaded - starts.application
            if (module := self._module_at(file))
            for statement in module.body
            if _takes_effect(statement, module)
        }
        if starts.test and (function := self._parts_of(starts.test)):
            nodes |= dict.fromkeys(function[1], starts.test.file)
        nodes |= self._defined(starts.definitions)
        return self._behind(nodes, starts.application) | self._behind(
            self._defined(starts.checks), ()
        )

    def _parts_of(self, test: Definition) -> tuple[FunctionNode, list[ast.AST]] | None:
        module = self._module_at(test.file)
        return parts_of_functions(module).get(test.name) if module else None

    def _defined(self, definitions: Iterable[Definition]) -> dict[ast.AST, Path]:
        return {
            statement: file
            for file, name in definitions
            if (module := self._module_at(file))
            for statement in (
                module.body if name == WHOLE_FILE else module.statements.get(name, [])
            )
            if not isinstance(statement, ast.Import | ast.ImportFrom) and shape([statement])
        }

    def _behind(self, nodes: dict[ast.AST, Path], stops: Collection[Path]) -> dict[ast.AST, Path]:
        uses = [Use(str(file), name) for node, file in nodes.items() for name in names_read(node)]
        uses += [Use(use.module, ()) for use in uses if use.name == ("globals",)]
        behind = self._statements_behind(uses, stops)
        return nodes | {statement: module.path for statement, module in behind.items()}

    def rows(self, test: Definition, application: Collection[Path]) -> Statements:
        """Returns what a test's parameters rest on. Each item of a list stands by itself."""
        function = self._parts_of(test)
        module = self._module_at(test.file)
        if function is None or module is None:
            return Statements({})
        owners = [function[0], *module.statements.get(test.name.partition(".")[0], [])]
        marks: dict[ast.AST, Path] = {
            argument: test.file
            for owner in owners
            for mark in getattr(owner, "decorator_list", [])
            if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize")
            for argument in (*mark.args, *mark.keywords)
        }
        found = self._behind(marks, application)
        return Statements({item: file for node, file in found.items() for item in _items(node)})

    def data_files(self, statements: Statements) -> set[Path]:
        """Returns the files that these statements name, for code whose reads cannot be seen."""
        modules = {node: self._module_at(file) for node, file in statements.files.items()}
        return self._data_files({node: module for node, module in modules.items() if module})


def _items(node: ast.AST) -> Iterator[ast.AST]:
    value = node.value if isinstance(node, ast.Assign | ast.keyword) else node
    yield from value.elts if isinstance(value, ast.List | ast.Tuple) else [node]


def _takes_effect(statement: ast.stmt, module: Module) -> bool:
    """Says whether a statement at the top level matters even if nothing names it."""
    shaped = set(names_shaped(statement))
    if isinstance(statement, DEFINITIONS):
        return applies_to_every_test(statement) or statement.name.startswith("pytest_")
    if isinstance(statement, ast.If) and _NEVER_ON_IMPORT.match(ast.unparse(statement)):
        return False
    # What only fills a variable of its own module counts where that variable is used.
    return "pytest_plugins" in shaped or any(
        name in module.imports or isinstance(module.statements[name][0], DEFINITIONS)
        for name in shaped
    )
