"""Finding and calling users' functions, which are always named `module:function`."""

import asyncio
import importlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .errors import InputError, NoMeasurement, suggest
from .files import shown
from .jsondata import digest

T = TypeVar("T")
_PACKAGE = str(Path(__file__).parent.parent)
_importing = threading.RLock()


def source_file(name: str, folders: Sequence[Path]) -> Path | None:
    """The project's file that `module:function` names, found without importing it."""
    stem = name.partition(":")[0].replace(".", "/")
    places = (folder / file for folder in folders for file in (f"{stem}/__init__.py", f"{stem}.py"))
    return next((place for place in places if place.is_file()), None)


def _import(module: str, folders: Sequence[Path]) -> ModuleType:
    top, dot, rest = module.partition(".")
    file = source_file(module, folders)
    homes = [str(folder) for folder in folders if file and file.is_relative_to(folder)][:1]
    # The module's own imports are looked for in the same places.
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
    if getattr(sys.modules.get(module), "__file__", "") == str(file):
        return sys.modules[module]  # a thousand cases may name it
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(top, homes)
    if spec is None or spec.origin is None or spec.loader is None:
        return importlib.import_module(module)
    taken = sys.modules.get(top)
    if taken is not None and getattr(taken, "__file__", None) != spec.origin:
        # Two suites may each have a `target.py`; neither may get the other's.
        top = f"{top}_{digest(spec.origin, 8)}"
        spec = importlib.util.spec_from_file_location(top, spec.origin)
    assert spec is not None
    assert spec.loader is not None
    if top not in sys.modules:
        sys.modules[top] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[top])
        except BaseException:
            del sys.modules[top]
            raise
    return importlib.import_module(top + dot + rest)


def load(name: str, folders: Sequence[Path]) -> Any:
    module, _, attribute = name.partition(":")
    try:
        with _importing:
            found = _import(module, folders)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            places = ", ".join(shown(folder) for folder in folders)
            raise InputError(
                f"{name}: there is no module {module!r} in {places} or the installed packages. "
                "Check the name, or install your application."
            ) from None
        raise InputError(f"Importing {module} failed:\n{user_traceback(error)}") from None
    if not hasattr(found, attribute):
        names = [n for n in vars(found) if not n.startswith("_")]
        raise InputError(f"{name}: {module} has no {attribute!r}. {suggest(attribute, names)}")
    return getattr(found, attribute)


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def user_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [f for f in report.stack if not f.filename.startswith((_PACKAGE, "<frozen"))]
    return "".join(report.format()).rstrip()


async def in_thread(function: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, has no pool to fill, and a hung function cannot block exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration as error:  # which a future cannot carry
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True, name="genesis-call").start()
    return await asyncio.wrap_future(future)


async def call(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a user's function, sync or async. Whatever it raises is a missing measurement."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        result = await in_thread(lambda: function(*arguments))
        return await result if inspect.isawaitable(result) else result
    except BaseException as error:  # also sys.exit() and pytest.fail()
        task = asyncio.current_task()
        if isinstance(error, GeneratorExit) or (task and task.cancelling()):
            raise
        raise NoMeasurement(f"{name} raised an exception:\n{user_traceback(error)}") from None
