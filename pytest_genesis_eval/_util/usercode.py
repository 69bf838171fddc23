"""Finds and calls users' functions, which are always named `module:function`."""

import asyncio
import importlib
import importlib.util
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from importlib.machinery import ModuleSpec, PathFinder
from itertools import pairwise
from pathlib import Path
from socket import gaierror
from types import FrameType, ModuleType
from typing import Any, TypeVar

from .errors import InputError, NoMeasurement, suggest
from .files import shown
from .jsondata import digest
from .observing import expect_users_code

T = TypeVar("T")
_PACKAGE = str(Path(__file__).parent.parent)
# A traceback leaves out the frames of this package and of Python's import machinery.
_HIDDEN_FRAMES = (_PACKAGE, "<frozen")
_PYTESTS_PACKAGES = {"_pytest", "pluggy"}
_importing = threading.RLock()
_STATUSES_OF_AN_OUTAGE = (429, 502, 503, 504)
_TRACEBACK_LENGTH = 2000


class Raised(NoMeasurement):
    """A user's function raised an exception."""

    def __init__(self, name: str, error: BaseException) -> None:
        trace = user_traceback(error)
        super().__init__(f"{name} raised an exception:\n{trace}")
        self.kind = type(error).__name__
        self.is_a_crash = isinstance(error, Exception) and not _is_an_outage(error, set())
        """The code broke on what it was given. It was not stopped, nor short of a service."""
        self.failure = f"{name} raised {self.kind}\n{trace[-_TRACEBACK_LENGTH:]}"
        """A sample that fails by it gives this reason."""


def _is_an_outage(error: BaseException | None, seen: set[int]) -> bool:
    """Clients wrap a lost connection in exceptions of their own, so this follows the causes."""
    if error is None or id(error) in seen:
        return False
    seen.add(id(error))
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    if getattr(getattr(error, "response", error), "status_code", None) in _STATUSES_OF_AN_OUTAGE:
        return True
    return isinstance(error, ConnectionError | TimeoutError | gaierror) or any(
        _is_an_outage(one, seen) for one in (error.__cause__, error.__context__, *inner)
    )


def source_file(name: str, folders: Sequence[Path]) -> Path | None:
    """Find the project's file that `module:function` names, without importing it."""
    module_name = name.partition(":")[0]
    stem = module_name.replace(".", "/")
    for folder in folders:
        for file in (folder / f"{stem}/__init__.py", folder / f"{stem}.py"):
            if file.is_file():
                return file
    return None


def _extend_search_path(folders: Sequence[Path]) -> None:
    for folder in folders:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _project_spec(top_name: str, file: Path | None, folders: Sequence[Path]) -> ModuleSpec | None:
    """Look for a top-level module or package, only in the first folder that holds `file`."""
    if file is None:
        return None
    for folder in folders:
        if file.is_relative_to(folder):
            return PathFinder.find_spec(top_name, [str(folder)])
    return None


def _execute(name: str, spec: ModuleSpec | None) -> None:
    """Run a module's code as `import` does: the module stays in `sys.modules` if it succeeds."""
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _is_shadowed(package: str, submodule: str, file: Path) -> bool:
    """Say whether `import` would miss this file, for a namesake that is earlier on the path."""
    spec = importlib.util.find_spec(package)
    folders = spec and spec.submodule_search_locations
    found = source_file(submodule, [Path(folder) for folder in folders or ()])
    return found is None or not found.samefile(file)


def _package_apart(spec: ModuleSpec) -> str:
    """Make a package of one folder alone, and return the name of its own that it has."""
    folders = list(spec.submodule_search_locations or ())
    apart = ModuleSpec(f"{spec.name}_{digest(folders, 8)}", loader=None)
    apart.submodule_search_locations = folders
    sys.modules.setdefault(apart.name, importlib.util.module_from_spec(apart))
    return apart.name


def _import(module_name: str, folders: Sequence[Path]) -> ModuleType:
    """Import a module from the project's folders, or failing that from the installed packages."""
    file = source_file(module_name, folders)
    # The module's own imports are looked for in the same places.
    _extend_search_path(folders)
    if getattr(sys.modules.get(module_name), "__file__", "") == str(file):
        return sys.modules[module_name]  # a thousand cases may name it

    importlib.invalidate_caches()
    top_name, dot, submodule = module_name.partition(".")
    spec = _project_spec(top_name, file, folders)
    if spec is None or file is None:
        return importlib.import_module(module_name)
    if spec.origin is None:  # It is a folder without `__init__.py`.
        if _is_shadowed(top_name, submodule, file):
            top_name = _package_apart(spec)
        return importlib.import_module(top_name + dot + submodule)

    namesake = sys.modules.get(top_name)
    if namesake is not None and getattr(namesake, "__file__", None) != spec.origin:
        # Two suites may each have a `target.py`; neither may get the other's.
        top_name = f"{top_name}_{digest(spec.origin, 8)}"
        spec = importlib.util.spec_from_file_location(top_name, spec.origin)
    if top_name not in sys.modules:
        _execute(top_name, spec)
    return importlib.import_module(top_name + dot + submodule)


def _is_missing(module_name: str, error: BaseException) -> bool:
    """Say whether the module or a package above it was not found, as against one it imports."""
    if not isinstance(error, ModuleNotFoundError):
        return False
    return module_name == error.name or module_name.startswith(f"{error.name}.")


def load(name: str, folders: Sequence[Path]) -> Any:
    """Import and return the object that `module:name` names, or raise an InputError."""
    module_name, _, attribute = name.partition(":")
    expect_users_code()
    try:
        with _importing:
            module = _import(module_name, folders)
    except (Exception, SystemExit) as error:
        if _is_missing(module_name, error):
            searched = ", ".join(shown(folder) for folder in folders)
            raise InputError(
                f"{name}: there is no module {module_name!r} in {searched} or the installed "
                "packages. Check the name, or install your application."
            ) from None
        raise InputError(f"Importing {module_name} failed:\n{user_traceback(error)}") from None
    if not hasattr(module, attribute):
        public_names = [defined for defined in vars(module) if not defined.startswith("_")]
        raise InputError(
            f"{name}: {module_name} has no {attribute!r}. {suggest(attribute, public_names)}"
        )
    return getattr(module, attribute)


def takes(function: Any, count: int) -> bool:
    """Say whether `function` can be called with `count` positional arguments."""
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def user_traceback(error: BaseException) -> str:
    """Format an exception's traceback with only the frames of the user's code and libraries."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith(_HIDDEN_FRAMES)
        and Path(frame.filename).parent.name not in _PYTESTS_PACKAGES
    ]
    return "".join(report.format()).rstrip()


def running_coroutine(stack: Sequence[FrameType]) -> FrameType | None:
    """Find the user's async function in a loop's stack, whose innermost frame comes first."""
    for frame, caller in pairwise(stack):
        code = frame.f_code
        is_a_task = not caller.f_code.co_flags & inspect.CO_COROUTINE
        is_outermost = is_a_task or caller.f_code is call.__code__
        is_async = code.co_flags & inspect.CO_COROUTINE
        if is_async and is_outermost and not code.co_filename.startswith(_PACKAGE):
            return frame
    return None


async def in_thread(function: Callable[[], T]) -> T:
    """Run a function on a new daemon thread, and return its result.

    Unlike `asyncio.to_thread`, this has no pool to fill, and a hung function cannot block exit.
    """
    future: Future[T] = Future()

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function())
        except StopIteration as error:  # which a future cannot carry
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(
        target=copy_context().run, args=[work], daemon=True, name="genesis-call"
    ).start()
    return await asyncio.wrap_future(future)


async def call(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a user's function, sync or async. Whatever it raises is a missing measurement."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        result = await in_thread(lambda: function(*arguments))
        if inspect.isawaitable(result):
            return await result
        return result
    except BaseException as error:  # also sys.exit() and pytest.fail()
        task = asyncio.current_task()
        is_cancelled = task is not None and task.cancelling() > 0
        if is_cancelled or isinstance(error, GeneratorExit):
            raise  # the call was stopped from outside, which is not the function's fault
        raise Raised(name, error) from None
