"""Each feature as a whole command, small and ten times as large: `features.py [PART ...]`.

The parts are named as the functions in `FEATURES` are. Linux only. The model answers at once, so
the time is all ours. `replay` and `live` are plain runs of the suite that most other parts use.
"""

import asyncio
import csv
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import accumulate
from pathlib import Path
from typing import Any

from harness import Timing, calls_made, timed, write
from mock_model import completion, serve
from rate_limits import limit_named
from ruamel.yaml import YAML
from tabulate import tabulate

Json = dict[str, Any]

SYLLABLES = [start + end for start in "bdfgklmnprst" for end in ("a", "en", "i", "or", "ul")]
WORDS = [
    "".join(random.Random(n).choices(SYLLABLES, k=1 + n.bit_length() // 4)) for n in range(8000)
]
# As in a language, a word is about as common as the inverse of its rank.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
QUEUES = [f"queue-{word}" for word in WORDS[1000:1020]]
RULES = 20
SHARDS = 2
SETTINGS = """
prompt.system = "system.md"
run.concurrency = 64
gate.behaviour = "block"
model = {{ provider = "openai", name = "mock", base_url = "{url}" }}
"""
RULE = re.compile(r"about (topic-\d+), quote (form-\d+)")


def sentence(draw: random.Random) -> str:
    words = draw.choices(WORDS, cum_weights=WEIGHTS, k=draw.randint(6, 20))
    if draw.random() < 0.2:
        words.insert(3, draw.choice((f"#{draw.randrange(10**6)},", "$19.90", "café", "12 May")))
    return " ".join(words).capitalize() + draw.choice("....?!")


def prose(draw: random.Random, sentences: int) -> str:
    """Has about that many sentences, and now and then several times as many."""
    count = 1 + int(sentences * draw.lognormvariate(0, 0.5))
    return "".join(sentence(draw) + draw.choice((" ", " ", "\n\n")) for _ in range(count)).strip()


def rule(number: int) -> str:
    reason = sentence(random.Random(number))[:-1]
    return f"- If asked about topic-{number}, quote form-{number}, as {reason}.\n"


def system_prompt(rules: int) -> str:
    return "You answer the customers of a shop.\n\n" + "".join(map(rule, range(rules)))


def question(draw: random.Random, topic: str) -> str:
    return f"I write about {topic}. {prose(draw, 2)}"


def case(draw: random.Random, topic: str, form: str) -> Json:
    checks = [
        {"type": "contains", "value": f"{form}."},
        {"type": "not-icontains", "value": "sorry"},
    ]
    return {"prompt": question(draw, topic), "assert": checks}


class Model:
    """Follows the rules that it is given, in other words each time that it is asked."""

    def __init__(self) -> None:
        self._asked: Counter[int] = Counter()

    def reply(self, request: bytes) -> bytes:
        self._asked[hash(request)] += 1
        draw = random.Random(b"%d %s" % (self._asked[hash(request)], request))
        *earlier, last = (message["content"] for message in json.loads(request)["messages"])
        return completion("stop", content=self._answer(draw, "".join(earlier), last))

    def _answer(self, draw: random.Random, system: str, user: str) -> str:
        if "Write test cases" in user:
            found = RULE.search(user.partition("Write test cases")[2])
            topic, form = found.groups() if found else ("topic-0", "form-0")
            return "\n".join(json.dumps(case(draw, topic, form)) for _ in range(4))
        if "Name the queue" in system:
            return user.split()[3].rstrip(".") if draw.random() < 0.9 else draw.choice(QUEUES)
        forms = [f"See {form}." for topic, form in RULE.findall(system) if f"{topic}." in user]
        if "Use Markdown" in system:
            steps = (f"- **Step {number}:** {prose(draw, 3)}" for number in range(1, 6))
            return "\n".join(["## What to do", *steps, *forms])
        return " ".join([prose(draw, 12), *forms, "\n\nThe Support Team"])


class GitHub(BaseHTTPRequestHandler):
    """Has one pull request, with a page of other people's comments."""

    def do_GET(self) -> None:
        comments = [{"id": n, "user": {"id": 2}, "body": system_prompt(3)} for n in range(50)]
        if "?" in self.path:
            self._send(comments if "/comments" in self.path else [])
        else:
            self._send({"id": 1, "head": {"sha": "a"}})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self._send({})

    def _send(self, body: object) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *arguments: object) -> None:
        """Keeps the requests out of the table."""


@dataclass
class Project:
    """Is an empty folder at first, in which a feature's inputs are made and its commands run."""

    folder: Path
    url: str
    calls: int = 0
    """The last command made this many calls."""

    def run(self, command: str, status: int = 0, **env: str) -> Timing:
        script = f"{command}; test $? = {status}"
        path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Other packages' plugins take seconds to load.
        calls_made(self.url)
        timing = timed(["sh", "-c", script], self.folder, PATH=path, **env)
        self.calls = calls_made(self.url)
        return timing

    def start(self, system: str, settings: str = "") -> None:
        write(self.folder / "pytest.ini", "[pytest]\naddopts = -q -p genesis -p xdist\n")
        write(self.folder / "cases/genesis.toml", SETTINGS.format(url=self.url) + settings)
        write(self.folder / "cases/system.md", system)

    def write_suite(self, cases: int, rules: int = RULES, guarded: int = RULES) -> None:
        self.start(system_prompt(rules))
        draw = random.Random(0)
        for first in range(0, cases, 10):
            numbers = range(first, min(first + 10, cases))
            ten = [
                {"id": f"c{n}"} | case(draw, f"topic-{n % guarded}", f"form-{n % guarded}")
                for n in numbers
            ]
            write(self.folder / f"cases/{first}.json", json.dumps(ten))

    def draw_baseline(self) -> Timing:
        git = "git -c user.name=A -c user.email=a@example.com"
        subprocess.run(f"{git} init -qb main", shell=True, cwd=self.folder, check=True)
        timing = self.run("pytest cases --genesis-update-baseline")
        commit = f"{git} add cases pytest.ini && {git} commit -qm Start"
        subprocess.run(commit, shell=True, cwd=self.folder, check=True)
        return timing

    def copy_suite(self, cases: int) -> None:
        """Gets a suite with its committed baseline, which is drawn only once for all parts."""
        drawn = self.folder.with_name(f"update-{cases}")
        if not drawn.exists():
            update(Project(drawn, self.url), cases)
        shutil.copytree(drawn, self.folder)

    def edit_prompt(self, old: str, new: str) -> None:
        path = self.folder / "cases/system.md"
        write(path, path.read_text(encoding="utf-8").replace(old, new))

    def reword(self) -> None:
        self.edit_prompt("You answer", "You reply to")

    def change_all_answers(self) -> None:
        self.edit_prompt("You answer", "Use Markdown. You answer")

    def import_log(self, records: Iterable[Json]) -> Timing:
        self.folder.mkdir()
        with (self.folder / "log.jsonl").open("w", encoding="utf-8") as log:
            log.writelines(json.dumps(record) + "\n" for record in records)
        return self.run("genesis-eval import log.jsonl cases")


def update(project: Project, cases: int) -> Timing:
    project.write_suite(cases)
    return project.draw_baseline()


def idle_update(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    return project.run("pytest cases --genesis-update-baseline")


def replay(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    return project.run("pytest cases")


def live(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    project.reword()
    return project.run("pytest cases --genesis-set gate.behaviour=off")


def ref(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    project.reword()
    return project.run("pytest cases --genesis-baseline-ref main")


def behaviour(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    project.change_all_answers()
    return project.run("pytest cases", status=1)


def html(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    project.change_all_answers()
    return project.run("pytest cases --genesis-html report.html", status=1)


def compare(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    shutil.copy(project.folder / ".genesis/report.json", project.folder / "old.json")
    project.edit_prompt("1, quote", "1, never name")
    project.run("pytest cases", status=1)
    return project.run("genesis-eval compare old.json .genesis/report.json", status=1)


def merge(project: Project, cases: int) -> Timing:
    project.copy_suite(cases)
    project.change_all_answers()
    for number in range(1, SHARDS + 1):
        project.run(
            f"pytest cases --genesis-shard {number}/{SHARDS} --genesis-report {number}.json"
        )
    return project.run("genesis-eval merge ?.json", status=1)


def comment(project: Project, cases: int) -> Timing:
    """Every case has lost a check, so that all of them need accepting."""
    project.copy_suite(cases)
    for path in project.folder.glob("cases/*0.json"):
        ten = json.loads(path.read_bytes())
        write(path, json.dumps([one | {"assert": one["assert"][1:]} for one in ten]))
    project.run("pytest cases --genesis-baseline-ref main --genesis-markdown summary.md", status=1)
    event = {"pull_request": {"number": 1, "head": {"sha": "a"}}}
    write(project.folder / "event.json", json.dumps(event))
    names = ("TOKEN", "REPOSITORY", "WORKFLOW", "JOB", "RUN_ID", "SERVER_URL")
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        timing = project.run(
            "genesis-eval comment summary.md --unaccepted .genesis/report.json | grep 'was added'",
            status=0,
            GITHUB_ACTIONS="true",
            GITHUB_EVENT_PATH="event.json",
            GITHUB_API_URL=f"http://127.0.0.1:{server.server_port}",
            **{f"GITHUB_{name}": "benchmark" for name in names},
        )
        server.shutdown()
    return timing


def blame(project: Project, edits: int) -> Timing:
    """Every rule is reworded, and one of them is broken."""
    project.write_suite(cases=10, rules=edits)
    project.draw_baseline()
    project.edit_prompt("If asked", "When asked")
    project.edit_prompt("form-7,", "form-8,")
    project.run("pytest cases", status=1)
    return project.run("genesis-eval blame cases --ref main | grep 'system.md:10 breaks'")


def coverage(project: Project, rules: int) -> Timing:
    project.write_suite(cases=20, rules=rules, guarded=5)
    project.draw_baseline()
    return project.run("genesis-eval coverage cases --html coverage.html")


def suggest(project: Project, rules: int) -> Timing:
    project.start(system_prompt(rules))
    return project.run(f"genesis-eval suggest cases | grep 'Kept {rules} of'")


def spreadsheet(project: Project, rows: int) -> Timing:
    """Times a classifier's run against its baseline, after its prompt was reworded."""
    project.start("You answer in one word. Name the queue.", 'scoring.label = "queue"')
    draw = random.Random(0)
    with (project.folder / "cases/tickets.csv").open("w", encoding="utf-8", newline="") as table:
        labelled = ((question(draw, queue), queue) for queue in draw.choices(QUEUES, k=rows))
        csv.writer(table).writerows([("prompt", "queue"), *labelled])
    project.draw_baseline()
    project.reword()
    return project.run("pytest cases")


def logged_calls(count: int) -> Iterator[list[Json]]:
    """Yields each call's messages and answer. A conversation has up to four calls."""
    draw = random.Random(0)
    prompts = [system_prompt(rules) for rules in (5, 12, 20)]
    messages: list[Json] = []
    for number in range(count):
        if not 0 < len(messages) < 9 or draw.random() < 0.5:
            customer = f"Customer: user{number}@mail.test\nTier: {draw.choice('ABC')}"
            messages = [{"role": "system", "content": draw.choice(prompts) + customer}]
        asked = {"role": "user", "content": question(draw, f"topic-{draw.randrange(RULES)}")}
        messages = [*messages, asked, {"role": "assistant", "content": prose(draw, 8)}]
        yield messages


def chats(project: Project, calls: int) -> Timing:
    return project.import_log({"model": "gpt-4o", "messages": one} for one in logged_calls(calls))


def spans(project: Project, calls: int) -> Timing:
    def exported(number: int, messages: list[Json]) -> Json:
        parts = [
            {"role": one["role"], "parts": [{"type": "text", "content": one["content"]}]}
            for one in messages
        ]
        facts = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.input.messages": json.dumps(parts[:-1]),
            "gen_ai.output.messages": json.dumps(parts[-1:]),
        }
        span = {
            "name": "chat gpt-4o",
            "traceId": f"{number:032x}",
            "spanId": f"{number:016x}",
            "startTimeUnixNano": str(10**18 + number * 10**9),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in facts.items()],
        }
        return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}

    return project.import_log(exported(*one) for one in enumerate(logged_calls(calls), 1))


def promptfoo(project: Project, tests: int) -> Timing:
    draw = random.Random(0)
    template = "{% if tier %}Tier: {{ tier | upper }}{% endif %}\n{{ question }}"
    config = {
        "prompts": [system_prompt(rules) + template for rules in (5, RULES)],
        "providers": ["openai:gpt-4o", "anthropic:messages:claude-sonnet-4-5"],
        "tests": [
            {
                "vars": {"question": question(draw, f"topic-{n}"), "tier": draw.choice("abc")},
                "assert": [
                    {"type": "icontains", "value": f"form-{n}"},
                    {"type": "regex", "value": rf"\b{draw.choice(WORDS)}s?\b"},
                    {"type": "llm-rubric", "value": "Suits tier {{ tier }}. " + sentence(draw)},
                ],
            }
            for n in range(tests)
        ],
    }
    project.folder.mkdir()
    YAML().dump(config, project.folder / "promptfooconfig.yaml")
    return project.run("genesis-eval import promptfooconfig.yaml cases")


def usage(project: Project, _: int) -> Timing:
    project.folder.mkdir()
    return project.run("genesis-eval --help")


@dataclass
class Feature:
    measure: Callable[[Project, int], Timing]
    title: str
    small: int = 40
    unit: str = "cases"
    """It is empty if the feature has no size."""


FEATURES = (
    Feature(update, "A first baseline"),
    Feature(idle_update, "An update with nothing to draw"),
    Feature(replay, "A plain replay"),
    Feature(live, "A reworded prompt, behaviour off"),
    Feature(ref, "A reworded prompt, under a ref"),
    Feature(behaviour, "All answers changed"),
    Feature(html, "The same, with `--genesis-html`"),
    Feature(merge, f"The same, `merge` of {SHARDS} shards"),
    Feature(compare, "`compare`"),
    Feature(comment, "`comment`"),
    Feature(spreadsheet, "A spreadsheet's run", 60, "rows"),
    Feature(blame, "`blame`", 10, "edits"),
    Feature(coverage, "`coverage` with 20 cases", 10, "rules"),
    Feature(suggest, "`suggest`", 10, "rules"),
    Feature(chats, "`import` of chat records", 1000, "calls"),
    Feature(spans, "`import` of spans", 1000, "calls"),
    Feature(promptfoo, "`import` from promptfoo", 100, "tests"),
    Feature(usage, "`genesis-eval --help`", unit=""),
)


@contextmanager
def served_model() -> Iterator[str]:
    with subprocess.Popen([sys.executable, __file__, "--serve"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def row(feature: Feature, scratch: Path, url: str) -> list[str]:
    def measured(size: int) -> tuple[Timing, int]:
        project = Project(scratch / f"{feature.measure.__name__}-{size}", url)
        timing = feature.measure(project, size)
        print(f"{project.folder.name}: {timing.cpu_seconds:.1f} s of CPU", file=sys.stderr)
        return timing, project.calls

    small, few = measured(feature.small)
    if not feature.unit:
        return [feature.title, "", "", f"{small.seconds:.2f} s", "", "", f"{small.peak_mb:.0f} MB"]
    large, many = measured(10 * feature.small)
    return [
        feature.title,
        f"{feature.small:,} and {10 * feature.small:,} {feature.unit}",
        f"{few:,} and {many:,}" if many else "",
        f"{small.seconds:.2f} s",
        f"{large.seconds:.2f} s",
        f"{large.seconds / small.seconds:.1f} x",
        f"{large.peak_mb:.0f} MB",
    ]


def main(names: list[str]) -> None:
    parts = {feature.measure.__name__: feature for feature in FEATURES}
    if unknown := set(names) - set(parts):
        sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(parts)}.")
    chosen = [feature for name, feature in parts.items() if name in names or not names]
    with tempfile.TemporaryDirectory() as scratch, served_model() as url:
        rows = [row(feature, Path(scratch), url) for feature in chosen]
    head = ["Feature", "Sizes", "Model calls", "Small", "Large", "Ratio", "Peak memory"]
    print(tabulate(rows, head, tablefmt="github"))


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        asyncio.run(serve(0, limit_named(), Model().reply))
    else:
        main(sys.argv[1:])
