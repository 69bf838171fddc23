"""A suite as its files describe it, read without running any of the project's code."""

import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._checks.assertions.base import Assertion
from .._checks.context import SuiteContext
from .._checks.expectations import Thresholds
from .._checks.identity import Sources
from .._checks.presets import create_preset
from .._checks.schemas import ModelSchema, Schema, names_a_model
from .._checks.schemas.plain import json_schema
from .._models.input_hashes import dependency_hashes
from .._models.settings import ModelSettings, WithDependencies
from .._util.errors import InputError
from .._util.files import ReadText, path_from, read_json, read_text, shown
from .._util.jsondata import digest
from .assertions import AssertionTemplates, OwnAssertions, any_reads_every_var
from .case import Case
from .layout import SETTINGS_FILE, named_path
from .prompts import Prompts
from .settings import DEFAULT_VARIANT
from .settings_file import included_files, read_settings

if TYPE_CHECKING:
    from .._checks.schemas.tools import Tools
    from .readers.columns import Columns
    from .templates import JudgePrompt

# These keys of a judge say how to reach it, and nothing of how it judges.
_KEYS_OF_ACCESS = {"timeout", "retries", "price", "api_key_env", "headers", "recording_id"}


def import_folders(root: Path) -> list[Path]:
    """Returns the project's other folders from which Python imports, relative to its root."""
    folders = [Path("src")]
    for entry in map(Path, sys.path):
        if entry.is_relative_to(root) and "site-packages" not in entry.parts:
            folders.append(entry.relative_to(root))
    return folders


class Schemas:
    """The schemas that one suite has loaded. Its Python models are found in `code_folders`."""

    def __init__(self, code_folders: Sequence[Path]) -> None:
        self._code_folders = code_folders
        self._loaded: dict[tuple[Path, str], Schema] = {}

    @property
    def referenced_files(self) -> set[Path]:
        """The files that the schemas loaded so far refer to."""
        return {path for schema in self._loaded.values() for path in schema.files}

    def load(self, source: Any, folder: Path) -> Schema:
        """Return the schema that `source` stands for, where paths start from `folder`.

        `source` is a file's name, `module:Model`, or the schema itself.
        """
        name = source if isinstance(source, str) else digest(source)
        key = (folder, name)
        if key not in self._loaded:
            self._loaded[key] = self._read(source, folder)
        return self._loaded[key]

    def _read(self, source: Any, folder: Path) -> Schema:
        if names_a_model(source):
            return ModelSchema(source, self._code_folders)
        if isinstance(source, str):
            path = named_path(folder, source)
            return json_schema(read_json(path), path, shown(path))
        # No such file exists: its path only says where the schema's references start from.
        return json_schema(source, folder / "inline.schema.json", "schema")


class WrittenSuite:
    """Holds a suite's settings, prompts and assertions. It imports nothing and makes no model.

    That is why the suite at a git ref can be read as one. Creating one raises InputError.
    """

    def __init__(
        self,
        folder: Path,
        root: Path,
        overrides: Sequence[str] = (),
        variant: str | None = None,
        other_folders: Sequence[Path] | None = None,
    ) -> None:
        """`other_folders` stand in for `import_folders(root)` where the root is only a copy."""
        self.folder = folder
        self.root = root
        self.overrides = overrides
        self.variant = None if variant == DEFAULT_VARIANT else variant
        self.settings, used = read_settings(folder, overrides, variant)
        self.named_paths = used.named
        self.dependency_paths = used.matched
        self.preset = create_preset(self.settings.preset, self.settings.components)
        self.prompts = Prompts(self.settings.prompt, folder, self.settings.correction.language)
        self.schemas = Schemas((folder, root))
        self.tools = self._load_tools()
        self.assertion_templates = AssertionTemplates(self.prompts)
        try:
            self.own = OwnAssertions(self.settings, folder, self.assertion_templates)
            self.judge_prompt = self._load_judge_prompt()
            self.included_paths = included_files(folder, self.settings.include, self.named_paths)
        except InputError as error:
            raise InputError(f"{shown(folder / SETTINGS_FILE)}: {error}") from None
        self.named_paths |= self.own.named
        self._other_folders = import_folders(root) if other_folders is None else other_folders
        self._contexts: dict[Path, SuiteContext] = {}

    @cached_property
    def name(self) -> str:
        """The suite's path from the project's root."""
        return path_from(self.root, self.folder)

    @property
    def code_folders(self) -> list[Path]:
        """The suite's code may import the project's modules from these."""
        return [self.folder, self.root, *(self.root / folder for folder in self._other_folders)]

    @cached_property
    def sources(self) -> Sources:
        """This hashes the code, the workspaces and the models behind the suite's checks."""
        sources = Sources(self.code_folders)
        sources.judge = _model_hash(self.settings.judge, sources, self.folder)
        if self.judge_prompt:
            sources.judge = digest([sources.judge, self.judge_prompt.source])
        sources.embeddings = _model_hash(self.settings.embeddings, sources, self.folder)
        return sources

    @cached_property
    def preset_schema(self) -> Schema | None:
        """The schema that the suite's preset brings, if it has a preset."""
        if self.preset is None:
            return None
        return json_schema(self.preset.schema, self.folder / SETTINGS_FILE, "preset", trusted=True)

    def _load_tools(self, read: ReadText = read_text) -> "Tools | None":
        if not self.settings.prompt.tools:
            return None
        from .._checks.schemas.tools import Tools

        return Tools(named_path(self.folder, self.settings.prompt.tools), read)

    def _load_judge_prompt(self) -> "JudgePrompt | None":
        if not self.settings.judge_prompt:
            return None
        from .templates import JudgePrompt  # Jinja is slow to import.

        prompt = JudgePrompt(self.settings.judge_prompt, self.folder)
        if prompt.path:
            self.named_paths.add(prompt.path)
        return prompt

    @cached_property
    def columns(self) -> "Columns":
        """This gives the meaning of a spreadsheet's headers. Many suites have no spreadsheet."""
        from .readers.columns import Columns

        variables = self.prompts.variables | self.own.variables
        all_read = any_reads_every_var(self.own.specs) or "vars" in variables
        # An assertion gets `category` from the field, where a var would change the case's hash.
        only_as_vars = self.prompts.variables | (self.own.variables - {"category"})
        return Columns(self.settings.columns, variables, all_read=all_read, needed=only_as_vars)

    def context(self, folder: Path) -> SuiteContext:
        """Returns what an assertion can refer to, where it is written in this folder."""
        if folder not in self._contexts:
            self._contexts[folder] = SuiteContext(
                folder=folder,
                code_folders=(self.folder, self.root),
                load_schema=self.schemas.load,
                commands=self.settings.commands,
                has_judge=self.settings.judge is not None,
                has_embeddings=self.settings.embeddings is not None,
                tool_parameters=self.tools.parameter_names if self.tools else {},
            )
        return self._contexts[folder]

    def schema_of(self, case: Case, folder: Path) -> Schema | None:
        """Loads the schema that a case's answer must fit. A Pydantic model is imported."""
        if case.reply_schema is not None:
            return self.schemas.load(case.reply_schema, folder)
        if self.settings.reply_schema:
            return self.schemas.load(self.settings.reply_schema, self.folder)
        return self.preset_schema

    def thresholds_of(self, case: Case) -> Thresholds:
        """Returns the suite's thresholds, with those that a case states in their place."""
        if case.thresholds is None:
            return self.settings.thresholds
        stated = {key: getattr(case.thresholds, key) for key in case.thresholds.model_fields_set}
        return self.settings.thresholds.model_copy(update=stated)

    def assertions_of(self, case: Case) -> list[Assertion]:
        """Returns a case's assertions in the order of a task's checks: the suite's come first."""
        assertions = []
        if self.own.apply_to(case):
            assertions += [self.own.for_case(index, case) for index in range(len(self.own.specs))]
            assertions += self.own.implied(case)
        for turn in case.places_of_assertions:
            assertions += self.assertion_templates.of_case(case, turn)
        return assertions


def _model_hash(model: ModelSettings | None, sources: Sources, folder: Path) -> str | None:
    """Returns a hash of what makes a judge, or an embedding model, the one that it is."""
    if model is None:
        return None
    left_out = set(_KEYS_OF_ACCESS)
    if model.name:  # The address of one and the same model often differs between machines.
        left_out.add("base_url")
    functions = [sources.code.of(name) for name in model.code_names()]
    parts = [model.model_dump(exclude=left_out, exclude_defaults=True), functions]
    if isinstance(model, WithDependencies) and model.depends_on:
        parts.append(dependency_hashes(model.depends_on, folder))
    return digest(parts)
