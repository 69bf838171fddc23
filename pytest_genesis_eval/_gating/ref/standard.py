"""Holds a branch's suite to the cases, checks, limits and baseline that it has at the ref."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._gate.account import about
from ..._gate.baseline import BaselineCase
from ..._gate.matching import KnownCase
from ..._gate.redrawn import Redrawn, worse_than_before
from ..._gate.result import Difference, Fate, Needs
from ..._gate.run_info import CaseAtRef
from ..._gate.strictness import both_of, limits_kept, setting_differences
from ..._suite.functions import file_in_id
from ..._suite.layout import BASELINE_FILE
from ..._util.errors import InputError
from ..._util.jsondata import dump
from ..lines import Draft, Lines, is_drawn_for
from .old_checks import old_checks
from .suites import Ref, RefSuite


def hold_to_ref(draft: Draft, own: Lines, ref: Ref, *, accept: bool) -> None:
    """Accounts for all that differs from the ref. Unless that is accepted, the ref also judges."""
    at_ref = ref.counterpart(draft.suite, draft.contents)
    _account_for_suite(draft, at_ref, ref.name)
    olds = at_ref.known_cases(list(draft.cases)) if at_ref else []
    draft.contents.expect_functions([old.id for old in olds], draft.suite.folder)
    olds = [old for old in olds if not draft.contents.cannot_list(old.id, draft.suite.folder)]
    old_case_of = draft.account_for_cases(olds) if at_ref else {}
    refs = _lines_at_ref(draft, at_ref, old_case_of)
    draft.note_former_names(refs)
    draft.accountant.add(_baseline_differences(draft, refs, own))

    for case, old in old_case_of.items():
        draft.note_former_ids(case, [old.id])
        line = refs.of_case.get(case)
        is_marked = line is not None and line.excused
        draft.cases[case].may_be_excused = bool(case.excuse or old.excuse) or is_marked
        draft.cases[case].asks_as_at_ref = old.asks_the_same_as(case)
    if accept:
        draft.basis.accepted_against = ref.name
        draft.judge_by(own)
    else:
        draft.basis.ref = ref.name
        draft.basis.is_redrawn = own.baseline != refs.baseline and _is_up_to_date(draft, own)
        draft.judge_by(refs)
        for case, line in own.of_case.items():
            draft.cases[case].is_locked_in = line.passes > 0
    if at_ref is not None:
        _hold_to_settings(draft, at_ref)
        for case, old in old_case_of.items():
            _hold_to_case(draft, at_ref, old, case)


def _is_up_to_date(draft: Draft, own: Lines) -> bool:
    """Says whether a baseline was drawn with just the present cases, checks and prompt."""
    if own.baseline is None or own.left or len(own.of_case) < len(draft.cases):
        return False
    return all(
        case.excuse
        or (line.fingerprint == case.fingerprint and not draft.is_of_another_prompt(own, case))
        for case, line in own.of_case.items()
    )


def _account_for_suite(draft: Draft, at_ref: RefSuite | None, ref: str) -> None:
    name = draft.suite.name

    def add(fate: Fate, text: str, needs: Needs = "nothing") -> None:
        difference = Difference(subject="suite", fate=fate, name=name, text=text, needs=needs)
        draft.accountant.add([difference])

    if at_ref is None:
        add("added", f"the suite is not at {ref}")
        return
    draft.note_former_suite([at_ref.name])
    if at_ref.problem is not None:
        add("changed", f"not all of it can be read at {ref}: {at_ref.problem}", "acceptance")
    elif at_ref.name != name:
        add("kept", f"the suite was in {at_ref.name}")
    else:
        draft.accountant.count("suite", "kept")


def _lines_at_ref(
    draft: Draft, at_ref: RefSuite | None, old_case_of: dict[KnownCase, KnownCase]
) -> Lines:
    """Finds each case's line in the ref's baseline, by way of the case as it is at the ref."""
    if at_ref is None:
        return Lines()
    # A case that git does not hold, such as a generated one, may still have a line.
    stand_ins = {old_case_of.get(case, case): case for case in draft.cases}
    lines = Lines.matched(draft.listed_part_of(at_ref.baseline), list(stand_ins))
    return replace(lines, of_case={stand_ins[old]: line for old, line in lines.of_case.items()})


def _baseline_differences(draft: Draft, refs: Lines, own: Lines) -> Iterator[Difference]:
    """Yields what the branch's baseline would let through once it is the ref's."""
    if own.baseline is None:
        if refs.baseline is not None:
            yield _of_baseline("gone", "the baseline is gone", "acceptance")
        return

    redrawn = []
    of_other_prompts = 0
    for case, basis in draft.cases.items():
        old = refs.of_case.get(case)
        new = own.of_case.get(case)
        if new is None and old is not None:
            yield about(case, "baseline", "gone", "its line is gone", "acceptance")
        if new is None or new == old:
            continue
        has_new_samples = old is None or _recordings(new) != _recordings(old)
        if has_new_samples and draft.is_of_another_prompt(own, case):
            of_other_prompts += 1
        elif is_drawn_for(new, case) or new.excused:
            redrawn.append(Redrawn(case, basis.task.label, old, new, basis.task.label_in_any_case))
    if of_other_prompts:
        text = (
            f"{of_other_prompts:,} of its cases were drawn on this branch with another prompt "
            "or model than the present one. Draw it again"
        )
        yield _of_baseline("changed", text, "redraw")
    yield from worse_than_before(redrawn, draft.basis.settings)


def _recordings(line: BaselineCase) -> list[list[str]]:
    return [sample.answer_ids for sample in line.samples]


def _of_baseline(fate: Fate, text: str, needs: Needs) -> Difference:
    return Difference(subject="baseline", fate=fate, name=BASELINE_FILE, text=text, needs=needs)


def _hold_to_settings(draft: Draft, at_ref: RefSuite) -> None:
    own = draft.suite.settings.gate
    committed = at_ref.gate or (at_ref.baseline.gate if at_ref.baseline else None)
    if committed is None:
        return
    # What `--genesis-set` changes on both sides is no change of the branch's.
    old = at_ref.written.settings.gate if at_ref.written else committed
    draft.accountant.add(setting_differences(old, own))
    draft.accountant.count("limit", "kept", limits_kept(old, own))
    if draft.basis.ref:
        draft.basis.settings = both_of(committed, own)
        draft.basis.ref_settings = committed


def _hold_to_case(draft: Draft, at_ref: RefSuite, old: KnownCase, case: KnownCase) -> None:
    """Has a case's answers judged by the ref's version of it too, where that differs."""
    if file_in_id(case.id) and old.checks != case.checks:
        # The same replies prove nothing here: a test also looks at what the application did.
        text = "the test's code is changed, and the old code cannot be run"
        draft.accountant.add([about(case, "check", "changed", text, "acceptance")])
    written = at_ref.cases.get(old)
    basis = draft.cases[case]
    if written is None or at_ref.written is None or not basis.asks_as_at_ref:
        return
    task = basis.entry.task
    then = CaseAtRef(
        fingerprint=old.fingerprint,
        category=written.case.category,
        strict=written.case.strict,
        pass_rate=at_ref.written.thresholds_of(written.case).pass_rate,
    )
    now = CaseAtRef(
        fingerprint=case.fingerprint,
        category=task.case.category,
        strict=task.case.strict,
        pass_rate=task.thresholds.pass_rate,
    )
    draft.accountant.add(_rule_differences(case, then, now))
    if draft.basis.accepted_against:
        return

    try:
        checks = old_checks(draft.suite, basis.entry, at_ref.written, old, written)
    except InputError as error:
        draft.accountant.add([about(case, "check", "changed", str(error), "acceptance")])
        return
    if checks is not None:
        then.checks = checks.checks
        basis.task = replace(basis.task, at_ref=checks.task)
    if then != now:
        basis.at_ref = then


def _rule_differences(case: KnownCase, then: CaseAtRef, now: CaseAtRef) -> Iterator[Difference]:
    rules = {
        "strict": (then.strict, now.strict),
        "thresholds.passRate": (then.pass_rate, now.pass_rate),
        "category": (then.category, now.category),
    }
    for name, (old, new) in rules.items():
        if old != new:
            text = f"`{name}` was {_written(old)}, is now {_written(new)}"
            yield about(case, "check", "changed", text, "old-version")


def _written(value: Any) -> str:
    return "not set" if value is None else dump(value)
