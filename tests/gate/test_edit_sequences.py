"""Random months of pull requests: a regression never merges unaccepted, and nothing else blocks.

The gate runs in this process, on a real repository, so that many sequences take little time.
"""

import asyncio
import copy
import random
import sys
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from pytest_genesis_eval._gating.gated_suite import GatedSuite, GateOptions
from pytest_genesis_eval._gating.ref.suites import Ref
from pytest_genesis_eval._gating.runner import SuiteRunner
from pytest_genesis_eval._gating.update import update_baseline
from pytest_genesis_eval._models.limits import CallControl, Share
from pytest_genesis_eval._models.recorder import CallPolicy
from pytest_genesis_eval._production.trial import through_gate
from pytest_genesis_eval._results.text.gate import block_lines
from pytest_genesis_eval._suite.suite import Suite

from .team import contains, task


@dataclass
class Checkout:
    """Holds all that the team has written. An edit changes this, and `write` saves it."""

    cases: list = field(default_factory=lambda: [task(name) for name in ("a", "b", "c")])
    prompt: list = field(default_factory=list)
    suite_asserts: list = field(default_factory=list)
    least_pass_rate: float = 0.1
    file: str = "all.json"
    folder: str = "cases"
    golden: str = "done"
    """The cases that a `python` check judges must say this word, which it reads from a file."""
    helper: str = "def holds(word, answer):\n    return word in answer\n"
    script: str = "import sys\nsys.exit('done' not in input())\n"


CHECK = """
from pathlib import Path

def matches(answer):
    folder = Path("ROOT")
    helper = {}
    exec((folder / "helper.py").read_text(), helper)
    return helper["holds"]((folder / "said.golden").read_text(), answer)
"""


class Month:
    def __init__(self, team, seed):
        self.team = team
        self.rng = random.Random(seed)
        self.now = Checkout()
        self.written_in = self.now.folder
        self.log = []
        # All months run in one process, which imports a module of one name only once.
        module = f"checks_{seed}"
        team.write(f"{module}.py", CHECK.replace("ROOT", team.root.as_posix()))
        command = [sys.executable, "-IS", str(team.root / "verify.py")]
        self.by_code = [
            task("d") | {"assert": [{"type": "python", "value": f"{module}:matches"}]},
            task("e") | {"assert": [{"type": "command", "command": command}]},
        ]

    def word(self):
        return f"w{self.rng.randrange(10**9)}"

    def write(self):
        team, now = self.team, self.now
        if self.written_in != now.folder:
            (team.root / self.written_in).rename(team.root / now.folder)
            self.written_in = now.folder
        for path in (team.root / now.folder).glob("*.json"):
            if path.name != "genesis.baseline.json":
                path.unlink()
        tables = [f'[[assert]]\ntype = "not-contains"\nvalue = "{v}"' for v in now.suite_asserts]
        tables.append(f"[gate]\nmin = {{ passRate = {now.least_pass_rate} }}")
        team.cases(None, "\n".join(tables), folder=now.folder)
        team.prompt(*now.prompt, folder=now.folder)
        team.write(f"{now.folder}/{now.file}", [*now.cases, *self.by_code])
        team.write("said.golden", now.golden)
        team.write("helper.py", now.helper)
        team.write("verify.py", now.script)

    def gate(self, options):
        self.write()
        gated = GatedSuite(Suite(self.team.root / self.now.folder, self.team.root), options)
        assert not gated.contents.errors
        runner = SuiteRunner(gated, CallPolicy(), CallControl(), Share())

        async def run():
            try:
                tasks = [gated.task(entry) for entry in gated.contents.entries]
                return await through_gate(gated, runner, tasks)
            finally:
                await runner.close()

        return asyncio.run(run())

    def pull_request(self):
        with closing(Ref("main")) as ref:
            return self.gate(GateOptions(ref=ref))

    def do(self, edit, case):
        self.log.append(f"{edit.__name__} {case['prompt']}")
        edit(self, case)


def redraw(month, _):
    result = month.gate(GateOptions(update=True))
    update_baseline(month.team.root / month.now.folder, result)


def reword_prompt(month, _):
    month.now.prompt.append(month.word())


def rename_case(month, case):
    case["id"] = month.word()


def tighten(_, case):
    case["assert"][0] = contains(f"{case['prompt']} done")[0]


def add_check(month, case):
    case["assert"].append({"type": "not-contains", "value": month.word()})


def add_suite_check(month, _):
    month.now.suite_asserts.append(month.word())


def add_case(month, _):
    month.now.cases.append(task(month.word()))


def reorder(month, _):
    month.rng.shuffle(month.now.cases)


def rename_file(month, _):
    month.now.file = f"{month.word()}.json"


def move_suite(month, _):
    month.now.folder = month.word()


def raise_limit(month, _):
    month.now.least_pass_rate += 0.01


def loosen(_, case):
    case["assert"][0] = contains("thanks")[0]


def replace_checks(_, case):
    case["assert"] = [{"type": "regex", "value": "."}]


def mark_xfail(_, case):
    case["xfail"] = "later"


def skip(_, case):
    case["skip"] = "later"


def delete(month, case):
    month.now.cases = [other for other in month.now.cases if other is not case]


def edit_inputs(_, case):
    case["prompt"] += " please"


def ask_for_fewer_passes(_, case):
    case["thresholds"] = {"pass_rate": 0.01}


def lower_limit(month, _):
    month.now.least_pass_rate = 0


def annotate_helper(month, _):
    month.now.helper = month.now.helper.replace("word, answer", "word: str, answer: str")


def comment_on_script(month, _):
    month.now.script += f"# {month.word()}\n"


def loosen_golden(month, _):
    month.now.golden = "thanks"


def loosen_helper(month, _):
    month.now.helper = month.now.helper.replace("word in answer", "True")


def loosen_script(month, _):
    month.now.script = month.now.script.replace("done", "thanks")


HIDING_IN_FILES = [("d", loosen_golden), ("d", loosen_helper), ("e", loosen_script)]
HARMLESS = [
    *(annotate_helper, comment_on_script),
    *(reword_prompt, rename_case, tighten, add_check, add_suite_check),
    *(add_case, reorder, rename_file, move_suite, raise_limit),
]
HIDING = [
    *(loosen, replace_checks, mark_xfail, skip, delete),
    *(edit_inputs, ask_for_fewer_passes, lower_limit, redraw, redraw),
]


@pytest.mark.parametrize("seed", range(6))
def test_a_month_of_pull_requests(team, seed):
    month = Month(team, seed)
    rng = month.rng
    redraw(month, None)
    team.merge()
    for number in range(6):
        for edit in rng.sample(HARMLESS, rng.randint(1, 4)):
            month.do(edit, rng.choice(month.now.cases))
        if rng.random() < 0.5:
            month.do(redraw, month.now.cases[0])
        result = month.pull_request()
        assert result.gate.verdict == "pass", (month.log, block_lines(result))
        team.merge()

        merged = copy.deepcopy(month.now)
        victim = rng.choice(month.now.cases)
        month.now.prompt.append(f"break {victim['prompt']}")
        for edit in rng.sample(HARMLESS, rng.randint(0, 2)) + rng.sample(HIDING, rng.randint(0, 3)):
            month.do(edit, victim)
        assert month.pull_request().gate.verdict == "fail", month.log

        if number < len(HIDING_IN_FILES):
            month.now = copy.deepcopy(merged)
            month.write()
            team.git("checkout", "--", ".")
            name, hide = HIDING_IN_FILES[number]
            month.now.prompt.append(f"break {name}")
            for edit in [hide, *rng.sample([*HARMLESS, redraw], rng.randint(0, 2))]:
                month.do(edit, rng.choice(month.now.cases))
            result = month.pull_request()
            assert [case.id for case in result.cases if case.edited_files] == [name], month.log
            assert result.gate.verdict == "fail", month.log

        month.now = merged
        month.write()
        team.git("checkout", "--", ".")
        month.log.append("closed unmerged")
