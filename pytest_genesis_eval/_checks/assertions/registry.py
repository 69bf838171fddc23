"""Finds the class for an assertion's `type`, and reads the assertion as one of those."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo
from pydantic.alias_generators import to_camel, to_snake

from ..._util.errors import suggest
from ..._util.formats import validate_nested
from ..commands.settings import COMMAND_KINDS, with_kind_spelt_out
from . import types
from .base import NEGATION, TYPES, Assertion


@cache
def assertion_types() -> dict[str, type[Assertion]]:
    """Every type of assertion by its name."""
    for module in pkgutil.iter_modules(types.__path__):
        import_module(f"{types.__name__}.{module.name}")
    return TYPES


@cache
def _keys_of(assertion_type: type[Assertion]) -> frozenset[str]:
    fields = assertion_type.model_fields
    return frozenset([*fields, *(field.alias or name for name, field in fields.items())])


def _check_keys(name: str, written: dict[str, Any]) -> None:
    """Raises ValueError for a key of another type. A misspelt key is left to the type itself."""
    assertion_type = assertion_types()[name]
    stray_keys = written.keys() - _keys_of(assertion_type)
    for key in sorted(stray_keys, key=str):
        if any(key in _keys_of(other) for other in assertion_types().values()):
            own_keys = [one for one in ("assert", "threshold") if one in _keys_of(assertion_type)]
            remedy = f"Use {own_keys[0]!r}." if key == "value" and own_keys else "Remove it."
            raise ValueError(f"{name} does not use {to_camel(to_snake(key))!r}. {remedy}")


def read_assertion(written: Any, info: ValidationInfo | None = None) -> Any:
    """Reads an object as the assertion that its `type` names. Raises ValueError.

    Whatever names no type is returned as it is, for pydantic to say what it lacks.
    """
    if not isinstance(written, dict):
        return written
    if "type" not in written:
        return {}
    written = with_kind_spelt_out(written)
    name = str(written["type"]).removeprefix(NEGATION)
    known = assertion_types()
    if name not in known:
        raise ValueError(
            f"unknown type {written['type']!r}. {suggest(name, [*known, *COMMAND_KINDS])}"
        )
    _check_keys(name, written)
    return validate_nested(known[name], written, info)


def _read_in_document(written: Any, info: ValidationInfo) -> Any:
    """pydantic passes `info` only to a validator that requires it."""
    return read_assertion(written, info)


AnyAssertion = Annotated[SerializeAsAny[Assertion], BeforeValidator(_read_in_document)]
"""The type of a written assertion. Its value has the keys of its own `type`."""
