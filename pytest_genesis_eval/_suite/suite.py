"""A suite's settings, prompts and model, and the cases made ready with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from .._checks.assertions import Check
from .._checks.assertions.kinds import SuiteContext
from .._checks.assertions.spec import Assertion
from .._checks.changes import check_changes_can_hold
from .._checks.expectations import Thresholds
from .._checks.presets import create_preset
from .._checks.schemas.schema import Schema
from .._models.attachments import Attachment
from .._records.metrics import METRICS
from .._util.errors import InputError
from .._util.files import shown
from .case import Case
from .layout import SETTINGS_FILE, named_path
from .models import create_models
from .own_assertions import OwnAssertions
from .prompts import Messages, Prompts, with_notes
from .readers.columns import Columns
from .schemas import Schemas
from .settings import DEFAULT_VARIANT
from .settings_file import read_settings

if TYPE_CHECKING:
    from .._checks.schemas.tools import Tools


@dataclass(frozen=True)
class Task:
    """A case with everything that the engine needs to run it."""

    id: str
    case: Case
    messages: Messages
    schema: Schema | None
    checks: list[Check]
    thresholds: Thresholds
    tools: "Tools | None"
    attachments: list[Attachment]
    label: str | None
    judged_intent: bool
    sent_prompt: str | None
    """The case's prompt, with any notes on its user."""

    @property
    def messages_as_json(self) -> Messages:
        return self.messages


class Suite:
    """Creating one raises InputError for any fault in its settings, prompts or schema."""

    def __init__(
        self, folder: Path, root: Path, overrides: Sequence[str] = (), variant: str | None = None
    ) -> None:
        self.folder = folder
        self.root = root
        self.variant = None if variant == DEFAULT_VARIANT else variant
        self.settings, self.named_paths = read_settings(folder, overrides, variant)
        self.preset = create_preset(self.settings.preset, self.settings.components)
        self.prompts = Prompts(self.settings.prompt, folder)
        self.schemas = Schemas((folder, root))
        self.schema = self._suite_schema()
        self.tools = self._tools()
        try:
            self.own = own = OwnAssertions(self.settings, folder)
            self.named_paths |= own.named
            self._fixed_checks = {
                index: self._check(spec, folder, index)
                for index, spec in enumerate(own.specs)
                if not own.templated[index]
            }
            variables = self.prompts.variables | own.variables
            all_read = "vars" in variables or any("python" in spec.type for spec in own.specs)
            self.columns = Columns(self.settings.columns, variables, all_read=all_read)
            self.models = create_models(self.settings, (folder, root))
        except InputError as error:
            raise InputError(f"{shown(folder / SETTINGS_FILE)}: {error}") from None
        self.model = self.models["model"]

    @cached_property
    def name(self) -> str:
        """Its path from the project's root."""
        return Path(relpath(self.folder, self.root)).as_posix()

    @cached_property
    def recordings(self) -> Path:
        if self.settings.run.recordings:
            return named_path(self.folder, self.settings.run.recordings)
        return self.root / ".genesis" / "recordings" / self.name.replace("..", "_")

    @property
    def most_workers(self) -> int:
        """A local model loads once, and every worker with cases needs a slot."""
        heavy = any(model.provider.one_process for model in self.models.values())
        return 1 if heavy else self.settings.run.concurrency

    def _check(self, assertion: Assertion, folder: Path, index: int) -> Check:
        names = list(self.tools.schemas) if self.tools else []
        around = SuiteContext(
            folder, (self.folder, self.root), self.settings, self.schemas.load, names
        )
        try:
            if assertion.metric in METRICS:
                raise ValueError(f"{assertion.metric!r} is a built-in metric. Choose another name.")
            return Check(assertion, around)
        except (ValueError, InputError) as error:
            raise InputError(f"assert[{index}]: {error}") from None

    def _own_check(self, index: int, case: Case) -> Check:
        fixed = self._fixed_checks.get(index)
        return fixed or self._check(self.own.rendered(index, case), self.folder, index)

    def _feedback_checks(self, case: Case) -> list[Check]:
        return [self._own_check(i, case) for i, spec in enumerate(self.own.specs) if spec.feedback]

    def _checks(self, case: Case, folder: Path) -> list[Check]:
        checks = [self._own_check(index, case) for index in range(len(self.own.specs))]
        checks += [self._check(spec, folder, 0) for spec in self.own.implied(case)]
        checks += [self._check(spec, folder, index) for index, spec in enumerate(case.assertions)]
        first = next((check.spec for check in checks if check.name == "command"), None)
        if first and not (first.file or first.command):
            raise InputError("its first command would never see the answer. Give it a `file`.")
        return checks

    def _attachments(self, case: Case, folder: Path) -> list[Attachment]:
        attachments = [Attachment.of(named_path(folder, name)) for name in case.attachments]
        for attachment in attachments:
            if not self.model.provider.takes(attachment):
                provider = self.settings.model.provider
                raise InputError(
                    f"provider {provider!r} would not send {attachment.name}. Chat providers take "
                    "PNG, JPEG, GIF, WebP and PDF; `http` needs {{ attachments }} in its body."
                )
        return attachments

    def _tools(self) -> "Tools | None":
        if not self.settings.prompt.tools:
            return None
        from .._checks.schemas.tools import Tools

        return Tools(named_path(self.folder, self.settings.prompt.tools))

    def _suite_schema(self) -> Schema | None:
        if self.settings.reply_schema:
            return self.schemas.load(self.settings.reply_schema, self.folder)
        if self.preset is None:
            return None
        from .._checks.schemas.json_schema import JsonSchema

        return JsonSchema(self.preset.schema, self.folder / SETTINGS_FILE, "preset", trusted=True)

    def prepare(
        self,
        case: Case,
        id: str,
        folder: Path,
        *,
        in_production: bool = False,
        notes: Sequence[str] = (),
    ) -> Task:
        """`folder` is where the case's paths start. Raises InputError.

        A request in production waits only for the checks that can change its answer.
        """
        has_other_input = self.settings.prompt.user or self.model.provider.takes_vars
        has_vars = "vars" in case.model_fields_set or case.attachments
        after_tool = case.history and case.history[-1].role == "tool"
        if not (case.prompt or after_tool or (has_vars and has_other_input)):
            raise InputError(
                "it has no prompt. Add one, or use vars with a [prompt] user template. "
                "In a CSV file, [columns] can name the prompt's column."
            )
        self._check_expectation(case)
        own_schema = case.reply_schema
        schema = self.schema if own_schema is None else self.schemas.load(own_schema, folder)
        if self.settings.model.structured_output and (schema is None or schema.files):
            raise InputError("model.structured_output needs a schema, and all of it in one file.")
        thresholds = self.settings.thresholds
        if own := case.thresholds:
            thresholds = thresholds.model_copy(
                update={k: getattr(own, k) for k in own.model_fields_set}
            )
        sent = with_notes(case, notes)
        messages = self.prompts.messages(sent, schema and schema.document)
        self._check_prompt_is_sent(case, messages)
        if in_production:
            checks, label = self._feedback_checks(case), None
        else:
            checks, label = self._checks(case, folder), self.own.label_of(case)
        files = self._attachments(case, folder)
        judged = self.settings.scoring.intent == "llm" and not in_production
        return Task(
            id,
            case,
            messages,
            schema,
            checks,
            thresholds,
            self.tools,
            files,
            label,
            judged,
            sent.prompt,
        )

    def _check_prompt_is_sent(self, case: Case, messages: Messages) -> None:
        may_be_sent = self.model.provider.takes_vars or "prompt" in self.prompts.variables
        if (
            case.prompt
            and not may_be_sent
            and not any(case.prompt in m["content"] for m in messages)
        ):
            template = self.settings.prompt.user
            raise InputError(
                f"its prompt never reaches the model. Put {{{{ prompt }}}} in {template}."
            )

    def _check_expectation(self, case: Case) -> None:
        if (expected := case.expected_result) is None:
            return
        try:
            if expected.changes:
                check_changes_can_hold(expected.changes, case.current_config)
            if self.preset:
                self.preset.check_expectation(expected)
            elif expected.components:
                raise ValueError('components need a preset. Add preset = "page" to the suite.')
            elif fields := [key for key in expected.properties if not key.startswith("$")]:
                raise ValueError(f"without a preset, a property is a JSONPath: '$.{fields[0]}'.")
        except ValueError as error:
            raise InputError(f"expectedResult: {error}") from None
