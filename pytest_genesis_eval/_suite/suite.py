"""A suite's settings, prompts and model, and the cases made ready with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.errors import InputError
from .._base.files import shown
from .._formats.case import Assertion, Case, Thresholds
from .._metrics.names import RESERVED
from .._presets import create_preset
from .._scoring.assertions import Check
from .._scoring.assertions.kinds import Surroundings
from .._scoring.changes import check_changes_can_hold
from .layout import SETTINGS_FILE, named_path
from .models import create_models
from .prompts import Messages, Prompts
from .schemas import Schemas
from .settings_file import read_settings

if TYPE_CHECKING:
    from .._scoring.schema import JsonSchema
    from .._scoring.tools import Tools


@dataclass(frozen=True)
class Task:
    """A case with everything that the engine needs to run it."""

    id: str
    case: Case
    messages: Messages
    schema: "JsonSchema | None"
    checks: list[Check]
    thresholds: Thresholds
    tools: "Tools | None"


class Suite:
    """Creating one raises InputError for any fault in its settings, prompts or schema."""

    def __init__(self, folder: Path, root: Path, overrides: Sequence[str] = ()) -> None:
        self.folder = folder
        self.root = root
        self.settings, self.named_paths = read_settings(folder, overrides)
        self.preset = create_preset(self.settings)
        self.prompts = Prompts(self.settings.prompt, folder)
        self.schemas = Schemas()
        self.schema = self._suite_schema()
        self.tools = self._tools()
        try:
            self._own_checks = self.checks(self.settings.assertions, folder)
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

    def checks(self, assertions: list[Assertion], folder: Path) -> list[Check]:
        names = list(self.tools.schemas) if self.tools else []
        around = Surroundings(
            folder, (self.folder, self.root), self.settings, self.schemas.load, names
        )
        checks = []
        for index, assertion in enumerate(assertions):
            try:
                if assertion.metric in RESERVED:
                    raise ValueError(
                        f"{assertion.metric!r} is a built-in metric. Choose another name."
                    )
                checks.append(Check(assertion, around))
            except (ValueError, InputError) as error:
                raise InputError(f"assert[{index}]: {error}") from None
        return checks

    def _tools(self) -> "Tools | None":
        if not self.settings.prompt.tools:
            return None
        from .._scoring.tools import Tools

        return Tools(named_path(self.folder, self.settings.prompt.tools))

    def _suite_schema(self) -> "JsonSchema | None":
        if self.settings.reply_schema:
            return self.schemas.load(self.settings.reply_schema, self.folder)
        if self.preset is None:
            return None
        from .._scoring.schema import JsonSchema

        return JsonSchema(self.preset.schema, self.folder / SETTINGS_FILE, "preset", trusted=True)

    def prepare(self, case: Case, id: str, folder: Path) -> Task:
        """`folder` is where the case's paths start. Raises InputError."""
        has_other_input = self.settings.prompt.user or self.model.provider.takes_vars
        after_tool = case.history and case.history[-1].role == "tool"
        if not (case.prompt or after_tool or (case.vars and has_other_input)):
            raise InputError(
                "it has no prompt. Add one, or use vars with a [prompt] user template."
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
        messages = self.prompts.messages(case, schema and schema.document)
        checks = self._own_checks + self.checks(case.assertions, folder)
        first = next((check.spec for check in checks if check.name == "command"), None)
        if first and not (first.file or first.command):
            raise InputError("its first command would never see the answer. Give it a `file`.")
        return Task(id, case, messages, schema, checks, thresholds, self.tools)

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
