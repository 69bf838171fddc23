"""Each schema error with its path, what was found and what is allowed.

These words go into corrections, and so into recording keys: rewording one makes users record
again. That is also why none of them comes from the validator library. `_engine/chinese.py`
translates each of them.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..._util.jsondata import brief, path_text
from ..results import AnswerError

if TYPE_CHECKING:
    from jsonschema import ValidationError

RULE_VALUE_LIMIT = 400
"""A rule quotes at most this many characters of what the schema allows."""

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
    """Makes the error for a broken rule. Its message quotes what was `found`, if that is given."""
    message = rule if found is None else f"{rule}; found {found}"
    return AnswerError(path=path, keyword=keyword, message=message, rule=rule)


def describe(error: "ValidationError") -> Iterator[AnswerError]:
    """Puts one of jsonschema's errors into our own words, as one error or several."""
    keyword = str(error.validator)
    path = path_text(error.absolute_path)

    if error.validator is None:  # The schema here is `false`, which nothing fits.
        yield answer_error("false", "is not allowed", path, brief(error.instance))
    elif keyword == "required":
        yield answer_error(keyword, "is required, but missing", path)
    elif keyword == "additionalProperties":
        schema = _schema_of(error)
        keys = [*schema.get("properties", ()), *schema.get("patternProperties", ())]
        rule = f"is not allowed; the keys here are {brief(keys, RULE_VALUE_LIMIT)}"
        yield answer_error(keyword, rule, path)
    elif keyword in ("anyOf", "oneOf") and error.context:
        yield from _describe_alternatives(error)
    else:
        yield answer_error(keyword, _rule_of(error), path, brief(error.instance))


def _schema_of(error: "ValidationError") -> dict[str, Any]:
    return error.schema if isinstance(error.schema, dict) else {}


def _rule_of(error: "ValidationError") -> str:
    keyword = str(error.validator)
    value: Any = error.validator_value
    schema = _schema_of(error)

    if keyword == "oneOf":
        return "must fit exactly one alternative, but fits several"
    if keyword == "type":
        types = [value] if isinstance(value, str) else value
        return f"must be of type {' or '.join(types)}"
    if keyword in ("minimum", "maximum"):
        # Draft 4 makes a bound exclusive with a flag beside it.
        exclusive_keyword = f"exclusive{keyword.title()}"
        if schema.get(exclusive_keyword) is True:
            return _RULES[exclusive_keyword].format(value)

    template = _RULES.get(keyword, f"must satisfy {keyword}: {{}}")
    rule = template.format(brief(value, RULE_VALUE_LIMIT))
    if keyword in ("pattern", "format") and "description" in schema:
        rule += f" ({schema['description']})"
    return rule


def _describe_alternatives(error: "ValidationError") -> Iterator[AnswerError]:
    """Gives the errors of the alternative that the answer meant, or else one error for them all."""
    alternatives = _causes_by_alternative(error)
    meant = [causes for causes in alternatives if not any(map(_rules_out, causes))]
    if len(meant) == 1:
        for cause in meant[0]:
            yield from describe(cause)
        return

    choices = []
    for causes in meant or alternatives:
        first_error = next(describe(causes[0]))
        choices.append(f"{first_error.path} {first_error.rule}")
    rule = "must fit one alternative: " + ", or ".join(choices)
    path = path_text(error.absolute_path)
    yield answer_error(str(error.validator), rule, path, brief(error.instance))


def _causes_by_alternative(error: "ValidationError") -> list[list["ValidationError"]]:
    causes = defaultdict(list)
    for cause in error.context or ():
        # An alternative that is just `false` gives an error with no path.
        index = cause.relative_schema_path[0] if cause.relative_schema_path else None
        causes[index].append(cause)
    return list(causes.values())


def _rules_out(cause: "ValidationError") -> bool:
    """Says whether the answer plainly did not mean the alternative that gave this error.

    That is so if the answer has another type, or another tag: a key that may have one value only.
    """
    depth = len(cause.relative_path)
    if cause.validator == "type":
        return depth == 0
    if cause.validator == "const":
        return depth == 1
    if cause.validator == "enum":
        allowed: Any = cause.validator_value
        return depth == 1 and len(allowed) == 1
    return False
