"""Tells us of a module each time that it is loaded, before any thread can use it.

wrapt's hooks fire only once, and tests that restore `sys.modules` have a library loaded again.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Listener = Callable[[ModuleType], None]


def watch_imports(listeners: Mapping[str, Listener]) -> None:
    """Gives each listener the module of that name: now if it is loaded, and whenever it loads.

    A listener runs under the module's import lock, so it must import nothing.
    """
    sys.meta_path.insert(0, _Finder(listeners))
    for name, listener in listeners.items():
        if sys.modules.get(name):
            listener(import_module(name))  # This waits for a thread that is still loading it.


class _Finder:
    def __init__(self, listeners: Mapping[str, Listener]) -> None:
        self._listeners = listeners

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._listeners:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            # Python 3.11 still takes a finder that has only `find_module`.
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                loader: Any = spec.loader and _Loader(spec.loader, self._listeners[name])
                spec.loader = loader
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, listener: Listener) -> None:
        self._loader = loader
        self._listener = listener

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._listener(module)
