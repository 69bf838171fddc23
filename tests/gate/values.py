"""Makes the values that the gate's rules take, from strings such as "PPF": pass, pass, fail."""

from pytest_genesis_eval._checks.identity import CheckInfo
from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.case_rules import decide_case, guards_of_new_line
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.standard import CaseRules, CaseStandard, Standard
from pytest_genesis_eval._gate.verdict import Run
from pytest_genesis_eval._suite.gate_settings import GateSettings


def check(value, kind="contains", **fields):
    key = f"{kind} {value} {fields.get('code')}"
    return CheckInfo(key=key, kind=kind, detail=value, slot=key, written_in="case", **fields)


DONE = check("done")


def samples(outcomes, side="new", **metrics):
    """Samples of the side "old" replay the baseline's."""
    return [
        Sample(
            passed=letter == "P",
            failed=[] if letter == "P" else [DONE.key],
            metrics=metrics,
            recording_ids=[f"{side}{n}"],
        )
        for n, letter in enumerate(outcomes)
    ]


def standard(*cases, size=50, settings=None, **fields):
    settings = GateSettings(**settings or {})
    return Standard(settings=settings, cases=cases, baseline_cases=size, **fields)


def case(id="a", before=None, *, asks=None, checks=(DONE,), metrics=None, rules=None, **fields):
    """Describes a case, with a line in the baseline if `before` gives its old outcomes."""
    inputs = asks or id
    hashes = {"fingerprint": f"{inputs} {[one.key for one in checks]}", "inputs": inputs}
    rules = CaseRules(fingerprint=hashes["fingerprint"], **rules or {})
    made = CaseStandard(id=id, text=inputs, checks=list(checks), rules=rules, **hashes, **fields)
    if before is None:
        return made
    old = samples(before, "old", **metrics or {})
    guards = guards_of_new_line(standard(), CaseSamples(made), old)
    line = BaselineCase(id=id, checks=list(checks), guards=guards, samples=old, **hashes)
    return made.but(baseline=line)


def drawn(case, now, later="", side="new", **metrics):
    first = CaseSamples.of_samples(case, samples(now, side, **metrics))
    return first.with_samples(samples(later, "later", **metrics))


def run(held_to, *cases, **fields):
    """Makes a run in which each case has been decided."""
    decisions = {one.case.id: decide_case(held_to, one) for one in cases}
    return Run(cases=cases, decisions=decisions, **fields)
