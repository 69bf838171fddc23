"""The server under load, and at scale: `production.py [server] [dashboard] [store]`."""

import asyncio
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httpx2
from harness import mock_model, timed, write_suite
from playwright.sync_api import sync_playwright
from tabulate import tabulate

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._production.store.database import Database
from pytest_genesis_eval._production.store.kept_record import KeptRecord
from pytest_genesis_eval._production.store.records import Records

Rows = Iterator[list[str]]
ASK = {"prompt": "A title", "context": {"userId": "u1"}}


def milliseconds(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return median(once() for _ in range(rounds))


async def load(url: str, rate: int, seconds: int) -> list[float | None]:
    """Each request starts on time, however the others fare. None is a failure."""
    body, place = json.dumps(ASK), urlsplit(url)
    request = (
        f"POST {place.path} HTTP/1.1\r\nhost: {place.netloc}\r\nconnection: close\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"
    )

    async def one(
        number: int,
    ) -> float | None:  # by hand: a client library would take the server's CPU
        await asyncio.sleep(number / rate)
        started = time.perf_counter()
        reader, writer = await asyncio.open_connection(place.hostname, place.port)
        writer.write(request.encode())
        response = await reader.read()
        writer.close()
        return (time.perf_counter() - started) * 1000 if b'"success":true' in response else None

    return await asyncio.gather(*map(one, range(rate * seconds)))


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    command = [str(Path(sys.executable).with_name("genesis-eval")), "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def server(scratch: Path) -> Rows:
    with (
        mock_model(0) as model,
        serving(write_suite(scratch, model, 0)) as base,
        httpx2.Client() as client,
    ):
        url = f"{base}/api/ai/generate"
        direct = milliseconds(lambda: client.post(model, json=ASK), 300)
        served = milliseconds(lambda: client.post(url, json=ASK).raise_for_status(), 300)
        times = asyncio.run(load(url, 100, 20))
    yield ["Added to a generate call, median", f"{served - direct:.1f} ms", "15 ms"]
    answered = sorted(filter(None, times))
    slow = f"p50 {median(answered):.0f} ms, p99 {answered[len(answered) * 99 // 100]:.0f} ms"
    yield ["100 requests a second for 20 s", f"{times.count(None)} failed; {slow}", "none fail"]


# Playwright's own wait soon looks only twice a second, which would add up to 500 ms.
UNTIL_PAINTED = """async (selector) => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector(selector)) await frame();
  await frame();
  await frame();
}"""


def opening_time(folder: Path, view: str, shows: str) -> str:
    """Gives the median of five visits in Chromium, each to a server that has just started."""
    return f"{median(first_visit(folder, view, shows) for _ in range(5)):.0f} ms"


def first_visit(folder: Path, view: str, shows: str) -> float:
    with serving(folder) as url, sync_playwright() as playwright:
        flags = ["--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.goto(f"{url}/access")

        def visit() -> None:
            page.goto(f"{url}/#/{view}")
            page.evaluate(UNTIL_PAINTED, shows)

        return milliseconds(visit, 1)


def comparing(folder: Path) -> list[str]:
    with mock_model(0) as model:
        write_suite(folder, model, 2000, file_each=False)
        for _ in range(2):
            timed([sys.executable, "-m", "pytest", "-q", "cases", "--genesis-mode=live"], folder)
    opened = opening_time(folder, "compare", ".pairs td a")
    return ["Comparing two runs of 2,000 cases", opened, "1,500 ms"]


def dashboard(scratch: Path) -> Rows:
    with mock_model(0) as model:
        write_suite(scratch, model, 10_000, file_each=False)
        timed([sys.executable, "-m", "pytest", "-q", "cases"], scratch)
    run = next(scratch.glob(".genesis/runs/*.json")).stem.partition("-")[2]
    yield [
        "Opening a run of 10,000 cases",
        opening_time(scratch, f"run?run={run}", "td a"),
        "2,000 ms",
    ]
    yield comparing(scratch / "compare")
    fill(scratch, range(100_000))
    opened = opening_time(scratch, "overview?source=production", ".tile")
    yield ["Opening the overview of 100,000 records", opened, "2,000 ms"]
    for view in ("records?answer=valid&userAction=none", "records?text=saying+99999"):
        yield [f"Opening {view}", opening_time(scratch, view, "td a"), "2,000 ms"]


def made_up(number: int, rng: random.Random) -> KeptRecord:
    wrong = rng.randrange(30) if rng.random() < 0.2 else None
    errors = [] if wrong is None else [f"field{wrong} is missing"]
    attempts = [
        {"attemptNumber": n, "reply": "x" * 200, "success": not own, "tokens": rng.randrange(900)}
        | {
            "duration": round(rng.lognormvariate(7, 0.6)),
            "validationResult": {"success": not own, "errors": own},
        }
        for n, own in enumerate([errors, []] if errors else [[]], 1)
    ]
    loop = {"attempts": len(attempts), "history": attempts, "finalSuccess": True}
    loop |= {
        f"total{name}": sum(a[key] for a in attempts)
        for name, key in (("Tokens", "tokens"), ("Time", "duration"))
    }
    scores = {"correctness": {"schemaValid": True, "score": 100}}
    scores["intentMatch"] = {"score": rng.choice((43, 70, 79, 85, 94, 100))}
    return KeptRecord(
        timestamp=int(time.time() * 1000) - number * 2000,
        prompt=f"Add a title saying {number}",
        context={"userId": f"u{rng.randrange(5000)}"},
        self_correction=loop,
        auto_eval=scores,
        user_action=rng.choice(("accept", "accept", "reject", "modify", None)),
    )


def fill(root: Path, numbers: range) -> None:
    store, rng = Records(Database(root)), random.Random(numbers.start)
    for start in range(0, len(numbers), 5000):
        store.add(*(made_up(number, rng) for number in numbers[start : start + 5000]))
    store.database.close()


def store(scratch: Path) -> Rows:
    def stats(sdk: EvalSDK) -> tuple[float, float]:
        took = milliseconds(sdk.get_stats, 3)
        tracemalloc.start()
        sdk.get_stats()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return took, peak / 1e6

    fill(scratch, range(100_000))
    with EvalSDK(database_url=f"sqlite:///{scratch}/.genesis/genesis.db") as sdk:
        filters = (
            {},
            {"user_action": "reject", "max_score": 80},
            {"has_errors": True},
            {"offset": 90_000},
        )
        page = max(milliseconds(lambda f=f: sdk.query(**f), 5) for f in filters)
        yield ["100,000 records: a page, the slowest of four queries", f"{page:.0f} ms", "100 ms"]
        small, small_peak = stats(sdk)
        yield ["100,000 records: full stats", f"{small:.0f} ms; {small_peak:.1f} MB", "1,000 ms"]
        fill(scratch, range(100_000, 1_000_000))
        large, peak = stats(sdk)
        yield [
            "1,000,000 records: full stats",
            f"{large / small:.1f} x; {peak:.1f} MB",
            "12 x, flat",
        ]


if __name__ == "__main__":
    rows = []
    for part in [p for p in (server, dashboard, store) if p.__name__ in sys.argv] or (
        server,
        dashboard,
        store,
    ):
        with tempfile.TemporaryDirectory() as folder:
            rows += part(Path(folder))
    print(tabulate(rows, ["Work", "Measured", "Target"], tablefmt="github"))
