"""Base classes for the formats, and their validation errors in plain words."""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from .errors import InputError, suggest
from .jsondata import shorten
from .jsonpaths import check_path

M = TypeVar("M", bound=BaseModel)


def check_code_name(name: str) -> str:
    module, _, attribute = name.partition(":")
    parts = [*module.split("."), attribute]
    if module.endswith(".py") or not all(part.isidentifier() for part in parts):
        raise ValueError(f"{name!r} must be written module:name, such as myapp.pages:generate")
    return name


CodeName = Annotated[str, AfterValidator(check_code_name)]


@cache
def _keys(model: type[BaseModel]) -> frozenset[str]:
    keys = {field.alias or name for name, field in model.model_fields.items()}
    if model.model_config.get("validate_by_name"):
        keys |= set(model.model_fields)
    return frozenset(keys)


class Written(BaseModel):
    """What a user writes: no value is converted, and an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and not _keys(cls).issuperset(data):
            key = next(key for key in data if key not in _keys(cls))
            raise ValueError(f"unknown key {key!r}. {suggest(str(key), _keys(cls))}")
        return data


class WrittenJson(Written):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)


class Stored(BaseModel):
    """What we write: camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


def _place(error: ErrorDetails, data: Any) -> str:
    # pydantic's locations also name the members of unions, which users never wrote.
    place = ""
    for part in error["loc"]:
        if isinstance(data, list) and isinstance(part, int):
            place, data = f"{place}[{part}]", data[part]
        elif isinstance(data, dict) and (part in data or error["type"] == "missing"):
            place, data = f"{place}.{part}", data.get(part)
    return place.lstrip(".")


def problem_text(error: ErrorDetails) -> str:
    if error["type"] == "missing":
        return "is required. Add it."
    if error["type"] == "extra_forbidden":
        return "is not known. Check its spelling."
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    wanted = "should be an object" if error["type"] == "model_type" else error["msg"]
    return f"{wanted.removeprefix('Input ')}, not {shorten(repr(error['input']), 60)}"


def _validate(model: type[M], data: Any, *, untyped: bool) -> M:
    strict = False if untyped else None
    return model.model_validate(data, strict=strict, context={"untyped": untyped})


def validate_nested(model: type[M], data: Any, outer: ValidationInfo | None) -> M:
    """Validates a part of a document as strictly as the whole is being validated."""
    untyped = bool(outer and outer.context and outer.context.get("untyped"))
    return _validate(model, data, untyped=untyped)


def validated(model: type[M], data: Any, where: str, *, untyped: bool = False) -> M:
    """`untyped` is for formats in which `0.5` may be text or a number: the key then decides."""
    try:
        return _validate(model, data, untyped=untyped)
    except ValidationError as error:
        problems = {_place(e, data): problem_text(e) for e in reversed(error.errors())}
        lines = [": ".join(filter(None, (where, *pair))) for pair in reversed(problems.items())]
        raise InputError("\n".join(lines[:10])) from None


def check_version(data: Any, newest: int, where: str) -> None:
    version = data.get("formatVersion") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{where} has format version {version}, from a newer pytest-genesis-eval; "
            f"this one reads up to {newest}. Upgrade the package."
        )


JsonPath = Annotated[str, AfterValidator(check_path)]
Text = Annotated[str, Field(min_length=1)]
