"""Finds the project's files that a module imports, without running any of it."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from .usercode import source_file

# The examples lie in this package's own repository, where it would count as their code.
_OUR_PACKAGE = __name__.partition(".")[0]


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
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # Importing it will say what is wrong.
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = package[: len(package) - node.level + 1] if node.level else []
            source = ".".join([*parts, node.module] if node.module else parts)
            if source:
                yield source
                yield from (f"{source}.{alias.name}" for alias in node.names)
