"""Each schema error with its path, what was found and what is allowed.

These words go into corrections, and so into recording keys: rewording one makes users record
again. That is also why none of them comes from the validator library.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..._util.jsondata import brief, path_text
from ..results import AnswerError

if TYPE_CHECKING:
    from jsonschema import ValidationError

_RULES = {
    "const": "must be {}",
    "enum": "must be one of {}",
    "pattern": "must match {}",
    "format": "must have the format {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} keys",
    "maxProperties": "must have at most {} keys",
    "uniqueItems": "must not repeat an item",
    "contains": "must hold an item that fits {}",
    "not": "must not fit {}",
}


def answer_error(keyword: str, rule: str, path: str = "$", found: str | None = None) -> AnswerError:
    message = rule if found is None else f"{rule}; found {found}"
    return AnswerError(path=path, keyword=keyword, message=message, rule=rule)


def _ruled_out(branch: list["ValidationError"]) -> bool:
    """Whether the answer plainly did not mean this alternative: another type, or another tag."""
    return any(
        (e.validator == "type" and not e.relative_path)
        or (
            len(e.relative_path) == 1
            and (e.validator == "const" or (e.validator == "enum" and len(_value(e)) == 1))
        )
        for e in branch
    )


def _value(error: "ValidationError") -> Any:
    return error.validator_value


def describe(error: "ValidationError") -> Iterator[AnswerError]:
    keyword, path, value = str(error.validator), path_text(error.absolute_path), _value(error)
    schema = error.schema if isinstance(error.schema, dict) else {}
    if keyword == "required":
        yield answer_error(keyword, "is required, but missing", path)
        return
    if keyword == "additionalProperties":
        allowed = [*schema.get("properties", ()), *schema.get("patternProperties", ())]
        yield answer_error(
            keyword, f"is not allowed; the keys here are {brief(allowed, 400)}", path
        )
        return
    if keyword in ("anyOf", "oneOf") and error.context:
        branches = defaultdict(list)
        for cause in error.context:
            branches[cause.relative_schema_path[0] if cause.relative_schema_path else None].append(
                cause
            )
        meant = [branch for branch in branches.values() if not _ruled_out(branch)]
        if len(meant) == 1:
            for cause in meant[0]:
                yield from describe(cause)
            return
        firsts = (next(describe(branch[0])) for branch in meant or branches.values())
        rule = "must fit one alternative: " + ", or ".join(f"{e.path} {e.rule}" for e in firsts)
    elif keyword == "oneOf":
        rule = "must fit exactly one alternative, but fits several"
    elif keyword == "type":
        rule = f"must be of type {value if isinstance(value, str) else ' or '.join(value)}"
    elif error.validator is None:
        keyword, rule = "false", "is not allowed"
    elif keyword in ("minimum", "maximum") and schema.get(f"exclusive{keyword.title()}") is True:
        rule = _RULES[f"exclusive{keyword.title()}"].format(value)  # draft 4's spelling
    else:
        rule = _RULES.get(keyword, f"must satisfy {keyword}: {{}}").format(brief(value, 400))
    if keyword in ("pattern", "format") and "description" in schema:
        rule += f" ({schema['description']})"
    yield answer_error(keyword, rule, path, found=brief(error.instance))
