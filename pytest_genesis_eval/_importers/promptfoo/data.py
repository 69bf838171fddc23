"""Reads YAML, JSON and CSV with the values that they have for promptfoo."""

import csv
import io
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from ..._suite.readers.columns import apply_special, is_special
from ..._suite.readers.table import read_table
from ..._suite.readers.yaml_file import read_yaml_documents
from ..._util.errors import InputError
from ..._util.files import read_json_lines, read_text, shown
from ..._util.jsondata import parse
from .nunjucks.javascript import DECIMAL, to_text, whole_if_possible

_CODE_FILE = re.compile(r"file://.+\.(?:(?P<python>py)|[cm]?[jt]s)(:\w+)?")
_QUOTED_OR_SPACED = re.compile(r'(?P<quoted>"[^"]*")|(?<![ \t])[ \t]*(?P<divider>[,\n])[ \t]*')
_THRESHOLD_COLUMN = re.compile(r"__config:__expected(?P<number>\d*):threshold")
# In a spreadsheet, and only there, these have a threshold of their own by default.
_DEFAULT_THRESHOLDS = dict.fromkeys(
    ("levenshtein", "latency", "cost", "context-faithfulness"), 0.75
)


class _Constructor(SafeConstructor):
    """This reads numbers as promptfoo does, and keeps as text what JSON has no value for."""


def _number_or_text(constructor: SafeConstructor, node: Any) -> Any:
    """Reads a number by YAML 1.2's core schema, in which `1_000` and `0b11` are text."""
    text = node.value
    if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0)
    if re.fullmatch(r"[+-]?[0-9]{1,300}", text):
        return int(text)
    if DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


for _tag in ("timestamp", "value", "merge"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_yaml_str)
for _tag in ("int", "float"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _number_or_text)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {to_text(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return whole_if_possible(value)
    return value


def parse_yaml(text: str, path: Path = Path("prompt")) -> Any:
    """Returns the first document, or raises InputError.

    Our case files keep `False` and `1.10` as they are spelled. For promptfoo they are a boolean
    and a number, and a template can tell.
    """
    if not read_yaml_documents(text, path):  # This has our limits and our messages.
        return None
    if not text.endswith("\n"):
        text += "\n"  # For promptfoo's reader, a `|` block ends with a line end even here.
    loader = YAML(typ="safe", pure=True)
    loader.Constructor = _Constructor
    try:
        return _as_json(next(data for data in loader.load_all(text) if data is not None))
    except (YAMLError, ValueError) as error:
        raise InputError(f"{shown(path)}: not YAML: {error}") from None


def read_data(path: Path) -> Any:
    """Returns the data in a CSV, JSON Lines, YAML or JSON file. A CSV file's rows become tests."""
    if path.suffix == ".csv":
        return _read_tests(path)
    if path.suffix == ".jsonl":
        return _as_json([row for _, row in read_json_lines(path)])
    text = read_text(path)
    if path.suffix == ".json":
        with suppress(ValueError):  # YAML's reader then says where the fault is.
            return _as_json(parse(text))
    return parse_yaml(text, path)


def _plain_rows(text: str) -> list[list[str]]:
    """Returns the rows between commas with every space kept, or none if that is no table."""
    try:
        rows = [row for row in csv.reader(io.StringIO(text), strict=True) if row]
    except csv.Error:
        return []
    return rows if len({len(row) for row in rows}) == 1 else []


def _as_promptfoo_means(assertion: dict[str, Any]) -> dict[str, Any]:
    code_file = _CODE_FILE.fullmatch(str(assertion.get("value")))
    if assertion["type"] == "equals" and code_file:
        return assertion | {"type": "python" if code_file["python"] else "javascript"}
    threshold = _DEFAULT_THRESHOLDS.get(assertion["type"].removeprefix("not-"))
    return {"threshold": threshold} | assertion if threshold else assertion


def _test(row: dict[str, str]) -> dict[str, Any]:
    """Makes a row a test, as a config would hold it, or raises ValueError."""
    filled = {header: cell for header, cell in row.items() if cell.strip()}
    test: dict[str, Any] = {}
    apply_special(test, {header: cell for header, cell in filled.items() if is_special(header)})
    assertions = [_as_promptfoo_means(one) for one in test.get("assert", [])]
    for header, cell in filled.items():
        threshold_of = _THRESHOLD_COLUMN.fullmatch(header)
        if threshold_of:
            position = int(threshold_of["number"] or 1) - 1
            if 0 <= position < len(assertions):
                assertions[position]["threshold"] = float(cell)
        elif header.startswith("_expected"):
            raise ValueError(f"the column {header!r} would check nothing. Write _{header}.")
        elif header.startswith("__") and not is_special(header):
            test[header.removeprefix("__")] = cell
    test["vars"] = {header: cell for header, cell in row.items() if not header.startswith("__")}
    return test | {"assert": assertions}


def _read_tests(path: Path) -> list[dict[str, Any]]:
    """Returns a test for each row, or raises InputError."""
    text = read_text(path)
    header, numbered_rows = read_table(text, path, is_special)
    # Our reader finds any delimiter and title, but drops the spaces after a delimiter.
    first_row, *other_rows = _plain_rows(text) or [[]]
    if [name.strip() for name in first_row] == header and len(other_rows) == len(numbered_rows):
        for (_, row), cells in zip(numbered_rows, other_rows, strict=True):
            row.update(zip(header, cells, strict=True))
    tests = []
    for line, row in numbered_rows:
        try:
            tests.append(_test(row))
        except ValueError as error:
            raise InputError(f"{shown(path)}:{line}: {error}") from None
    return tests


def read_prompts(path: Path) -> list[tuple[str, str]]:
    """Returns each prompt with its label: from the columns of those names, or one to a line."""
    text = read_text(path)
    trimmed = _QUOTED_OR_SPACED.sub(lambda found: found["quoted"] or found["divider"], text + "\n")
    names, *rows = _plain_rows(trimmed.lstrip()) or [[]]
    if "," in text and "prompt" in names:
        records = [dict(zip(names, row, strict=True)) for row in rows]
        return [(one["prompt"], one.get("label", "")) for one in records if one["prompt"]]
    lines = [line for line in text.split("\n") if line.strip()]
    if lines and lines[0].strip().lower() == "prompt":
        del lines[0]
    return [(line, "") for line in lines]
