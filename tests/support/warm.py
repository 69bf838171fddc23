"""A Python that has done its imports, and forks to run each command that a test starts.

The tests start thousands of pytest runs, and most of such a run's time would go on imports. Each
run is still a process of its own, with its own folder, environment, streams and exit status.

A fork cannot show a fault of importing or of signals. So `Project.start`, the manual's tests and a
project with `is_cold` start Python from nothing. `COLD_PYTHON=1` makes all tests do so.
"""

import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pydantic
from _pytest.config import default_plugins

_LIBRARIES = ["pytest", "execnet.gateway_base", "httpx2", "jsonschema", "ruamel.yaml", "tabulate"]
_LIBRARIES += ["httpcore2", "regex", "pdb", "anyio._backends._asyncio", "referencing", "aiohttp"]
_PROVIDERS = ["echo", "openai", "anthropic", "python"]
_LAYERS = ["_util", "_checks", "_records", "_suite", "_engine", "_gate", "_gating", "_results"]
"""`_plugin` is not among them, since it imports xdist, which notes `sys.path` as it is imported."""


def import_what_most_runs_need():
    names = [*_LIBRARIES, *(f"_pytest.{name}" for name in default_plugins)]
    names += [f"pytest_genesis_eval._models.providers.{name}" for name in _PROVIDERS]
    for layer in _LAYERS:
        package = importlib.import_module(f"pytest_genesis_eval.{layer}")
        names += [
            one.name for one in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        ]
    for name in names:
        importlib.import_module(name)
    build_models(pydantic.BaseModel)
    gc.freeze()


def build_models(base):
    """The package builds each of its pydantic models at its first use."""
    for model in base.__subclasses__():
        model.model_rebuild(raise_errors=False)
        build_models(model)


def serve(address):
    """Forks for each client until standard input ends. Only a fork returns, with its command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        print("ready", flush=True)
        while True:
            if listener not in select.select([listener, sys.stdin], [], [])[0]:
                os._exit(0)
            client, _ = listener.accept()
            if os.fork() == 0:
                break
            client.close()

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with client, client.makefile("rb") as message:
        _, streams, _, _ = socket.recv_fds(client, 1, 3)
        command = marshal.load(message)
        if child := os.fork():
            for stream in streams:
                os.close(stream)
            watch(child, client)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    return command


def watch(child, client):
    """Tells the client how the child ended, or ends the child if the client was killed."""

    def end_with_the_client():
        client.recv(1)
        with suppress(ProcessLookupError):  # It has ended by itself.
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=end_with_the_client, daemon=True).start()
    try:
        _, status = os.waitpid(child, 0)
        client.sendall(str(os.waitstatus_to_exitcode(status)).encode())
    finally:
        os._exit(0)


def run(arguments, folder, environment, path):
    """Does what `python ARGUMENTS` would have done there."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    importlib.invalidate_caches()
    if arguments[0] == "-m":
        sys.path[:] = [folder, *path]
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments[:2] == ["-u", "-c"]:
        sys.path[:] = ["", *path]
        sys.argv = ["-c"]
        sys.stdout.reconfigure(write_through=True, line_buffering=True)
        exec(arguments[2], {"__name__": "__main__"})
    else:
        sys.path[:] = [str(Path(arguments[0]).parent), *path]
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    import_what_most_runs_need()
    run(*serve(sys.argv[1]))
