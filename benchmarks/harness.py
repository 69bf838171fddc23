"""What the speed benchmarks share: the mock model, the work, and a stopwatch."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn
from urllib.request import urlopen

HERE = Path(__file__).parent
SCHEMA = {
    "type": "object",
    "required": ["title", "align"],
    "properties": {"title": {"type": "string"}, "align": {"enum": ["left", "center", "right"]}},
}


@dataclass
class Timing:
    seconds: float
    peak_mb: float
    """Of the largest single process."""
    cpu_seconds: float


def timed(command: list[str], folder: Path, **env: str) -> Timing:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | env
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def python(environment: str) -> str:
    return str(HERE.parent / ".tools" / f"bench-{environment}" / "bin/python")


def install(environment: str, *packages: str) -> None:
    """Each tool gets an environment of its own: plugins slow each other down."""
    folder = str(Path(python(environment)).parents[1])
    subprocess.run(["uv", "venv", "-q", "--allow-existing", folder], check=True)
    options = ["-q", "--compile-bytecode", "--reinstall-package=pytest-genesis-eval", "-p", folder]
    subprocess.run(["uv", "pip", "install", *options, *packages], check=True)


def go_offline() -> NoReturn:
    """Runs this script again with `--offline` and only loopback, so that no peer reports home."""
    offline = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    sys.exit(subprocess.call([*offline, sys.executable, *sys.argv, "--offline"]))


@contextmanager
def mock_model(delay_ms: int, *limit: str) -> Iterator[str]:
    command = [sys.executable, str(HERE / "mock_model.py"), str(delay_ms), *limit]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.terminate()


def calls_made(url: str) -> int:
    with urlopen(f"{url}/count") as response:
        return int(response.read())


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_suite(
    folder: Path, url: str, count: int, *, file_each: bool = True, concurrency: int | None = 64
) -> Path:
    """Each case is one chat call, checked against a JSON Schema and one property."""
    write(folder / "pytest.ini", "[pytest]\n")
    write(folder / "cases/reply.schema.json", json.dumps(SCHEMA))
    limit = f"run.concurrency = {concurrency}" if concurrency else ""
    write(
        folder / "cases/genesis.toml",
        f'schema = "reply.schema.json"\n{limit}\n'
        f'[model]\nprovider = "openai"\nname = "mock"\nbase_url = "{url}"\n',
    )
    expected = {"properties": {"$.title": "Summer Sale"}}
    cases = [
        {"id": f"c{n}", "prompt": f"Title {n}", "expectedResult": expected} for n in range(count)
    ]
    files = {case["id"]: case for case in cases} if file_each else {"all": cases}
    for name, content in files.items():
        write(folder / f"cases/{name}.json", json.dumps(content))
    return folder
