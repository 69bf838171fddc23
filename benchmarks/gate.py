"""Measures how often the gate blocks simulated suites: `gate.py [TRIALS [WORDS]]`.

Only the model is simulated. Every decision is made by the code that judges real runs.
tests/gate/test_error_rates.py runs a few short simulations from here.
"""

import random
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from tabulate import tabulate

from pytest_genesis_eval._checks.identity import CheckInfo
from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.case_rules import (
    decide_case,
    decide_for_update,
    guards_of_new_line,
    is_fixed,
)
from pytest_genesis_eval._gate.redrawn import worse_than_before
from pytest_genesis_eval._gate.result import Decision
from pytest_genesis_eval._gate.sample_counts import (
    least_samples,
    samples_in_small_baseline,
    samples_in_small_run,
)
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.standard import CaseStandard, Standard
from pytest_genesis_eval._gate.verdict import Run, decide
from pytest_genesis_eval._records.metrics import FIRST_SHOT, INTENT, QUALITY
from pytest_genesis_eval._suite.gate_settings import GateSettings

LABELS = ("billing", "shipping", "returns", "account", "fraud")
CHECKS = [CheckInfo(key=key, kind=key, slot=key) for key in ("first", "second", "third")]
RAIL = CheckInfo(key="first", kind="not-contains", slot="first")


@dataclass
class Case:
    """A case has a model that draws its samples, and a line in the baseline once one is drawn."""

    id: str
    draw: Callable[[], Sample] | None = None
    draw_old: Callable[[], Sample] | None = None
    """This asks the baseline's prompt, where that can be asked."""
    label: str | None = None
    is_together: bool = False
    checks: Sequence[CheckInfo] = tuple(CHECKS)
    line: BaselineCase | None = None
    samples: CaseSamples | None = None
    """These are the samples of the present run."""

    @property
    def standard(self) -> CaseStandard:
        """The gate knows this much of the case."""
        return CaseStandard(
            id=self.id,
            fingerprint="same",
            checks=self.checks,
            label=self.label,
            is_together=self.is_together,
            baseline=self.line,
        )

    @property
    def calls(self) -> int:
        """The present run has drawn this many samples, the old prompt's among them."""
        return len(self.samples.new) + len(self.samples.of_old_prompt or ())

    def draw_more(self, count: int = 1) -> None:
        """Adds so many samples to those of the present run."""
        self.samples = self.samples.with_samples(self.draw() for _ in range(count))

    def run(self, standard: Standard, samples: int, rule: Callable = decide_case) -> Decision:
        """Starts a run of the case, and draws for as long as the rule asks."""
        self.samples = CaseSamples.of_samples(self.standard, [self.draw() for _ in range(samples)])
        while not isinstance(decision := rule(standard, self.samples), Decision):
            if decision == "again":
                self.draw_more()
            elif self.draw_old is None:
                self.samples = replace(self.samples, of_old_prompt=None)
            else:
                drawn = self.samples.with_samples([self.draw_old()]).new[-1]
                old = [*self.samples.of_old_prompt, drawn]
                self.samples = replace(self.samples, of_old_prompt=old)
        return decision

    def new_line(self, standard: Standard) -> BaselineCase:
        """Runs the case in a baseline update, and returns its new line."""
        case = self.standard
        least = least_samples(standard, case, 1, in_update=True)
        self.run(standard, max(least, samples_in_small_baseline(standard, case)), decide_for_update)
        kept = [one.sample for one in self.samples.own]
        guards = guards_of_new_line(standard, self.samples, kept)
        return BaselineCase(
            id=self.id, fingerprint="same", checks=self.checks, guards=guards, samples=kept
        )


class Verdict(NamedTuple):
    """One run was blocked by some case, or by the suite test, or by neither."""

    by_case: bool
    by_suite: bool


def standard_of(cases: Sequence[Case], settings: GateSettings) -> Standard:
    """Returns what a run of these cases is held to."""
    standards = [case.standard for case in cases]
    return Standard(settings=settings, cases=standards, baseline_cases=len(cases))


def run_gate(
    cases: Sequence[Case], standard: Standard, samples: int = 0, *, suite_alone: bool = False
) -> Verdict:
    """Takes a suite through the steps of a run: the cases, the suite test, and confirming fixes.

    Without `samples`, each case starts with as many as it would by default. With `suite_alone`,
    the suite test goes on even after a case has blocked.
    """
    decisions = {}
    for case, known in zip(cases, standard.cases, strict=True):
        first = samples or max(1, samples_in_small_run(standard, known))
        decisions[case.id] = case.run(standard, first)
    by_case = any(decision.outcome == "failed" for decision in decisions.values())
    if suite_alone:
        decisions = dict.fromkeys(decisions, Decision(outcome="passed"))
    while True:
        result = decide(standard, Run(cases=[case.samples for case in cases], decisions=decisions))
        if not result.draw_next:
            break
        for case in cases:
            case.draw_more(len(result.draw_next.get(case.id, [])))
    for case in cases:
        while is_fixed(standard, case.samples) is None:
            case.draw_more()
    return Verdict(by_case, any(blocker.kind in ("metric", "gain") for blocker in result.blocks))


def mixed(rng: random.Random) -> float:
    """Draws a case's chance to pass: 60% always pass, 25% mostly do, and 15% may do anything."""
    kind = rng.random()
    if kind < 0.6:
        return 1
    if kind < 0.85:
        return rng.betavariate(9, 1)
    return rng.random()


def coin(_: random.Random) -> float:
    """Gives every case an even chance to pass, which makes the noisiest suite there is."""
    return 0.5


@dataclass(frozen=True)
class Scenario:
    """A scenario is a kind of suite, and what happens to it after its baseline is drawn."""

    name: str
    cases: int
    worse: float = 0
    """Every case loses this share of its chance to pass."""
    falls: tuple[float, float] | None = None
    """One case used to pass with the first chance, and now does with the second."""
    samples: int = 0
    """Each case starts with this many samples, and not with the default number."""
    rows: int = 0
    """This many of the cases are judged together."""
    rail: bool = False
    """The check that fails is a negated one."""
    asks_old_prompt: bool = True
    ratchet: bool = False
    chance: Callable[[random.Random], float] = mixed
    """This draws each case's chance to pass in the baseline."""
    scores: bool = False
    """Samples also have a first-shot rate and two scores, which move independently of passing."""
    checks: int = 1
    """A case's failures come from this many checks, each failing by itself."""
    classifier: bool = False
    """Cases have true labels, one in twenty a rare one, and a failure gives any other label."""
    rare_label: tuple[float, float] | None = None
    """The rare label's cases pass with the first chance in the baseline, and then the second."""
    updates: int = 0
    """The baseline is drawn again so many times before the run."""
    redraws_baseline: bool = False
    """The branch also commits a new baseline, and is judged under a ref."""
    alpha: float = 0.05


class Rates(NamedTuple):
    """This share of a scenario's runs was blocked, and a case took this many samples."""

    blocked: float
    samples_a_case: float


@cache
def sample(side: str, failed: tuple[str, ...], label: str | None = None, *scores: int) -> Sample:
    """Makes a sample. `side` is its recording's id, so no new sample replays an old one."""
    names = (FIRST_SHOT.name, INTENT.name, QUALITY.name)
    metrics = dict(zip(names, scores, strict=False))
    return Sample(
        passed=not failed, failed=list(failed), label=label, metrics=metrics, recording_ids=[side]
    )


def _draw(
    scenario: Scenario, rng: random.Random, side: str, chance: float, label: str | None
) -> Sample:
    scores = []
    if scenario.scores:
        valid_at_first = int(rng.random() < 0.85)
        intent = rng.choice((70, 100, 100))
        quality = rng.choice((90, 100))
        scores = [valid_at_first, intent, quality]
    each_holds = chance ** (1 / scenario.checks)
    failed = tuple(check.key for check in CHECKS[: scenario.checks] if rng.random() >= each_holds)
    if label and failed:
        label = rng.choice([other for other in LABELS if other != label])
    return sample(side, failed, label, *scores)


def trial(scenario: Scenario, rng: random.Random) -> Rates:
    """Draws a baseline and one run of a new suite, and has the gate judge the run."""
    settings = GateSettings(alpha=scenario.alpha, ratchet=scenario.ratchet)
    old_chances = [scenario.chance(rng) for _ in range(scenario.cases)]
    new_chances = [chance * (1 - scenario.worse) for chance in old_chances]
    if scenario.falls:
        old_chances[0], new_chances[0] = scenario.falls
    checks = [RAIL] if scenario.rail else CHECKS
    cases = [
        Case(str(number), is_together=number < scenario.rows, checks=checks)
        for number in range(scenario.cases)
    ]
    if scenario.classifier:
        for number, case in enumerate(cases):
            is_rare = number % 20 == 0
            case.label = LABELS[-1] if is_rare else rng.choice(LABELS[:-1])
            if is_rare and scenario.rare_label:
                old_chances[number], new_chances[number] = scenario.rare_label

    def use_model(side: str, chances: Sequence[float]) -> None:
        for case, chance in zip(cases, chances, strict=True):
            case.draw = partial(_draw, scenario, rng, side, chance, case.label)

    standard = standard_of(cases, settings)
    for generation in range(1 + scenario.updates):
        use_model(f"baseline {generation}", old_chances)
        for case in cases:
            case.line = case.new_line(standard)

    standard = standard_of(cases, settings)  # The cases now have their lines.
    if scenario.asks_old_prompt:
        use_model("old prompt", old_chances)
        for case in cases:
            case.draw_old = case.draw
    use_model("new", new_chances)
    needs_accepting = scenario.redraws_baseline and _redraw_on_branch(cases, standard)
    verdict = run_gate(cases, standard, scenario.samples)
    drawn = sum(case.calls for case in cases)
    return Rates(needs_accepting or verdict.by_case or verdict.by_suite, drawn / len(cases))


def _redraw_on_branch(cases: Sequence[Case], standard: Standard) -> bool:
    """Says whether a new baseline needs accepting. The run then has to draw its own samples."""
    redrawn = []
    for case in cases:
        new = case.new_line(standard)
        redrawn.append((case.samples.case, new))
    return any(worse_than_before(redrawn, standard.settings))


def simulate(scenario: Scenario, trials: int) -> Rates:
    """Runs a scenario many times. Its name and size are the seed, so the result never varies."""
    rng = random.Random(f"{scenario.name} {scenario.cases}")
    results = [trial(scenario, rng) for _ in range(trials)]
    blocked = sum(result.blocked for result in results)
    samples = sum(result.samples_a_case for result in results)
    return Rates(blocked / trials, samples / trials)


SCENARIOS = [
    *(Scenario("Unchanged", n) for n in (10, 50, 200, 1000)),
    *(Scenario("Unchanged, all coin flips", n, chance=coin) for n in (10, 50, 200)),
    Scenario("Unchanged, with noisy scores", 50, scores=True),
    Scenario("Unchanged, 5 samples", 50, samples=5),
    Scenario("Unchanged, coin flips over three checks", 50, chance=coin, checks=3),
    Scenario("Unchanged, a classifier", 100, classifier=True),
    Scenario("Unchanged, with a redrawn baseline", 50, redraws_baseline=True),
    *(Scenario("Unchanged, after 20 updates", n, updates=20) for n in (10, 50)),
    Scenario("Unchanged, all coin flips, after 20 updates", 50, chance=coin, updates=20),
    Scenario("Unchanged, all coin flips, alpha 1%", 50, chance=coin, alpha=0.01),
    Scenario("Unchanged, all coin flips, alpha 20%", 50, chance=coin, alpha=0.2),
    Scenario("Unchanged, with `ratchet`", 50, ratchet=True),
    *(Scenario("Unchanged, by the record", n, asks_old_prompt=False) for n in (10, 50, 200)),
    *(
        Scenario("Unchanged, all coin flips, by the record", n, chance=coin, asks_old_prompt=False)
        for n in (10, 50)
    ),
    Scenario("Unchanged, together", 300, rows=300),
    Scenario("Unchanged, all coin flips, together", 300, rows=300, chance=coin),
    Scenario("Unchanged, a classifier, together", 300, rows=300, classifier=True),
    Scenario("Unchanged, a negated check, together", 300, rows=300, rail=True),
    Scenario("Unchanged, half of them together", 100, rows=50),
    *(
        Scenario(f"One case falls to a {name}{how}", n, falls=(1, chance), asks_old_prompt=not how)
        for how in ("", ", by the record")
        for n in (50, 10)
        for name, chance in (("third", 1 / 3), ("half", 1 / 2))
    ),
    Scenario("One case broken", 50, falls=(1, 0)),
    Scenario("One case broken that passed 9 in 10", 50, falls=(0.9, 0)),
    Scenario("All 20% worse", 50, worse=0.2),
    Scenario("All 10% worse", 50, worse=0.1),
    Scenario("All 10% worse, 5 samples", 50, worse=0.1, samples=5),
    Scenario("All 10% worse, with noisy scores", 50, worse=0.1, scores=True),
    Scenario("A rare label's recall, 82% to 48%", 300, classifier=True, rare_label=(0.82, 0.48)),
    *(
        Scenario(
            f"A rare label's recall, 82% to {now:.0%}, together",
            300,
            rows=300,
            classifier=True,
            rare_label=(0.82, now),
        )
        for now in (0.48, 0.3, 0.1)
    ),
    Scenario("All 10% worse, together", 300, rows=300, worse=0.1),
    Scenario("All 10% worse", 200, worse=0.1),
    Scenario("All 10% worse", 10, worse=0.1),
    Scenario("All 20% worse", 10, worse=0.2),
]


def main() -> None:
    """Simulates each scenario that has WORDS in its name, and prints a table."""
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    words = sys.argv[2] if len(sys.argv) > 2 else ""
    scenarios = [scenario for scenario in SCENARIOS if words in scenario.name]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(simulate, trials=trials), scenarios))
    rows = [
        [scenario.name, scenario.cases, f"{rates.samples_a_case:.2f}", f"{rates.blocked:.1%}"]
        for scenario, rates in zip(scenarios, results, strict=True)
    ]
    headers = ["Change", "Cases", "Samples a case", "Blocked"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
