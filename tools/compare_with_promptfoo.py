"""Runs configs through promptfoo and through `genesis-eval import`, and compares the two.

    unshare -rn python -m tools.compare_with_promptfoo PATH/TO/promptfoo [--store] [CONFIG ...]

It needs Linux, and refuses to start where there is any network but loopback. By default it takes
the configs in tests/suite/promptfoo and in ../shared/outside. promptfoo runs each with its `echo`
provider, and with a server of ours that shows what it would send to a model. `--store` writes
promptfoo's results beside our own configs, where the tests read them.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import zip_longest
from pathlib import Path
from typing import Any

from tests.support.promptfoo import CONFIGS, Imported, plain_message, plain_request

OUTSIDE = Path(__file__).parents[2] / "shared" / "outside"
PORT = 8765  # providers.yaml names it too.
SHOWS_REQUEST = "openai:chat:shows-request"
ECHOES_LAST = "openai:chat:echoes-last-message"
KEYS = (
    "OPENAI",
    "ANTHROPIC",
    "AZURE",
    "DEEPSEEK",
    "GROQ",
    "OPENROUTER",
    "TOGETHER",
    "XAI",
)
SWITCHED_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")

Row = dict[str, Any]


class Model(BaseHTTPRequestHandler):
    """Answers with the request that it got, or with the text of its last message."""

    def do_POST(self) -> None:
        """Answers in a form that reads both as OpenAI's and as Anthropic's."""
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = json.dumps({"path": self.path, "body": body})
        if ECHOES_LAST.endswith(f":{body['model']}"):
            text = str(_messages_in(body)[-1]["content"])
        answer = {
            "choices": [{"message": {"role": "assistant", "content": text}}],
            "content": [{"type": "text", "text": text}],
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the requests out of the report."""


def _messages_in(body: dict[str, Any]) -> list[Row]:
    messages = body["messages"]
    if isinstance(messages, list) and all(isinstance(one, dict) for one in messages):
        return [plain_message(message) for message in messages]
    # promptfoo sends any JSON as the messages, which a service would refuse.
    return [{"role": "user", "content": json.dumps(messages, indent=2, ensure_ascii=False)}]


def run_promptfoo(program: Path, config: Path, scratch: Path, *providers: str) -> list[Row]:
    """Returns promptfoo's results, by prompt and then by test."""
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "OPENAI_BASE_URL": f"http://127.0.0.1:{PORT}/v1",
        **{f"{name}_API_KEY": "no-key-is-needed" for name in KEYS},
        **{f"PROMPTFOO_DISABLE_{name}": "1" for name in SWITCHED_OFF},
    }
    output = scratch / "results.json"
    command = [str(program), "eval", "-c", str(config), "-o", str(output)]
    command += ["--no-cache", "--no-share", "--no-write", "--no-table"]
    if providers:
        command += ["--providers", *providers]
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    if not output.exists():
        sys.exit(f"promptfoo failed on {config}:\n{done.stdout}{done.stderr}")
    results = json.loads(output.read_bytes())["results"]["results"]
    return sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"]))


def _request_in(result: Row) -> Any:
    output = (result.get("response") or {}).get("output")
    return json.loads(output) if isinstance(output, str) else output


def their_rows(program: Path, config: Path, scratch: Path) -> list[Row]:
    """Returns the messages and the verdict for each prompt and test."""
    providers = ("echo", SHOWS_REQUEST, ECHOES_LAST)
    results = run_promptfoo(program, config, scratch, *providers)
    each = len(results) // len(providers)
    by_provider = [results[start : start + each] for start in range(0, len(results), each)]
    rows = []
    for echoed, shown, last in zip(*by_provider, strict=True):
        request = _request_in(shown)
        if request is None:
            rows.append({"error": shown["error"].split("\n")[0]})
            continue
        messages = _messages_in(request["body"])
        # promptfoo's `echo` gives a chat back whole, where ours gives its last message.
        is_one_text = echoed["response"]["output"] == messages[-1]["content"]
        rows.append({"messages": messages, "passed": (echoed if is_one_text else last)["success"]})
    return rows


def compare(program: Path, config: Path, store: bool) -> Counter[str]:
    """Prints each row that is not equal, and counts the rows of each outcome."""
    with tempfile.TemporaryDirectory() as scratch:
        imported = Imported.of(config, Path(scratch))
        if config == CONFIGS / "providers.yaml":  # Each of its providers is our server.
            results = run_promptfoo(program, config, Path(scratch))
            theirs = [plain_request(**_request_in(result)) for result in results]
            ours = imported.requests()
        else:
            theirs = their_rows(program, config, Path(scratch))
            ours = imported.rows()
    if store and config.parent == CONFIGS:
        text = json.dumps(theirs, indent=1, ensure_ascii=False) + "\n"
        (CONFIGS / "results" / f"{config.stem}.json").write_text(text, "utf-8")

    counts: Counter[str] = Counter()
    for number, (our_row, their_row) in enumerate(zip_longest(ours, theirs, fillvalue={}), 1):
        outcome = imported.outcome(our_row, their_row)
        counts[outcome] += 1
        if outcome == "different":
            print(f"  row {number}\n    ours   {our_row}\n    theirs {their_row}")
    print(f"{os.path.relpath(config)}: {dict(counts)}", flush=True)
    return counts


def main() -> int:
    """Compares every config, and fails if any row differs in a way that is not named."""
    parser = argparse.ArgumentParser(description="Compares imported suites with promptfoo.")
    parser.add_argument("program", type=Path, help="promptfoo's executable.")
    parser.add_argument("configs", type=Path, nargs="*")
    parser.add_argument("--store", action="store_true", help="Write results for the tests.")
    options = parser.parse_intermixed_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("promptfoo must reach nothing. Start this under `unshare -rn`.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    configs = [path.absolute() for path in options.configs]
    if not configs:
        configs = [*sorted(CONFIGS.glob("*.yaml")), *sorted(OUTSIDE.glob("**/promptfoo/*/*.yaml"))]
    total: Counter[str] = Counter()
    for config in configs:
        total += compare(options.program.absolute(), config, options.store)
    print(f"{len(configs)} configs: {dict(total)}")
    return 1 if total["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
