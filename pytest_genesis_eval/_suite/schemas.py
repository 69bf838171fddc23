"""The schemas that a suite and its cases name, each read once."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.files import read_json, shown
from .._base.jsondata import digest
from .layout import named_path

if TYPE_CHECKING:
    from .._scoring.schema import JsonSchema


class Schemas:
    def __init__(self) -> None:
        self._loaded: dict[object, JsonSchema] = {}

    @property
    def referenced_files(self) -> set[Path]:
        return {path for schema in self._loaded.values() for path in schema.files}

    def load(self, source: Any, folder: Path) -> "JsonSchema":
        """`source` is a file's name, or the schema itself."""
        from .._scoring.schema import JsonSchema

        key = (folder, source if isinstance(source, str) else digest(source))
        if key not in self._loaded and isinstance(source, str):
            path = named_path(folder, source)
            self._loaded[key] = JsonSchema(read_json(path), path, shown(path))
        elif key not in self._loaded:
            self._loaded[key] = JsonSchema(source, folder / "inline.schema.json", "schema")
        return self._loaded[key]
