"""A small project in a folder of its own, run as a user would run it."""

import asyncio
import atexit
import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_genesis_eval._engine.engine import Engine
from pytest_genesis_eval._models.limits import CallControl, Share
from pytest_genesis_eval._models.recorder import CallPolicy
from pytest_genesis_eval._suite.contents import read_contents
from pytest_genesis_eval._suite.suite import Suite

REPOSITORY = Path(__file__).parents[2]
SAYS_OK = [{"type": "equals", "value": "ok"}]
_QUICK_START = Path(__file__).with_name("quick_start")
_OUTER = ("PYTEST_", "GITHUB_", "GENESIS_", "DIFY_", "OPENAI_", "ANTHROPIC_", "COV_")
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")
_CAN_FORK = sys.platform == "linux" and "COLD_PYTHON" not in os.environ


def _common_environment():
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_OUTER) and k != "CI"}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    python_path = [str(_QUICK_START), inherited.get("PYTHONPATH")]
    inherited["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
    return inherited | {"COLUMNS": "200", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@functools.cache
def _warm_python():
    """Starts the server of `warm.py` for the rest of this process's life, and gives its address."""
    folder = tempfile.TemporaryDirectory()
    address = f"{folder.name}/warm"
    server = subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("warm.py"), address],
        env=_common_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"
    return address


def shared(name):
    path = REPOSITORY.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def case(id, **fields):
    """A case that asks for its own id, and passes when the model says "ok"."""
    return {"id": id, "prompt": id, "assert": SAYS_OK} | fields


def floor(id, type, **data):
    return {"id": id, "type": type, "data": data}


@dataclass
class Result:
    code: int
    out: str
    root: Path

    @property
    def artifact(self):
        return json.loads((self.root / ".genesis/report.json").read_bytes())

    @property
    def suite(self):
        return self.artifact["suites"][0]

    @property
    def verdict(self):
        return self.suite["gate"]["verdict"]

    @property
    def last_line(self):
        return self.out.strip().split("\n")[-1]

    def case(self, id):
        return next(case for case in self.suite["cases"] if case["id"] == id)

    def __repr__(self):
        return f"exit {self.code}\n{self.out}"


class Project:
    def __init__(self, root, server):
        self.root = root
        self.server = server
        self.env = {}
        self.is_cold = False
        """Each command starts Python from nothing, and is no fork of the one in `warm.py`."""
        self.write("pytest.ini", "[pytest]\n")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1, ensure_ascii=False)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        # Python misses an edit that keeps a file's size and comes within the same second.
        if path.suffix == ".py":
            for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                bytecode.unlink()
        return path

    def suite(self, cases=None, settings="", model=None, folder="cases"):

        if model is None:
            model = (
                f'provider = "openai"\nname = "mock"\nbase_url = "{self.server.url}"\nretries = 0'
            )
        self.write(f"{folder}/genesis.toml", f"{textwrap.dedent(settings)}\n[model]\n{model}\n")
        if cases is not None:
            self.write(f"{folder}/all.json", cases)

    def start(self, *command, warm=False):
        environment = _common_environment() | self.env
        is_read_at_start = any(name.startswith(_READ_AT_START) for name in self.env)
        if warm and _CAN_FORK and not self.is_cold and not is_read_at_start:
            environment["WARM_PYTHON"] = _warm_python()
        return subprocess.Popen(
            command,
            cwd=self.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def start_pytest(self, *arguments, warm=False):
        plugins = (
            () if self.env.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD") == "" else ("-pgenesis", "-pxdist")
        )
        return self.start(sys.executable, "-m", "pytest", *plugins, *arguments, warm=warm)

    def finish(self, process, timeout=120):
        try:
            out, _ = process.communicate(timeout=timeout)
        finally:
            process.kill()
        return Result(process.returncode, out, self.root)

    def run(self, *arguments):
        return self.finish(self.start_pytest(*arguments, warm=True))

    def command(self, *arguments):
        return self.finish(
            self.start(str(Path(sys.executable).with_name("genesis-eval")), *arguments, warm=True)
        )

    def shell(self, line):
        """Runs a line in which `genesis-eval` is the command under test."""
        folder = shlex.quote(str(Path(sys.executable).parent))
        return self.finish(self.start("sh", "-c", f'PATH={folder}:"$PATH" {line}', warm=True))

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        result = self.finish(self.start("git", *identity, *arguments))
        assert result.code == 0, result

    def load(self, *overrides):
        suite = Suite(self.root / "cases", self.root, overrides)
        return suite, read_contents(suite)

    def errors(self):
        return "\n".join(self.load()[1].errors.values())

    def records(self, *overrides, mode="auto"):
        """Runs the suite in this process, where pytest itself is not what is tested."""
        suite, contents = self.load(*overrides)
        assert not contents.errors

        async def run():
            engine = Engine(suite, CallPolicy(mode), CallControl(), Share())
            try:
                return await asyncio.gather(*(engine.run(e.task) for e in contents.entries))
            finally:
                await engine.close()

        return asyncio.run(run())

    def record(self, model, settings="", **fields):
        """The record of one case under this `[model]` table, in which URL is the server."""
        model = textwrap.dedent(model).replace("URL", self.server.url)
        self.suite(case("a", **fields), settings, model)
        return self.records(mode="live")[0]

    def answer(self, reply, settings="", **fields):
        """The record of one case that gets this reply."""
        self.server.reply = reply
        self.suite({"prompt": "do it"} | fields, settings)
        return self.records(mode="live")[0]
