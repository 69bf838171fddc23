"""Validation of an answer by the application's own Pydantic model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ..._util import usercode
from ..._util.errors import InputError, NoMeasurement
from ..._util.jsondata import brief, dump, path_text
from ..results import AnswerError
from .errors import answer_error

_KEYWORDS = {
    "missing": "required",
    "literal_error": "enum",
    "enum": "enum",
    "string_pattern_mismatch": "pattern",
}


def _described(error: ErrorDetails, value: Any) -> AnswerError:
    parts, kind = [], error["type"]
    # Locations also name the members of unions, which are no place in the answer.
    for index, part in enumerate(error["loc"], 1):
        inside = (
            part in value
            if isinstance(value, dict)
            else isinstance(value, list) and type(part) is int and part < len(value)
        )
        if inside or (kind == "missing" and index == len(error["loc"])):
            parts.append(part)
            value = value[part] if inside else None
    is_format = kind.startswith(("date", "time", "url", "uuid")) and not kind.endswith("_type")
    is_type = kind.endswith(("_type", "_parsing", "_from_float"))
    keyword = _KEYWORDS.get(kind) or ("format" if is_format else "type" if is_type else kind)
    rule = error["msg"].removeprefix("Value error, ")
    return answer_error(
        keyword, rule, path_text(parts), None if kind == "missing" else brief(value)
    )


class ModelSchema:
    def __init__(self, name: str, folders: Sequence[Path]) -> None:
        self._name = name
        self.files: set[Path] = set()
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(usercode.load(name, folders))
            self.document = self._adapter.json_schema()
        except PydanticUserError as error:
            raise InputError(f"{name} is not a Pydantic model of JSON: {error.message}") from None

    def errors(self, value: Any) -> list[AnswerError]:
        try:
            self._adapter.validate_json(dump(value))
        except ValidationError as error:
            return [_described(problem, value) for problem in error.errors()]
        except Exception as error:
            trace = usercode.user_traceback(error)
            raise NoMeasurement(f"A validator of {self._name} raised:\n{trace}") from None
        return []
