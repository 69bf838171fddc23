"""Reads YAML and JSON with the values that they have for promptfoo."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from ..._suite.readers.yaml_file import read_yaml_documents
from ..._util.errors import InputError
from ..._util.files import read_json_lines, read_text, shown
from ..._util.jsondata import parse
from .nunjucks.javascript import DECIMAL, to_text, whole_if_possible
from .spreadsheets import read_tests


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
        return read_tests(path)
    if path.suffix == ".jsonl":
        return _as_json([row for _, row in read_json_lines(path)])
    text = read_text(path)
    if path.suffix == ".json":
        with suppress(ValueError):  # YAML's reader then says where the fault is.
            return _as_json(parse(text))
    return parse_yaml(text, path)
