"""A repository with a main branch, and a model that its system prompt steers."""

import json

from ..support.project import Project

REF = ("--genesis-baseline-ref", "main")
ACCEPT = (*REF, "--genesis-accept")
UPDATE = "--genesis-update-baseline"
PROMPT = '[prompt]\nsystem = "system.md"\n'


def steered(seen):
    """Answers "refunds" with "refunds done, thanks".

    A line `break refunds` in the system prompt drops "done", and `curt refunds` drops "thanks".
    """
    orders = seen.body["messages"][0]["content"].splitlines()
    outcome = "failed" if f"break {seen.prompt}" in orders else "done"
    thanks = "" if f"curt {seen.prompt}" in orders else ", thanks"
    return f"{seen.prompt} {outcome}{thanks}"


def contains(*words):
    return [{"type": "contains", "value": word} for word in words]


def task(id, *words, **fields):
    return {"id": id, "prompt": id, "assert": contains(*words or ["done"])} | fields


THREE = [task("orders"), task("refunds"), task("returns")]


class Team(Project):
    def __init__(self, root, server):
        super().__init__(root, server)
        server.reply = steered
        self.write(".gitignore", "__pycache__\n.pytest_cache\nshard-*.json\n")
        self.git("init", "-b", "main")

    def cases(self, cases, settings="", folder="cases"):
        """Writes a suite. Top-level keys and tables may both stand in `settings`."""
        self.suite(cases, f"{settings}\n{PROMPT}", folder=folder)
        if not (self.root / folder / "system.md").exists():
            self.prompt(folder=folder)

    def prompt(self, *lines, folder="cases"):
        self.write(f"{folder}/system.md", "\n".join(["Help the customer.", *lines]))

    def update(self, *arguments):
        result = self.run(UPDATE, *arguments)
        assert result.code == 0, result
        return result

    def merge(self):
        """Puts all that is written on main, and starts a new branch from there."""
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "merged")
        self.git("checkout", "-B", "main")
        self.git("checkout", "-B", "work")
        self.server.requests.clear()

    def settle(self):
        self.update()
        self.merge()

    def in_shards(self, *arguments):
        """Runs two shards and merges them, as a CI matrix does."""
        names = [f"shard-{index}.json" for index in (1, 2)]
        for index, name in enumerate(names, 1):
            self.run(*arguments, f"--genesis-shard={index}/2", f"--genesis-report={name}")
        return self.command("merge", *names)

    def baseline(self, folder="cases"):
        return json.loads((self.root / folder / "genesis.baseline.json").read_bytes())
