"""Our speed beside the peers' and bare pytest's: `speed.py [PART ...]`.

The parts are peers, replays, scale, conversations, application and relay.
Linux only. Each figure is the wall time of a whole command; those that are compared take turns.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from harness import (
    HERE,
    Timing,
    calls_made,
    go_offline,
    install,
    mock_model,
    python,
    timed,
    write,
    write_suite,
)
from tabulate import tabulate

MODEL_SECONDS = 8  # sixteen rounds of 64 calls, 500 ms each
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}
PACKAGES = {
    "ours": [str(HERE.parent)],
    "application": [str(HERE.parent), "openai"],
    "bare": ["pytest", "pytest-xdist", "jsonschema"],
    "deepeval": ["deepeval", "aiohttp", "jsonschema"],
    "pydantic-evals": ["pydantic-evals", "aiohttp", "jsonschema"],
}
APPLICATION_SETTINGS = """
run.concurrency = 64
model = { provider = "python", target = "application:answer", record_calls = true }
"""
UNRECORDED = "from application import answer\ndef run(request): return answer(request.prompt)"
Rows = Iterator[list[str]]


def pytest(name: str, *arguments: str) -> list[str]:
    return [python(name), "-m", "pytest", "-q", *arguments]


def in_turns(rounds: int, *runs: Callable[[], Timing]) -> list[Timing]:
    columns = zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    return [
        Timing(
            median(timing.seconds for timing in column),
            max(timing.peak_mb for timing in column),
            median(timing.cpu_seconds for timing in column),
        )
        for column in columns
    ]


def verdict(value: float, most: float, unit: str) -> str:
    return f"at most {most:g} {unit}: {'met' if value <= most else 'MISSED'}"


def ratio(name: str, ours: float, other: float, most: float | None = None) -> list[str]:
    target = verdict(ours / other, most, "x") if most else ""
    return [name, f"{ours:.2f} s", f"{ours / other:.2f} x {other:.2f} s", target]


def amount(name: str, value: float, most: float, unit: str) -> list[str]:
    return [name, f"{value:g} {unit}", "", verdict(value, most, unit)]


def peers(scratch: Path) -> Rows:
    with mock_model(500) as url:
        folder = write_suite(scratch / "given", url, 1000)
        by_default = write_suite(scratch / "default", url, 1000, concurrency=None)
        shutil.copytree(HERE / "peers", folder, dirs_exist_ok=True)

        def run(command: list[str], folder: Path = folder) -> Callable[[], Timing]:
            def once() -> Timing:
                shutil.rmtree(folder / ".genesis", ignore_errors=True)
                timing = timed(command, folder, MOCK_URL=url, CASES="1000", **NO_TELEMETRY)
                assert calls_made(url) == 1000
                return timing

            return once

        script, plain, auto, workers, default, deepeval = in_turns(
            5,
            run([python("pydantic-evals"), "with_pydantic_evals.py"]),
            run(pytest("ours", "cases")),
            run(pytest("ours", "cases", "-n", "auto")),
            run(pytest("ours", "cases", "-n", "2")),
            run(pytest("ours", "cases", "-n", "auto"), by_default),
            run([python("deepeval"), "with_deepeval.py"]),
        )
    name = "1,000 case files, 500 ms, 64 in flight; the pydantic-evals script"
    yield ratio(name, plain.seconds, script.seconds, 1)
    yield ratio("The same, with `-n auto`", auto.seconds, script.seconds, 1.05)
    yield ratio("CPU for that run; the script's", auto.cpu_seconds, script.cpu_seconds, 2)
    yield ratio("The same, with default settings; the model", default.seconds, MODEL_SECONDS, 1.8)
    yield ratio(
        "The same, 64 in flight; deepeval's `evaluate()`", auto.seconds, deepeval.seconds, 1
    )
    yield ratio("The same, with `-n 2`; the script", workers.seconds, script.seconds)
    yield ratio("CPU for that run; the script's", workers.cpu_seconds, script.cpu_seconds)


def replays(scratch: Path) -> Rows:
    for count, name in ((1000, "1,000 replays"), (1, "One replay")):
        folder = scratch / str(count)
        tests = f"import pytest\n@pytest.mark.parametrize('n', range({count}))\ndef test(n): pass"
        write(folder / "empty/test_empty.py", tests)
        with mock_model(0) as url:
            timed(pytest("ours", "cases"), write_suite(folder, url, count, file_each=False))
        shutil.copy(HERE / "least_replay.py", folder)
        shutil.copy(HERE.parent / "pytest_genesis_eval/schemas/artifact.schema.json", folder)
        ours, empty, least = in_turns(
            11,
            partial(timed, pytest("ours", "cases", "--genesis-mode=replay"), folder),
            partial(timed, pytest("bare", "empty"), folder),
            partial(timed, pytest("ours", "least_replay.py", "-pno:genesis"), folder),
        )
        yield ratio(f"{name}; as many empty tests", ours.seconds, empty.seconds, 2)
        yield ratio("The least that a replay does on our libraries", least.seconds, empty.seconds)
    on, off = in_turns(
        41,
        lambda: timed(pytest("ours", "empty"), folder),
        lambda: timed(pytest("ours", "empty", "-pno:genesis"), folder),
    )
    yield ratio("Installed but unused; turned off", on.seconds, off.seconds, 1.03)


def scale(scratch: Path) -> Rows:
    with mock_model(0) as url:
        small, large = (
            timed(pytest("ours", "cases", "-n", "auto"), write_suite(scratch / str(n), url, n))
            for n in (1000, 10_000)
        )
    yield ratio("10,000 case files, 0 ms; 1,000", large.seconds, small.seconds, 11)
    yield amount("10,000 case files: the largest process", round(large.peak_mb), 350, "MB")


def conversations(scratch: Path) -> Rows:
    """Each conversation has three turns, of which two call a tool: five calls in all."""
    turns = [{"prompt": "Look up A17"}, {"prompt": "Look up B42"}, {"prompt": "Thank you"}]
    case = {
        "turns": turns,
        "toolResults": [{"name": "look_up", "result": "It is on its way."}],
        "assert": [{"type": "tool-sequence", "value": ["look_up", "look_up"]}],
    }
    with mock_model(500) as url:
        folder = write_suite(scratch, url, 0)
        write(folder / "cases/all.json", json.dumps([{"id": f"c{n}"} | case for n in range(200)]))

        def run(*arguments: str) -> Timing:
            shutil.rmtree(folder / ".genesis", ignore_errors=True)
            timing = timed(pytest("ours", "cases", *arguments), folder)
            assert calls_made(url) == 1000
            return timing

        [ours] = in_turns(3, lambda: run("-n", "auto"))
    name = "200 conversations of five calls, 500 ms, 64 in flight; the model"
    yield ratio(name, ours.seconds, MODEL_SECONDS, 1.4)


def application(scratch: Path) -> Rows:
    """Compares recording and replaying an application's calls with running it without that."""
    check = {"type": "contains", "value": "Summer Sale"}
    cases = [{"id": f"c{n}", "prompt": f"Question {n}", "assert": [check]} for n in range(200)]
    write(scratch / "pytest.ini", "[pytest]\n")
    write(scratch / "cases/all.json", json.dumps(cases))
    write(scratch / "cases/genesis.toml", APPLICATION_SETTINGS)
    write(scratch / "plain.py", UNRECORDED)
    shutil.copy(HERE / "application.py", scratch)
    with mock_model(0) as url:

        def run(command: list[str], calls: int) -> Timing:
            if calls:
                shutil.rmtree(scratch / ".genesis", ignore_errors=True)
            timing = timed(command, scratch, MOCK_URL=url)
            assert calls_made(url) == calls
            return timing

        suite = pytest("application", "cases")
        off = [
            "--genesis-set=model.record_calls=false",
            "--genesis-set=model.target=plain:run",
        ]
        alone, unrecorded, recording, replay = in_turns(
            5,
            lambda: run([python("application"), "application.py", "200"], 1000),
            lambda: run([*suite, *off], 1000),
            lambda: run(suite, 1000),
            lambda: run(suite, 0),
        )
    added_ms = recording.cpu_seconds - unrecorded.cpu_seconds  # over 1,000 calls
    yield amount("Recording an application: CPU added to a call", round(added_ms, 1), 3, "ms")
    name = "200 cases of five calls replayed; the application alone, 0 ms"
    yield ratio(name, replay.seconds, alone.seconds, 1.5)


def relay(scratch: Path) -> Rows:
    """Compares a program's calls that the relay records with those that it makes directly."""
    command = json.dumps([python("application"), str(HERE / "application.py"), "relay"])
    model = f'model = {{ provider = "command", command = {command}, record_calls = true }}'
    write(scratch / "pytest.ini", "[pytest]\n")
    write(scratch / "cases/genesis.toml", model)
    write(scratch / "cases/a.yaml", "prompt: Go.\nassert: [{ type: is-json }]")
    with mock_model(0) as url:
        timed(pytest("application", "cases"), scratch, MOCK_URL=url, OPENAI_BASE_URL=url)
    [case] = json.loads((scratch / ".genesis/report.json").read_bytes())["suites"][0]["cases"]
    direct, relayed = json.loads(case["samples"][0]["selfCorrection"]["history"][0]["reply"])
    name = f"The relay: time added to a call; a direct call, {direct:.2f} ms"
    yield amount(name, round(relayed - direct, 1), 5, "ms")


if __name__ == "__main__":
    every = (peers, replays, scale, conversations, application, relay)
    parts = {part.__name__: part for part in every}
    chosen = [name for name in parts if name in sys.argv] or list(parts)
    if "--offline" not in sys.argv:
        for name in PACKAGES if "peers" in chosen else ("ours", "bare", "application"):
            install(name, *PACKAGES[name])
        go_offline()
    rows = []
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            rows += parts[name](Path(scratch))
    print(tabulate(rows, ["Work; compared with", "Ours", "Ratio", "Target"], tablefmt="github"))
