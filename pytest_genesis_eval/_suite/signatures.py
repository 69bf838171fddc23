"""A case's signature says what it asks and how its answer is checked, as hashes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._checks import check_names
from .._checks.assertions.base import Assertion
from .._checks.context import schema_identity
from .._checks.expectations import ExpectedResult, Thresholds
from .._checks.identity import CheckInfo, Identity
from .._models.messages import Attachment
from .._models.providers import provider_type
from .._records.metrics import INTENT
from .._util.jsondata import as_text, brief, digest, dump, shorten
from .case import Case
from .case_files import inputs_of
from .layout import named_path
from .task import Task
from .written_suite import WrittenSuite

_TEXT_LENGTH = 200
_DETAIL_LENGTH = 80


@dataclass(frozen=True, kw_only=True)
class Signature:
    """Describes one case in the terms by which the gate recognises it and its checks."""

    inputs: str
    """This is a hash of what the case gives the model, wherever its files lie."""
    sent_inputs: str
    """This leaves out the vars that no prompt uses, such as a spreadsheet's column of notes."""
    text: str
    """This is the start of those inputs, for people to read."""
    checks: list[CheckInfo]
    fingerprint: str
    """This is one hash of its inputs and its written checks."""


def _quoted(value: Any) -> str:
    if isinstance(value, str):
        return repr(shorten(value, _DETAIL_LENGTH))
    return brief(value, _DETAIL_LENGTH)


def _info(kind: str, identity: Identity, slot: str, detail: str = "", **more: Any) -> CheckInfo:
    return CheckInfo(
        key=identity.key(kind, more.get("turn")),
        kind=kind,
        code=identity.code,
        slot=slot,
        detail=detail,
        **more,
    )


# No setting makes this check, and nothing can change it.
_WHOLE_ANSWER = _info("answer", Identity(None), check_names.ANSWER, "is whole and holds no key")


def _text_of(case: Case) -> str:
    requests = [case.prompt, *(turn.prompt for turn in case.turns)]
    parts = [prompt for prompt in requests if prompt]
    parts += [f"{name}: {as_text(value)}" for name, value in case.vars.items()]
    parts = parts or [message.content for message in case.history[-1:]] or case.attachments
    return shorten(" ".join("; ".join(parts)[: 2 * _TEXT_LENGTH].split()), _TEXT_LENGTH)


def _fingerprint(
    case: Case,
    attachments: Sequence[Attachment],
    assertions: Sequence[Assertion],
    thresholds: Thresholds,
) -> str:
    """Hashes a case's inputs and written checks. Baselines store this, so it must not change."""
    inputs = inputs_of(case) | {file.name: file.sha256 for file in attachments}
    # Defaults are left out, so that a release that adds a key changes no fingerprint.
    expected = {}
    if case.expected_result:
        expected = case.expected_result.model_dump(exclude_defaults=True)
    checks = [assertion.keys_in_use() for assertion in assertions]
    stated_thresholds = thresholds.model_dump(exclude_none=True)
    least = {name: float(value) for name, value in stated_thresholds.items()}
    return digest([inputs, expected, checks, least])


def _assertion_detail(assertion: Assertion) -> str:
    keys = assertion.keys_in_use("type", "path")
    parts = [_quoted(keys.pop("value"))] if "value" in keys else []
    parts += [f"{name}={_quoted(value)}" for name, value in keys.items()]
    return ", ".join(parts)


class Signatures:
    """Works out the signature of each case of one suite."""

    def __init__(self, suite: WrittenSuite) -> None:
        self._suite = suite
        self._shared: dict[object, CheckInfo] = {}
        """These checks are the same in many cases, so each is described only once."""
        self._takes_vars = provider_type(suite.settings.model.provider).takes_vars
        components = suite.settings.components
        self._preset = [suite.settings.preset, {n: c.model_dump() for n, c in components.items()}]

    def of(self, case: Case, folder: Path, task: Task | None = None) -> Signature:
        """Describes a case that is written in this folder, or raises InputError.

        If the case has been made a `task`, its files need not be read again.
        """
        if task is None:
            attachments = [
                Attachment.of(named_path(folder, name)) for name in case.attachment_names
            ]
            assertions = self._suite.assertions_of(case)
        else:
            attachments = task.all_attachments
            assertions = [check.spec for check in task.checks]
        inputs = inputs_of(case)
        if attachments:
            inputs["attachments"] = [file.sha256 for file in attachments]

        thresholds = self._suite.thresholds_of(case)
        checks = [
            _WHOLE_ANSWER,
            *self._schemas(case, folder, thresholds),
            *self._scores(thresholds),
            *self._expectations(case.expected_result, turn=None),
        ]
        for number, turn in enumerate(case.turns, 1):
            checks += self._expectations(turn.expected_result, number)
        checks += self._assertions(assertions, case, folder)
        return Signature(
            inputs=digest(inputs),
            sent_inputs=digest(inputs | {"vars": self._sent_vars(case, assertions)}),
            text=_text_of(case),
            checks=checks,
            fingerprint=_fingerprint(case, attachments, assertions, thresholds),
        )

    def _sent_vars(self, case: Case, assertions: Sequence[Assertion]) -> dict[str, Any]:
        """Returns the vars that the model may get, or that a check may read unseen."""
        prompts = self._suite.prompts
        checks = [one for assertion in assertions for one in assertion.with_all_inside()]
        is_read_by_code = self._takes_vars or any(one.reads_every_var for one in checks)
        if is_read_by_code or prompts.may_use_any_var:
            return case.vars
        return {name: value for name, value in case.vars.items() if name in prompts.variables}

    def _schemas(self, case: Case, folder: Path, thresholds: Thresholds) -> Iterator[CheckInfo]:
        suite = self._suite
        least = float(thresholds.correctness)
        at_least = "" if least == 100 else f", with a correctness of at least {least:g}"

        source = case.reply_schema
        if source is None:
            source = suite.settings.reply_schema
            folder = suite.folder
        if source is not None:
            shared_as = ("schema", dump(source), folder, least)
            if shared_as not in self._shared:
                schema = schema_identity(source, suite.context(folder), suite.sources)
                identity = Identity([schema.data, least], schema.code)
                detail = _quoted(source) + at_least
                self._shared[shared_as] = _info("schema", identity, check_names.SCHEMA, detail)
            yield self._shared[shared_as]
        elif suite.preset:
            identity = Identity([self._preset, least])
            yield _info("schema", identity, check_names.SCHEMA, f"of the preset{at_least}")

        if suite.tools:
            if ("tools", least) not in self._shared:
                schemas = {name: one.contents for name, one in suite.tools.schemas.items()}
                detail = _quoted(sorted(schemas)) + at_least
                tools = _info("tools", Identity([schemas, least]), check_names.SCHEMA, detail)
                self._shared["tools", least] = tools
            yield self._shared["tools", least]

    def _scores(self, thresholds: Thresholds) -> Iterator[CheckInfo]:
        suite = self._suite
        scoring = suite.settings.scoring
        is_judged = scoring.intent == "llm"
        if is_judged or suite.preset:  # Otherwise the expectations alone make the score.
            judge = suite.sources.judge if is_judged else None
            identity = Identity([float(thresholds.intent), self._preset], judge)
            detail = f"{thresholds.intent:g}, judged" if is_judged else f"{thresholds.intent:g}"
            yield _info(
                "thresholds.intent", identity, check_names.INTENT, detail, metric=INTENT.name
            )
        if suite.preset:
            identity = Identity([float(thresholds.quality), self._preset])
            yield _info(
                "thresholds.quality", identity, check_names.QUALITY, f"{thresholds.quality:g}"
            )
        run_tool = suite.settings.agent.run_tool
        if run_tool:
            # No sample fails this either, but an easier result would let a worse prompt pass.
            identity = Identity(None, suite.sources.code.of(run_tool))
            yield _info("agent.run_tool", identity, "")
        if scoring.label:
            # No sample fails this one, but without it no label would be compared.
            yield _info("scoring.label", Identity(scoring.label), "", repr(scoring.label))

    def _expectations(
        self, expected: ExpectedResult | None, turn: int | None
    ) -> Iterator[CheckInfo]:
        if expected is None:
            return

        def expectation(kind: str, value: Any, slot: str, path: str = "") -> CheckInfo:
            identity = Identity([path, value, self._preset])
            slot = check_names.in_turn(turn, slot)
            detail = _quoted(value)
            return _info(kind, identity, slot, detail, path=path, metric=INTENT.name, turn=turn)

        if expected.components:
            yield expectation(
                "expectedResult.components", expected.components, check_names.COMPONENTS
            )
        for name, value in expected.properties.items():
            yield expectation(
                "expectedResult.properties", value, check_names.of_property(name), name
            )
        if expected.changes:
            changes = expected.changes.model_dump(exclude_defaults=True)
            yield expectation("expectedResult.changes", changes, check_names.CHANGES)

    def _assertions(
        self, assertions: Sequence[Assertion], case: Case, folder: Path
    ) -> Iterator[CheckInfo]:
        """Describes the assertions, of which the suite's come before the case's."""
        suite = self._suite
        turns = [turn for turn, _ in case.assertions_by_turn]
        of_the_suite = len(assertions) - len(turns)
        for position, assertion in enumerate(assertions):
            if position >= of_the_suite:
                yield self._assertion(
                    assertion, position, folder, "case", turns[position - of_the_suite]
                )
            elif position >= len(suite.own.specs):
                implied = self._assertion(assertion, position, suite.folder, "suite")
                implied.label = shorten(suite.own.label_of(case) or "", _DETAIL_LENGTH)
                yield implied
            elif suite.own.templated[position]:
                yield self._assertion(assertion, position, suite.folder, "suite")
            else:
                if position not in self._shared:
                    info = self._assertion(assertion, position, suite.folder, "suite")
                    self._shared[position] = info
                yield self._shared[position]

    def _assertion(
        self,
        assertion: Assertion,
        position: int,
        folder: Path,
        written_in: str,
        turn: int | None = None,
    ) -> CheckInfo:
        return _info(
            assertion.type,
            assertion.identity(self._suite.context(folder), self._suite.sources),
            check_names.of_assertion(position),
            _assertion_detail(assertion),
            path=assertion.selector or "",
            metric=assertion.metric,
            feeds_back=assertion.feeds_back,
            written_in=written_in,
            turn=turn,
        )
