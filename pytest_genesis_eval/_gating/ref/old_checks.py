"""Makes the task that holds a branch's answers to the checks that a case has at the ref."""

from dataclasses import dataclass, replace

from ..._checks import check_names
from ..._checks.assertions.check import Check
from ..._checks.identity import CheckInfo
from ..._gate.matching import can_apply, match_checks
from ..._records.labels import is_same_label
from ..._suite.case_files import WrittenCase
from ..._suite.contents import Entry
from ..._suite.suite import Suite
from ..._suite.task import Task
from ..._suite.written_suite import WrittenSuite
from ..._util.errors import InputError


@dataclass(frozen=True)
class OldChecks:
    """A case has these checks at the ref. Where old code cannot run, the branch's stands in."""

    task: Task
    checks: list[CheckInfo]


def old_checks(
    suite: Suite, entry: Entry, at_ref: WrittenSuite, checks: list[CheckInfo], written: WrittenCase
) -> OldChecks | None:
    """Returns a case's checks at the ref, or None if the branch's own are all that can judge it.

    That is so where they are the same, and where one is gone, which blocks in any case.
    """
    own = entry.signature.checks
    if {check.key for check in checks} == {check.key for check in own}:
        return None
    matches = match_checks(checks, own)
    if matches.gone:
        return None
    # A check that the ref has twice is in only one pair.
    counterparts = {old.key: new for old, new in matches.pairs}

    standing = []
    for old in checks:
        new = counterparts[old.key]
        standing.append(old if can_apply(old, new) else new.model_copy(update={"slot": old.slot}))
    builder = _Builder(suite, entry, at_ref, written)
    try:
        return OldChecks(builder.task(standing, counterparts), standing)
    except (ValueError, InputError) as error:
        raise InputError(f"its checks at the ref cannot be applied: {error}") from None


@dataclass(frozen=True)
class _Builder:
    suite: Suite
    entry: Entry
    at_ref: WrittenSuite
    written: WrittenCase

    def task(self, standing: list[CheckInfo], counterparts: dict[str, CheckInfo]) -> Task:
        """Makes the task whose checks are the `standing` ones."""
        task = self.entry.task
        old_case = self.written.case
        by_kind = {check.kind: check for check in standing}
        own_keys = {check.key for check in self.entry.signature.checks}

        def is_the_branchs(kind: str) -> bool:
            check = by_kind.get(kind)
            return check is not None and (check.key in own_keys or check.code is not None)

        thresholds = self.at_ref.thresholds_of(old_case)
        intent = by_kind.get("thresholds.intent")
        if intent is not None and intent.key in own_keys:
            thresholds = thresholds.model_copy(update={"intent": task.thresholds.intent})
        schema = task.schema
        if not is_the_branchs("schema"):
            schema = self.at_ref.schema_of(old_case, self.written.path.parent)

        return replace(
            task,
            case=task.case.model_copy(
                update={"expected_result": old_case.expected_result, "turns": old_case.turns}
            ),
            schema=schema,
            tools=task.tools if is_the_branchs("tools") else self.at_ref.tools,
            checks=self._assertions(standing, counterparts),
            thresholds=thresholds,
            label=self._label(),
            label_position=self.at_ref.own.label_index,
            label_in_any_case=self.at_ref.own.label_in_any_case,
            preset=self.at_ref.preset,
            judged_intent=intent is not None and intent.code is not None,
        )

    def _label(self) -> str | None:
        """Returns the case's label at the ref, in the branch's spelling if it is still the same."""
        own = self.at_ref.own
        old = own.label_of(self.written.case)
        new = self.entry.task.label
        if old and new and is_same_label(old, new, in_any_case=own.label_in_any_case):
            return new
        return old

    def _assertions(
        self, standing: list[CheckInfo], counterparts: dict[str, CheckInfo]
    ) -> list[Check]:
        own_by_slot = {
            check_names.of_assertion(position): check
            for position, check in enumerate(self.entry.task.checks)
        }
        own_by_key = {
            info.key: own_by_slot[info.slot]
            for info in self.entry.signature.checks
            if info.written_in
        }
        infos = [info for info in standing if info.written_in]
        checks = []
        for info, spec in zip(infos, self.at_ref.assertions_of(self.written.case), strict=True):
            if info.key in own_by_key:
                checks.append(own_by_key[info.key])
            elif info.code is not None:
                # Its code is unchanged, so it is the branch's that runs.
                own = own_by_key[counterparts[info.key].key].spec
                checks.append(
                    Check(spec.with_code_of(own), self.suite.context(self.suite.folder), info.turn)
                )
            else:
                is_suites = info.written_in == "suite"
                folder = self.at_ref.folder if is_suites else self.written.path.parent
                checks.append(Check(spec, self.at_ref.context(folder), info.turn))
        return checks
