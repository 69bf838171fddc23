"""Reads the files and templates that a promptfoo config refers to."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import TemplateError

from ...._models.dependencies import matching_files
from ...._util.errors import InputError
from ...._util.files import read_json_lines, read_text
from ...case_files import csv_entries
from ...readers.columns import Columns
from ...readers.yaml_file import read_yaml_documents
from ...templates import Templates

_DATA_SUFFIXES = (".csv", ".jsonl", ".json", ".yaml", ".yml")
_TEXT_SUFFIXES = (".txt", ".md", ".j2", ".html", ".xml")
# Nunjucks's `| dump`, inside `{{ }}`, is Jinja's `| tojson`.
_DUMP_FILTER = re.compile(r"\|\s*dump\b(?=[^{}]*\}\})")
_TEMPLATE_MARK = re.compile(r"\{[{%]")


class Unsupported(Exception):
    """Part of a config cannot be carried over. The message is a phrase that names the part."""


class JinjaTemplate(NamedTuple):
    """A template in our dialect, and the vars that it uses."""

    text: str
    variables: set[str]


def listed(value: Any) -> list[Any]:
    """Return a list for a setting that may be a list, a single item or absent."""
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def is_file(value: Any) -> bool:
    """Say whether a value is a `file://` reference."""
    return isinstance(value, str) and value.startswith("file://")


def read_data(path: Path) -> Any:
    """Return the data in a CSV, JSON Lines, YAML or JSON file. A CSV file's rows become tests."""
    if path.suffix == ".csv":
        columns = Columns({}, (), fields=False)
        return [row for _, row in csv_entries(read_text(path), path, columns)]
    if path.suffix == ".jsonl":
        return [row for _, row in read_json_lines(path)]
    # JSON is read as the YAML that it also is.
    documents = read_yaml_documents(read_text(path), path)
    if not documents:
        return None
    data, _ = documents[0]
    return data


class Source:
    """The folder of a promptfoo config, from which its references and templates are resolved."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._templates = Templates(folder)

    def paths(self, reference: str) -> list[Path]:
        """Return the files that a name or a glob matches, in order. There is at least one."""
        pattern = reference.removeprefix("file://")
        if not pattern.lower().endswith((*_TEXT_SUFFIXES, *_DATA_SUFFIXES, "*")):
            raise Unsupported(f"{reference}, which is not a text or data file")
        names = matching_files(pattern, self.folder)
        if not names:
            raise InputError(f"{reference} matches no file. Paths start from the config's folder.")
        return [self.folder / name for name in sorted(names)]

    def each(self, value: Any) -> list[Any]:
        """Return a setting's items, where the name of a data file gives way to the file's items."""
        items = []
        for item in listed(value):
            if isinstance(item, str) and item.endswith(_DATA_SUFFIXES):
                for path in self.paths(item):
                    items.extend(listed(read_data(path)))
            else:
                items.append(item)
        return items

    def as_jinja(self, template: str) -> JinjaTemplate:
        """Translate a Nunjucks template into our dialect, or raise Unsupported."""
        text = _DUMP_FILTER.sub("| tojson", template)
        try:
            variables = self._templates.variables(text)
        except TemplateError as error:
            raise Unsupported(f"a template that Jinja cannot read ({error})") from None
        if "env" in variables:
            raise Unsupported("a template that reads the environment")
        return JinjaTemplate(text, variables)

    def rendered(self, value: Any, values: dict[str, Any], *, in_objects: bool = False) -> Any:
        """Render a var or an assertion's value with a test's vars, or raise Unsupported.

        promptfoo renders these as it runs. Ours are data, so that is done now.
        """
        if isinstance(value, list):
            return [self.rendered(item, values, in_objects=in_objects) for item in value]
        if isinstance(value, dict) and in_objects:
            return {key: self.rendered(one, values, in_objects=True) for key, one in value.items()}
        if not isinstance(value, str) or not _TEMPLATE_MARK.search(value):
            return value
        template = self.as_jinja(value)
        # Nunjucks renders an undefined name as nothing.
        all_values = dict.fromkeys(template.variables, "") | values
        try:
            # With an empty comment at its end, even `{{ name }}` gives text, as in Nunjucks,
            # and a final newline is kept.
            return self._templates.value(template.text + "{##}", all_values)
        except InputError as error:
            raise Unsupported(str(error)) from None
