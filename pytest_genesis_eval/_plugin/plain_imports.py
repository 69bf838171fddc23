"""Keeps pytest from rewriting the asserts of this package, which costs a fresh machine a second.

pytest rewrites every module of a plugin's package. The import finder that prevents it is visible
to the whole process, so it is installed only when the bulk of the package is about to load.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest


class _PlainFinder:
    """Finds this package's modules before pytest's own finder is asked."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("pytest_genesis_eval."):
            return PathFinder.find_spec(name, path)
        return None


@contextmanager
def plain_imports() -> Iterator[None]:
    """Imports this package's modules from their ordinary bytecode, inside the block."""
    finder = _PlainFinder()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def keep_imports_plain(config: pytest.Config) -> None:
    """Imports plainly until pytest ends, because providers and checks load on demand."""
    stack = ExitStack()
    stack.enter_context(plain_imports())
    config.add_cleanup(stack.close)
