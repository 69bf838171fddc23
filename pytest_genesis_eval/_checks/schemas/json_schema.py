"""Validation of an answer against a JSON Schema."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jsonschema_specifications
from jsonschema import Draft3Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from ..._util.errors import InputError, NoMeasurement
from ..._util.files import read_json
from ..._util.jsondata import brief, digest, path_text, shorten
from ..corrections import RULE_VALUE_LIMIT, SCHEMA_RULES, Phrase, Violation
from .dialects import FORMATS, Dialect, extended

_OR = Phrase(" or ", " 或 ")
_ALTERNATIVES = Phrase("must fit one alternative: {}", "必须符合其中一个备选项：{}")
_NEXT_ALTERNATIVE = Phrase(", or ", "，或 ")
_OTHER_KEYWORD = Phrase("must satisfy {}: {}", "必须满足 {}: {}")


def _dialect_of(document: object, where: str, default: Dialect = Draft202012Validator) -> Dialect:
    """Returns the dialect that the document's `$schema` names, or without one the default."""
    if not isinstance(document, dict) or "$schema" not in document:
        return default
    name = str(document["$schema"]).rstrip("#")
    spellings = (name, name.replace("https:", "http:"), name.replace("http:", "https:"))
    for spelling in spellings:
        # Draft 3 is not supported, so it can stand for every name that is unknown.
        dialect = validators.validator_for({"$schema": spelling}, default=Draft3Validator)
        if dialect is not Draft3Validator:
            return dialect
    raise InputError(f"{where}: unknown $schema {name!r}. Use draft 4, 6, 7, 2019-09 or 2020-12.")


def _as_resource(document: object, dialect: Dialect) -> Resource[Any]:
    if isinstance(document, dict):
        # On meeting `$schema`, jsonschema would go back to its own validator class.
        document = {key: value for key, value in document.items() if key != "$schema"}
    dialect_id = dialect.ID_OF(dialect.META_SCHEMA)  # type: ignore[attr-defined]
    return specification_with(dialect_id).create_resource(document)


class JsonSchema:
    """A JSON Schema whose `$ref`s may lead to files, but are never fetched from a network."""

    def __init__(self, document: Any, location: Path, where: str, *, trusted: bool = False) -> None:
        """Raises InputError for a faulty schema, which the message calls `where`.

        References are relative to the file `location`. A `trusted` schema is not checked first.
        """
        if not isinstance(document, dict | bool):
            raise InputError(f"{where} is not a JSON Schema: it must be an object.")
        self.document = document
        self.files: set[Path] = set()
        self._dialect = _dialect_of(document, where)
        root = _as_resource(document, self._dialect)
        root_uri = location.absolute().as_uri()
        self._resources = [(root_uri, root)]

        registry: Registry[Any] = Registry(retrieve=cache(self._read))  # type: ignore[call-arg]
        registry = registry.with_resource(root_uri, root)
        if not trusted:
            self._check_against_metaschema(where)
            self._check_all_references(registry, where)

        entry = root.contents
        if _has_relative_reference(root):
            # Entering through a reference gives such `$ref`s the file's own address to start from.
            entry = {"$ref": root_uri}
        validator_class = extended(self._dialect)
        self._validator = validator_class(entry, format_checker=FORMATS, registry=registry)

    @cached_property
    def contents(self) -> str:
        """This is a hash of the document and of those that it refers to."""
        referred_to = sorted(digest(resource.contents) for _, resource in self._resources[1:])
        return digest([self.document, referred_to])

    def errors(self, value: Any) -> list[Violation]:
        """Returns all that is wrong with a value. Raises NoMeasurement if the schema is faulty."""
        try:
            errors = self._validator.iter_errors(value)
            return [violation for error in errors for violation in _describe(error)]
        except NoMeasurement:
            raise
        except Exception as error:
            raise NoMeasurement(
                f"The schema cannot be applied: {shorten(str(error), 300)}. Correct the schema."
            ) from None

    def _read(self, uri: str) -> Resource[Any]:
        """Reads the file that a `$ref` leads to."""
        from urllib.request import url2pathname

        if not uri.startswith("file:"):
            raise InputError("nothing is fetched. Save it beside the schema and use its path.")
        path = Path(url2pathname(urlsplit(uri).path))
        document = read_json(path)
        resource = _as_resource(document, _dialect_of(document, uri, default=self._dialect))
        self.files.add(path)
        self._resources.append((uri, resource))
        return resource

    def _check_against_metaschema(self, where: str) -> None:
        metaschema = self._dialect.META_SCHEMA
        validator = self._dialect(metaschema, format_checker=FORMATS, registry=Registry())
        fault = next(iter(validator.iter_errors(self.document)), None)
        if fault is not None:
            raise InputError(
                f"{where} is not a valid JSON Schema at {path_text(fault.absolute_path)}: "
                f"{shorten(fault.message, 200)}"
            )

    def _check_all_references(self, registry: Registry[Any], where: str) -> None:
        with_metaschemas = registry.combine(jsonschema_specifications.REGISTRY)
        # The list grows during the loop, as references lead to more files.
        for uri, resource in self._resources:
            _check_references(resource, with_metaschemas.resolver(uri), where)


def _reference_of(resource: Resource[Any]) -> str | None:
    if not isinstance(resource.contents, dict):
        return None
    reference = resource.contents.get("$ref")
    return reference if isinstance(reference, str) else None


def _has_relative_reference(resource: Resource[Any]) -> bool:
    """Says whether a `$ref` leads out of the document, with no `$id` above it to start from."""
    if resource.id():
        return False
    reference = _reference_of(resource)
    if reference and not reference.startswith("#"):
        return True
    return any(_has_relative_reference(inner) for inner in resource.subresources())


def _check_references(resource: Resource[Any], resolver: Any, where: str) -> None:
    """Raises InputError unless every `$ref` in the resource can be followed."""
    resolver = resolver.in_subresource(resource)
    reference = _reference_of(resource)
    if reference:
        try:
            resolver.lookup(reference)
        except Unresolvable as error:
            reason = _why_unresolvable(error)
            raise InputError(f"{where}: cannot follow $ref {reference!r}: {reason}") from None
    for inner in resource.subresources():
        _check_references(inner, resolver, where)


def _why_unresolvable(error: Unresolvable) -> str:
    """Finds our own message, if there is one, inside the errors that the library wraps it in."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, InputError):
            return str(cause)
        cause = cause.__cause__
    return "it points at nothing. Correct it."


def _describe(error: ValidationError) -> Iterator[Violation]:
    """Turns one of jsonschema's errors into one of ours, or several."""
    # Where the schema is `false`, which nothing fits, there is no keyword.
    keyword = "false" if error.validator is None else str(error.validator)
    path = path_text(error.absolute_path)
    if keyword in ("required", "additionalProperties"):
        yield Violation(keyword, _rule_of(keyword, error), path)
    elif keyword in ("anyOf", "oneOf") and error.context:
        yield from _describe_alternatives(error)
    else:
        yield Violation(keyword, _rule_of(keyword, error), path, brief(error.instance))


def _rule_of(keyword: str, error: ValidationError) -> Phrase:
    value: Any = error.validator_value
    schema = error.schema if isinstance(error.schema, dict) else {}
    if keyword == "type":
        types = [value] if isinstance(value, str) else value
        return SCHEMA_RULES[keyword].format(_OR.join([Phrase.untranslated(one) for one in types]))
    if keyword == "additionalProperties":
        value = [*schema.get("properties", ()), *schema.get("patternProperties", ())]
    # Draft 4 makes a bound exclusive with a flag beside it.
    if keyword in ("minimum", "maximum") and schema.get(f"exclusive{keyword.title()}") is True:
        keyword = f"exclusive{keyword.title()}"

    allowed = brief(value, RULE_VALUE_LIMIT)
    if keyword not in SCHEMA_RULES:
        return _OTHER_KEYWORD.format(keyword, allowed)
    if keyword in ("pattern", "format") and "description" in schema:
        allowed += f" ({schema['description']})"
    return SCHEMA_RULES[keyword].format(allowed)


def _describe_alternatives(error: ValidationError) -> Iterator[Violation]:
    """Gives the errors of the alternative that the answer meant, or else one error for them all."""
    alternatives = _causes_by_alternative(error)
    meant = [causes for causes in alternatives if not any(map(_rules_out, causes))]
    if len(meant) == 1:
        for cause in meant[0]:
            yield from _describe(cause)
        return

    firsts = [next(_describe(causes[0])) for causes in meant or alternatives]
    choices = [Phrase.untranslated("{} {}").format(one.path, one.rule) for one in firsts]
    rule = _ALTERNATIVES.format(_NEXT_ALTERNATIVE.join(choices))
    path = path_text(error.absolute_path)
    yield Violation(str(error.validator), rule, path, brief(error.instance))


def _causes_by_alternative(error: ValidationError) -> list[list[ValidationError]]:
    causes = defaultdict(list)
    for cause in error.context or ():
        # An alternative that is just `false` gives an error with no path.
        index = cause.relative_schema_path[0] if cause.relative_schema_path else None
        causes[index].append(cause)
    return list(causes.values())


def _rules_out(cause: ValidationError) -> bool:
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
