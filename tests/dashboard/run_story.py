"""A project's runs, from a first baseline to an outage, made once for the tests of their pages."""

import json
import shutil
from collections import Counter

from pytest_genesis_eval._results.artifact_file import read_artifact
from pytest_genesis_eval._results.assembly import merge_shards

from ..support.project import case
from ..support.server import Raw

OUTAGE = Raw({"error": {"message": "The model is overloaded."}}, status=503)
BAD_REQUEST = Raw({"error": {"message": "The request is too long."}}, status=400)
REGRESSING = [f"steady{number}" for number in range(5)]
LONG_PROMPT = "Read this. " * 40 + "The needle is here."
LINES = [f"Line {number} of a long answer, which goes on for a while." for number in range(40)]
ORDER_ID = 9007199254740993

CASES = [
    *map(case, REGRESSING),
    case("outage"),
    case("coin"),
    case("never"),
    case("poem", **{"assert": [{"type": "contains", "value": "The end."}]}),
    case("order", **{"assert": [{"type": "equals", "path": "$.id", "value": ORDER_ID}]}),
    case(
        "photo",
        prompt=LONG_PROMPT,
        vars={"city": "Ouagadougou"},
        attachments=["receipt.png"],
        **{
            "assert": [
                {"type": "llm-rubric", "value": "Is polite", "metric": "politeness"},
                {"type": "command", "command": ["echo", "all built"], "file": "answer.txt"},
                {"type": "length", "max": 100},
            ]
        },
    ),
]
SETTINGS = """
[run]
samples = 5
[gate]
baseline_samples = 5
min = {{ passRate = 0.5 }}
[judge]
provider = "openai"
name = "judge"
base_url = "{url}"
price = {{ input = 100, output = 100 }}
[variants.terse]
model = {{ name = "terse" }}
"""
MODEL = """
provider = "openai"
name = "mock"
base_url = "{url}"
retries = 0
price = {{ input = 1000, output = 2000 }}
"""


class Model:
    """It answers well, apart from the cases that are `broken` or `down` for one model's name."""

    def __init__(self, name=None, broken=(), down=(), error=BAD_REQUEST):
        self.name = name
        self.broken = broken
        self.down = down
        self.error = error
        self.calls = Counter()

    def __call__(self, seen):
        name = seen.body["model"]
        if name == "judge":
            return {"reason": "It says please.", "pass": True, "score": 0.9}
        prompt = seen.prompt if isinstance(seen.prompt, str) else "photo"
        self.calls[name, prompt] += 1
        is_broken = name == self.name and prompt in self.broken
        if name == self.name and prompt in self.down:
            return self.error
        if prompt == "poem":
            return "\n".join([*LINES, "To be continued." if is_broken else "The end."])
        if prompt == "order":
            return {"id": ORDER_ID - is_broken, "state": "paid"}
        if prompt == "coin":
            return "ok" if self.calls[name, prompt] % 2 else "tails"
        return "no" if is_broken or prompt == "never" else "ok"


class Story:
    """Each run is kept under a name, and `shelve` says which of them the dashboard has."""

    def __init__(self, project):
        self.project = project
        self.shelf = project.root / ".genesis/runs"
        self.kept = project.root / "kept"
        self.kept.mkdir()
        self.files = {}

    def tell(self):
        project = self.project
        url = project.server.url
        project.suite(CASES, SETTINGS.format(url=url), MODEL.format(url=url))
        project.write("cases/receipt.png", b"\x89PNG\r\n\x1a\n")
        answers = [("cat", "cat"), ("dog", "dog"), ("cat", "dog"), ("fish", "cat")]
        animals = [
            {"id": f"animal{number}", "prompt": answer, "vars": {"kind": kind}}
            for number, (answer, kind) in enumerate(answers)
        ]
        project.suite(animals, '[scoring]\nlabel = "kind"', 'provider = "echo"', folder="animals")

        broken = [*REGRESSING, "poem", "order"]
        live = "--genesis-mode=live"
        variants = ("cases", live, "--genesis-variant=default,terse")
        self.run("baseline", Model(), "--genesis-update-baseline")
        self.run("bad", Model("mock", broken, down=["outage"]), live)
        self.run("worse", Model("mock", broken), "cases", live)
        self.run("variants", Model("terse", broken), *variants)
        overloaded = Model("terse", down=["outage"], error=OUTAGE)
        self.run("outage", overloaded, *variants, "-k=outage")
        for index in (1, 2):
            self.run(f"shard{index}", Model(), "animals", f"--genesis-shard={index}/2")
        shards = [read_artifact(self.files[f"shard{index}"]) for index in (1, 2)]
        merged = merge_shards(shards, project.root)
        self.files["merged"] = project.write("merged.json", merged.model_dump_json().encode())
        project.write("cases/typo.json", {"prompt": "hi", "asert": []})
        self.run("uncollected", Model(), "cases")
        (project.root / "cases/typo.json").unlink()

    def run(self, name, model, *arguments):
        self.project.server.reply = model
        result = self.project.run(*arguments, f"--genesis-html={name}.html")
        made = list(self.shelf.glob("*.json"))
        assert len(made) == 1, result
        self.files[name] = made[0].rename(self.kept / made[0].name)

    def shelve(self, *names):
        for path in self.shelf.glob("*.json"):
            path.unlink()
        for name in names:
            shutil.copy(self.files[name], self.shelf)

    def artifact(self, name):
        return json.loads(self.files[name].read_bytes())

    def id(self, name):
        return self.artifact(name)["runId"]

    def report(self, name):
        return (self.project.root / f"{name}.html").as_uri()
