"""Sees which of the project's files users' code opens, loads and runs, and on whose behalf.

Python cannot remove an audit hook, and calls it for many other events. So ours is added only once a
project is watched, and users' code is about to run.
"""

import asyncio
import inspect
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from opcode import opmap
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

_STARTS_A_PROGRAM = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn"})
_EVENTS = _STARTS_A_PROGRAM | {"open", "exec", "sqlite3.connect"}
_BETWEEN_WORDS = re.compile(r"[\s=;|&<>()`]+")
_PACKAGE = str(Path(__file__).parent.parent) + os.sep
_RUNNERS = (_PACKAGE, f"{os.sep}_pytest{os.sep}", f"{os.sep}pluggy{os.sep}")
_RUNS_A_LOOP = asyncio.BaseEventLoop.run_forever.__code__
_NEVER_THE_PROJECTS = {"site-packages", "node_modules", "__pycache__", ".git", ".genesis"}


class Place(NamedTuple):
    """The project's code was running at this line."""

    file: Path
    line: int


class Read(NamedTuple):
    """One of the project's files was used."""

    file: Path
    places: tuple[Place, ...] = ()
    """This code used it, the innermost first. In an import, it ends at the module's own line."""
    is_run: bool = False
    """It is a program, or a module that no `import` statement names."""
    by_check: bool = False


class Definition(NamedTuple):
    """A file has a function or a class of this name at its top level."""

    file: Path
    name: str


@dataclass
class Observation:
    """Holds what was seen of one piece of work, such as all the samples of a case."""

    reads: set[Read] = field(default_factory=set)
    checks: set[Definition] = field(default_factory=set)
    """These functions were called as checks."""
    requesters: set[Path] = field(default_factory=set)
    """A request to a model was made through the code in these files."""


@dataclass
class _Process:
    tops: tuple[str, ...] = ()
    has_users_code: bool = False
    has_hook: bool = False
    written: set[Path] = field(default_factory=set)
    on_main_thread: Observation | None = None
    reads_at: dict[Place, set[Read]] = field(default_factory=lambda: defaultdict(set))
    unowned_at: dict[Place, set[Read]] = field(default_factory=lambda: defaultdict(set))


_process = _Process()
_observation: ContextVar[Observation | None] = ContextVar("genesis_observation", default=None)
_in_check: ContextVar[bool] = ContextVar("genesis_in_check", default=False)


def top_of(root: Path) -> Path:
    """Returns the top of the repository that holds a project, or else the project's own root."""
    return next((path for path in (root, *root.parents) if (path / ".git").exists()), root)


def watch(root: Path) -> None:
    """Starts to look at the files of the project that has this root."""
    top = f"{top_of(root)}".removesuffix(os.sep) + os.sep
    if top not in _process.tops:
        _process.tops += (top,)
        _project_file.cache_clear()
    _add_hook_if_needed()


def expect_users_code() -> None:
    """Says that some of the project's code is about to be imported."""
    _process.has_users_code = True
    _add_hook_if_needed()


def _add_hook_if_needed() -> None:
    if _process.tops and _process.has_users_code and not _process.has_hook:
        _process.has_hook = True
        sys.addaudithook(_audit)


class ConftestAlarm:
    """As an import finder, this finds nothing. It hears of a conftest file before that runs."""

    def find_spec(self, name: str, *_: object) -> None:
        """Leaves every module to the other finders."""
        if name.endswith("conftest"):
            expect_users_code()


@cache
def _project_file(name: str) -> Path | None:
    top = next((top for top in _process.tops if name.startswith(top)), None)
    if top is None or name.startswith(_PACKAGE):
        return None
    is_installed = sys.prefix.startswith(top) and name.startswith(sys.prefix + os.sep)
    if is_installed or not _NEVER_THE_PROJECTS.isdisjoint(Path(name.removeprefix(top)).parts):
        return None
    return Path(name)


def _file_named(name: Any) -> Path | None:
    # Links are not followed, so that a file is spelt as the project's root is.
    return _project_file(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100


def definition_of(value: Any) -> Definition | None:
    """Returns where a function or a class is written, if that is in the project."""
    value = inspect.unwrap(getattr(value, "func", value))  # A partial has its function in `func`.
    if not inspect.isroutine(value) and not inspect.isclass(value):
        value = type(value)
    try:
        file = _project_file(inspect.getfile(value))
    except (TypeError, OSError):  # It is built in.
        return None
    return Definition(file, value.__qualname__.partition(".")[0]) if file else None


@contextmanager
def observing(observation: Observation | None) -> Iterator[None]:
    """Credits what this block uses, and the tasks that it starts, to an observation."""
    token = _observation.set(observation)
    try:
        yield
    finally:
        _observation.reset(token)


@contextmanager
def observing_test(observation: Observation | None) -> Iterator[None]:
    """Does the same for a test, of which one runs at a time, and so also for its threads."""
    before, _process.on_main_thread = _process.on_main_thread, observation
    try:
        yield
    finally:
        _process.on_main_thread = before


def _current() -> Observation | None:
    return _observation.get() or _process.on_main_thread


@contextmanager
def checking(function: Any) -> Iterator[None]:
    """Says that this function is called as a check in the block."""
    observation = _current()
    if observation and (definition := definition_of(function)):
        observation.checks.add(definition)
    token = _in_check.set(True)
    try:
        yield
    finally:
        _in_check.reset(token)


def note_checks_files(files: Iterable[Path]) -> None:
    """Notes files that we have read for a check. A folder stands for all that is in it."""
    if observation := _current():
        paths = [path for file in files for path in (file, *file.rglob("*")) if path.is_file()]
        found = map(_file_named, paths)
        observation.reads.update(Read(file, by_check=True) for file in found if file)


def note_checks_command(words: Iterable[str], folder: Path) -> None:
    """Notes the project's files in a command that we run for a check, in this folder."""
    if observation := _current():
        files = _files_in_command(words, folder)
        observation.reads.update(Read(file, is_run=True, by_check=True) for file in files)


def _files_in_command(words: Iterable[Any], folder: Any) -> Iterator[Path]:
    # One word may be a whole line for a shell, or a flag with its value.
    whole = [os.fsdecode(word) for word in words]
    parts = [part.strip("'\"") for word in whole for part in _BETWEEN_WORDS.split(word) if part]
    names = [*whole, *parts]
    search_path = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    for flag, module in pairwise(parts):
        if flag == "-m":
            stems = [Path(base, *module.split(".")) for base in ["", *search_path]]
            names += [f"{stem}{ending}" for stem in stems for ending in (".py", "/__main__.py")]
    programs = {*whole[:1], *parts[:1]}
    names += [f"{base}/{program}" for base in os.get_exec_path() for program in programs]
    for name in names:
        with suppress(OSError, ValueError):  # The word is too long or too odd for a file's name.
            path = Path(os.fsdecode(folder or ""), name)
            if path.is_file() and (file := _file_named(path)):
                yield file


def note_request() -> None:
    """Notes the code through which the present request to a model is made."""
    observation = _current()
    if observation is None or _in_check.get():
        return
    frames = list(_stack(sys._getframe()))
    if observation is _process.on_main_thread:
        # The code that started this thread or task is waiting for it, and is not on its stack.
        frames += _stack(sys._current_frames().get(threading.main_thread().ident or 0))
        loops = {frame.f_locals["self"] for frame in frames if frame.f_code is _RUNS_A_LOOP}
        with suppress(RuntimeError):  # No loop is running in this thread.
            loops.add(asyncio.get_running_loop())
        for task in (task for loop in loops for task in asyncio.all_tasks(loop)):
            frames += _awaiting(task.get_coro())
    files = (_project_file(frame.f_code.co_filename) for frame in frames)
    observation.requesters.update(file for file in files if file)


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _awaiting(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def reads_by_place(*, only_unowned: bool) -> list[tuple[Place, set[Read]]]:
    """Returns what this process has read so far, since a module or a cache reads only once.

    A read stands under each of its places. Those that were made for no observation, as in an
    import or a shared fixture, can be had apart, each under its outermost place.
    """
    return list((_process.unowned_at if only_unowned else _process.reads_at).items())


def was_written(file: Path) -> bool:
    """Says whether the project's code has, in this run, made the file's contents."""
    return file in _process.written


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        # What a hook raises would take the place of the call's own result or error.
        with suppress(OSError, TypeError, ValueError):
            _note(event, arguments, sys._getframe(1))


def _note(event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
    if event in _STARTS_A_PROGRAM:
        if _places(frame):
            for program in _files_in_command(*_command_and_folder(event, arguments)):
                _add(program, frame, is_run=True)
    elif event == "exec":
        file = _project_file(getattr(arguments[0], "co_filename", ""))
        if file and not _is_an_import_statement(frame):
            _add(file, frame, is_run=True)
    elif not isinstance(arguments[0], int):
        file = _file_named(arguments[0])
        if file is None:
            return
        if event == "open" and arguments[2] & (os.O_TRUNC | os.O_EXCL):
            if _places(frame):
                _process.written.add(file)
        elif event == "open" and arguments[2] & os.O_WRONLY:
            return
        elif file.suffix != ".py":
            _add(file, frame, is_run=False)
        elif _is_of_pathlib(frame) or _project_file(frame.f_code.co_filename):
            # Imports and tracebacks open modules too.
            _add(file, frame, is_run=True)


def _is_of_pathlib(frame: FrameType) -> bool:
    """From Python 3.13 on, pathlib is a package."""
    return bool(frame.f_globals.get("__name__", "").partition(".")[0] == "pathlib")


def _command_and_folder(event: str, arguments: tuple[Any, ...]) -> tuple[list[Any], Any]:
    if event == "os.system":
        return [arguments[0]], None
    program, line, *others = arguments
    words = [line] if isinstance(line, str | bytes) else list(line)
    return [*filter(None, [program]), *words], others[0] if event == "subprocess.Popen" else None


def _is_an_import_statement(innermost: FrameType) -> bool:
    for frame in _stack(innermost):
        if frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_NAME"]:
            return True
        if _project_file(frame.f_code.co_filename):
            return False
    return False


def _places(innermost: FrameType) -> tuple[Place, ...]:
    """Returns the project's lines behind a call. What we or pytest do for them has none."""
    places = []
    for frame in _stack(innermost):
        name = frame.f_code.co_filename
        if file := _project_file(name):
            places.append(Place(file, frame.f_lineno))
            if frame.f_code.co_name == "<module>":
                break
        elif any(runner in name for runner in _RUNNERS):
            break
    return tuple(places)


def _add(file: Path, frame: FrameType, *, is_run: bool) -> None:
    places = _places(frame)
    if not places:
        return
    read = Read(file, places, is_run, _in_check.get())
    for place in places:
        _process.reads_at[place].add(read)
    # A module is imported once, for whoever comes first, and serves all.
    modules = (one.f_code for one in _stack(frame) if one.f_code.co_name == "<module>")
    is_importing = any(_project_file(code.co_filename) == places[-1].file for code in modules)
    observation = None if is_importing else _current()
    if observation:
        observation.reads.add(read)
    else:
        _process.unowned_at[places[-1]].add(read)
