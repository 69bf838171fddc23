"""Loads the schemas that a suite and its cases name, each of them once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._checks.schemas.model_schema import ModelSchema
from .._checks.schemas.schema import Schema, names_a_model
from .._util.files import read_json, shown
from .._util.jsondata import digest
from .layout import named_path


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
        # jsonschema is slow to import, and not every suite needs it.
        from .._checks.schemas.json_schema import JsonSchema

        if isinstance(source, str):
            path = named_path(folder, source)
            return JsonSchema(read_json(path), path, shown(path))
        # No such file exists: its path only says where the schema's references start from.
        return JsonSchema(source, folder / "inline.schema.json", "schema")
