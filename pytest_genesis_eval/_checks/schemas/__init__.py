"""JSON Schemas, Pydantic models and tools: whatever says that an answer is valid."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeGuard

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ..._util import usercode
from ..._util.errors import InputError, NoMeasurement
from ..._util.jsondata import brief, digest, dump, path_text
from ..corrections import NO_OBJECT, SCHEMA_RULES, Phrase, Violation, translated
from ..identity import Identity as Identity
from ..identity import Sources as Sources

# Pydantic's kinds of error are reported under the JSON Schema keywords that mean the same.
_KEYWORDS = {
    "missing": "required",
    "literal_error": "enum",
    "enum": "enum",
    "string_pattern_mismatch": "pattern",
}
_FORMAT_PREFIXES = ("date", "time", "url", "uuid")
_TYPE_SUFFIXES = ("_type", "_parsing", "_from_float")
# Pydantic words its errors in English alone. The first of these that fits is taken.
_MESSAGES = (
    SCHEMA_RULES["required"]._replace(en="Field required"),
    SCHEMA_RULES["false"]._replace(en="Extra inputs are not permitted"),
    Phrase("Input should be a valid {}", "必须是有效的 {}"),
    NO_OBJECT._replace(en="Input should be an object"),
    SCHEMA_RULES["minimum"]._replace(en="Input should be greater than or equal to {}"),
    SCHEMA_RULES["maximum"]._replace(en="Input should be less than or equal to {}"),
    SCHEMA_RULES["exclusiveMinimum"]._replace(en="Input should be greater than {}"),
    SCHEMA_RULES["exclusiveMaximum"]._replace(en="Input should be less than {}"),
    SCHEMA_RULES["multipleOf"]._replace(en="Input should be a multiple of {}"),
    SCHEMA_RULES["const"]._replace(en="Input should be {}"),
    SCHEMA_RULES["pattern"]._replace(en="String should match pattern {}"),
    SCHEMA_RULES["minLength"]._replace(en="String should have at least {} characters"),
    SCHEMA_RULES["maxLength"]._replace(en="String should have at most {} characters"),
    *SCHEMA_RULES.values(),  # An application's own kind of error may be worded as ours are.
)


class Schema(Protocol):
    """A schema says whether an answer is valid, and what is wrong with it if not."""

    document: Any
    """This is the schema as JSON Schema, for templates and structured output."""
    files: set[Path]
    """The schema refers to these other files."""

    @property
    def contents(self) -> str:
        """This is a hash of the document and of those that it refers to."""
        ...

    def errors(self, value: Any) -> list[Violation]:
        """Returns all that is wrong with a value, which is nothing if it is valid."""
        ...


def names_a_model(source: Any) -> TypeGuard[str]:
    """Says whether a schema is given as `module:Model`, and not as a file or as itself."""
    return isinstance(source, str) and re.fullmatch(r"[\w.]+:\w+", source) is not None


def _keyword_for(kind: str) -> str:
    if kind in _KEYWORDS:
        return _KEYWORDS[kind]
    if kind.startswith(_FORMAT_PREFIXES) and not kind.endswith("_type"):
        return "format"
    if kind.endswith(_TYPE_SUFFIXES):
        return "type"
    return kind


def _has_part(value: object, part: str | int) -> bool:
    if isinstance(value, dict):
        return part in value
    if isinstance(value, list):
        return type(part) is int and part < len(value)
    return False


def _described(error: ErrorDetails, answer: Any) -> Violation:
    is_missing = error["type"] == "missing"
    location = error["loc"]
    parts = []
    value = answer
    # Locations also name the members of unions, which are no place in the answer: skip those.
    for position, part in enumerate(location, 1):
        if _has_part(value, part):
            parts.append(part)
            value = value[part]
        elif is_missing and position == len(location):
            parts.append(part)

    message = error["msg"].removeprefix("Value error, ")
    is_the_applications_own = error["type"] in ("value_error", "assertion_error")
    rule = translated(message, () if is_the_applications_own else _MESSAGES)
    found = None if is_missing else brief(value)
    return Violation(_keyword_for(error["type"]), rule, path_text(parts), found)


class ModelSchema:
    """A schema that is a Pydantic model, named as `module:Model`. Its own validators run too."""

    def __init__(self, name: str, folders: Sequence[Path]) -> None:
        self._name = name
        self.files: set[Path] = set()
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(usercode.load(name, folders))
            self.document = self._adapter.json_schema()
        except PydanticUserError as error:
            raise InputError(f"{name} is not a Pydantic model of JSON: {error.message}") from None

    @property
    def contents(self) -> str:
        """This is a hash of the model's JSON Schema, which does not show its validators."""
        return digest(self.document)

    def errors(self, value: Any) -> list[Violation]:
        """Returns all that is wrong with a value. Raises NoMeasurement if a validator crashes."""
        try:
            self._adapter.validate_json(dump(value))
        except ValidationError as error:
            return [_described(problem, value) for problem in error.errors()]
        except Exception as error:
            trace = usercode.user_traceback(error)
            raise NoMeasurement(f"A validator of {self._name} raised:\n{trace}") from None
        return []
