"""A suite's settings, prompts and model, and the cases made ready with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import relpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.errors import InputError
from .._base.files import read_json, shown
from .._base.jsondata import digest
from .._calls.caller import Model
from .._formats.case import Assertion, Case, Thresholds
from .._presets import create_preset
from .._providers import create_provider
from .._scoring.assertions import Check
from .._scoring.changes import check_changes_can_hold
from .layout import SETTINGS_FILE, named_path
from .prompts import Messages, Prompts
from .settings_file import read_settings

if TYPE_CHECKING:
    from .._scoring.schema import JsonSchema


@dataclass(frozen=True)
class Task:
    """A case with everything that the engine needs to run it."""

    id: str
    case: Case
    messages: Messages
    schema: "JsonSchema | None"
    checks: list[Check]
    thresholds: Thresholds


def _checks(assertions: list[Assertion]) -> list[Check]:
    checks = []
    for index, assertion in enumerate(assertions):
        try:
            checks.append(Check(assertion))
        except ValueError as error:
            raise InputError(f"assert[{index}]: {error}") from None
    return checks


class Suite:
    """Creating one raises InputError for any fault in its settings, prompts or schema."""

    def __init__(self, folder: Path, root: Path, overrides: Sequence[str] = ()) -> None:
        self.folder = folder
        self.root = root
        self.settings, self.named_paths = read_settings(folder, overrides)
        self.preset = create_preset(self.settings)
        self.prompts = Prompts(self.settings.prompt, folder)
        self._schemas: dict[object, JsonSchema] = {}
        self.schema = self._suite_schema()
        try:
            self._checks = _checks(self.settings.assertions)
            provider = create_provider(self.settings.model, (folder, root))
            self.model = Model(provider, provider.identity())
            prompt = self.settings.prompt
            if (prompt.system or prompt.user or prompt.examples) and not provider.takes_messages:
                raise InputError(
                    "[prompt] would never reach the model: this service keeps its own prompt. "
                    'Remove it; or, for `http`, send "{{ messages }}" in model.body.'
                )
        except InputError as error:
            raise InputError(f"{shown(folder / SETTINGS_FILE)}: {error}") from None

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
        return 1 if self.model.provider.one_process else self.settings.run.concurrency

    @property
    def referenced_files(self) -> set[Path]:
        return {path for schema in self._schemas.values() for path in schema.files}

    def _suite_schema(self) -> "JsonSchema | None":
        if self.settings.reply_schema:
            return self._load_schema(self.settings.reply_schema, self.folder)
        if self.preset is None:
            return None
        from .._scoring.schema import JsonSchema

        return JsonSchema(self.preset.schema, self.folder / SETTINGS_FILE, "preset", trusted=True)

    def _load_schema(self, source: str | dict[str, Any], folder: Path) -> "JsonSchema":
        from .._scoring.schema import JsonSchema

        path = named_path(folder, source) if isinstance(source, str) else None
        key = path or (folder, digest(source))
        if key not in self._schemas:
            self._schemas[key] = (
                JsonSchema(read_json(path), path, shown(path))
                if path
                else JsonSchema(source, folder / "inline.schema.json", "schema")
            )
        return self._schemas[key]

    def prepare(self, case: Case, id: str, folder: Path) -> Task:
        """`folder` is where the case's paths start. Raises InputError."""
        has_other_input = self.settings.prompt.user or self.model.provider.takes_vars
        if not case.prompt and not (case.vars and has_other_input):
            raise InputError(
                "it has no prompt. Add one, or use vars with a [prompt] user template."
            )
        self._check_expectation(case)
        own_schema = case.reply_schema
        schema = self.schema if own_schema is None else self._load_schema(own_schema, folder)
        if self.settings.model.structured_output and (schema is None or schema.files):
            raise InputError("model.structured_output needs a schema, and all of it in one file.")
        thresholds = self.settings.thresholds
        if own := case.thresholds:
            thresholds = thresholds.model_copy(
                update={k: getattr(own, k) for k in own.model_fields_set}
            )
        messages = self.prompts.messages(case, schema and schema.document)
        return Task(id, case, messages, schema, self._checks + _checks(case.assertions), thresholds)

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
