"""Defines the base classes of our formats, and puts their validation errors in plain words."""

from functools import cache
from typing import Annotated, Any, Self, TypeVar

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
from .jsondata import check_path, shorten

ModelT = TypeVar("ModelT", bound=BaseModel)
_MOST_PROBLEMS_SHOWN = 10


def check_code_name(name: str) -> str:
    """Return the name if it is written `module:name`, and otherwise raise ValueError."""
    module, _, attribute = name.partition(":")
    parts = [*module.split("."), attribute]
    if module.endswith(".py") or not all(part.isidentifier() for part in parts):
        raise ValueError(f"{name!r} must be written module:name, such as myapp.pages:generate")
    return name


CodeName = Annotated[str, AfterValidator(check_code_name)]
JsonPath = Annotated[str, AfterValidator(check_path)]
Text = Annotated[str, Field(min_length=1)]


@cache
def accepted_keys(model: type[BaseModel]) -> frozenset[str]:
    """Return the keys that may be written for a model's fields."""
    keys = {field.alias or name for name, field in model.model_fields.items()}
    if model.model_config.get("validate_by_name"):
        keys.update(model.model_fields)
    return frozenset(keys)


class Written(BaseModel):
    """The base of what a user writes: no value is converted, and an unknown key is an error."""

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
        """Refuse an unknown key before pydantic does, so as to suggest the right one."""
        if isinstance(data, dict):
            accepted = accepted_keys(cls)
            for key in data:
                if key not in accepted:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), accepted)}")
        return data


class WrittenJson(Written):
    """The base of what a user writes with camelCase keys, as in a case file."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)


class Stored(BaseModel):
    """The base of what we write and read back. Its keys are camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class Numerous(Stored):
    """A run holds thousands of these, so all count their fields as set, in one shared set.

    A set of its own would be half of each one's memory.
    """

    def model_post_init(self, context: Any) -> None:
        """Drops the set that pydantic has made."""
        object.__setattr__(self, "__pydantic_fields_set__", _all_fields(type(self)))


class _SharedNames(set[str]):
    def __copy__(self) -> Self:
        return self


@cache
def _all_fields(model: type[BaseModel]) -> _SharedNames:
    return _SharedNames(model.model_fields)


def _location(error: ErrorDetails, data: Any) -> str:
    """Say where in `data` an error is, as in `assert[0].value`."""
    # pydantic's locations also name the members of unions, which users never wrote.
    # Following the data leaves those out.
    location = ""
    for part in error["loc"]:
        if isinstance(data, list) and isinstance(part, int):
            location += f"[{part}]"
            data = data[part]
        elif isinstance(data, dict) and (part in data or error["type"] == "missing"):
            location += f".{part}"
            data = data.get(part)
    return location.lstrip(".")


def problem_text(error: ErrorDetails) -> str:
    """Put one of pydantic's errors in words that can follow the name of the field."""
    if error["type"] == "missing":
        return "is required. Add it."
    if error["type"] == "extra_forbidden":
        return "is not known. Check its spelling."
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    given = shorten(repr(error["input"]), 60)
    if error["type"] == "model_type":
        return f"should be an object, not {given}"
    wanted = error["msg"].removeprefix("Input ")
    return f"{wanted}, not {given}"


def _validate(model: type[ModelT], data: Any, *, untyped: bool) -> ModelT:
    strict = False if untyped else None  # None leaves it to the model
    return model.model_validate(data, strict=strict, context={"untyped": untyped})


def validate_nested(model: type[ModelT], data: Any, outer: ValidationInfo | None) -> ModelT:
    """Validate a part of a document as strictly as the whole is being validated."""
    untyped = bool(outer and outer.context and outer.context.get("untyped"))
    return _validate(model, data, untyped=untyped)


def _problem_lines(error: ValidationError, data: Any, where: str) -> list[str]:
    """Return a line for each faulty location, which gives the first error found there."""
    problems: dict[str, str] = {}
    for details in error.errors():
        location = _location(details, data)
        # A union fails once for each member. The line stands where the last of them was.
        first_problem = problems.pop(location, problem_text(details))
        problems[location] = first_problem

    lines = []
    for location, problem in problems.items():
        parts = [part for part in (where, location, problem) if part]
        lines.append(": ".join(parts))
    return lines


def validated(model: type[ModelT], data: Any, where: str, *, untyped: bool = False) -> ModelT:
    """Build `model` from `data`, or raise an InputError whose lines each start with `where`.

    `untyped` is for formats in which `0.5` may be text or a number: the key then decides.
    """
    try:
        return _validate(model, data, untyped=untyped)
    except ValidationError as error:
        lines = _problem_lines(error, data, where)
        raise InputError("\n".join(lines[:_MOST_PROBLEMS_SHOWN])) from None


def check_version(data: Any, newest: int, where: str) -> None:
    """Raise an InputError if a stored document's `formatVersion` is later than `newest`."""
    if not isinstance(data, dict):
        return
    version = data.get("formatVersion")
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{where} has format version {version}, from a newer pytest-genesis-eval; "
            f"this one reads up to {newest}. Upgrade the package."
        )
