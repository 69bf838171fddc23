"""The files and templates of a promptfoo config."""

import re
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from ...._models.dependencies import matching_files
from ...._util.errors import InputError
from ...._util.files import read_json_lines, read_text
from ...case_files import csv_entries
from ...readers.columns import Columns
from ...readers.yaml_file import read_yaml_documents
from ...templates import Templates

_TEXT_SUFFIXES = (".txt", ".md", ".j2", ".json", ".jsonl", ".yaml", ".yml", ".csv", ".html", ".xml")


class Unsupported(Exception):
    """Names what cannot be carried over."""


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("file://")


def read_data(path: Path) -> Any:
    """JSON is read as the YAML that it also is."""
    if path.suffix == ".csv":
        return [row for _, row in csv_entries(read_text(path), path, Columns({}, (), fields=False))]
    if path.suffix == ".jsonl":
        return [row for _, row in read_json_lines(path)]
    return next((data for data, _ in read_yaml_documents(read_text(path), path)), None)


class Source:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._templates = Templates(folder)

    def paths(self, reference: str) -> list[Path]:
        name = reference.removeprefix("file://")
        if not name.lower().endswith((*_TEXT_SUFFIXES, "*")):
            raise Unsupported(f"{reference}, which is not a text or data file")
        if not (names := matching_files(name, self.folder)):
            raise InputError(f"{reference} matches no file. Paths start from the config's folder.")
        return [self.folder / name for name in sorted(names)]

    def each(self, value: Any) -> list[Any]:
        """A list's items, with those of the data files that it names in their place."""
        items = []
        for item in listed(value):
            if isinstance(item, str) and item.endswith(
                (".csv", ".jsonl", ".json", ".yaml", ".yml")
            ):
                items += [inner for path in self.paths(item) for inner in listed(read_data(path))]
            else:
                items.append(item)
        return items

    def as_jinja(self, template: str) -> tuple[str, set[str]]:
        """A Nunjucks template in our dialect, and the vars that it uses."""
        template = re.sub(r"\|\s*dump\b(?=[^{}]*\}\})", "| tojson", template)
        try:
            variables = self._templates.variables(template)
        except TemplateError as error:
            raise Unsupported(f"a template that Jinja cannot read ({error})") from None
        if "env" in variables:
            raise Unsupported("a template that reads the environment")
        return template, variables

    def rendered(self, value: Any, values: dict[str, Any]) -> Any:
        """promptfoo renders vars and assertion values. Ours are data, so that is done now."""
        if isinstance(value, list):
            return [self.rendered(item, values) for item in value]
        if not (isinstance(value, str) and re.search(r"\{[{%]", value)):
            return value
        template, variables = self.as_jinja(value)
        try:
            return self._templates.value(template + "{##}", dict.fromkeys(variables, "") | values)
        except InputError as error:
            raise Unsupported(str(error)) from None
