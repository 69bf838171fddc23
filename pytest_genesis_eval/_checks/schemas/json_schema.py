"""Validation of an answer against a JSON Schema."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jsonschema_specifications
from jsonschema import Draft3Validator, Draft202012Validator, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from ..._util.errors import InputError, NoMeasurement
from ..._util.files import read_json
from ..._util.jsondata import digest, path_text, shorten
from ..results import AnswerError
from .dialects import FORMATS, Dialect, extended
from .errors import describe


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

    def errors(self, value: Any) -> list[AnswerError]:
        """Returns all that is wrong with a value. Raises NoMeasurement if the schema is faulty."""
        errors: list[AnswerError] = []
        try:
            for violation in self._validator.iter_errors(value):
                errors.extend(describe(violation))
        except NoMeasurement:
            raise
        except Exception as error:
            raise NoMeasurement(
                f"The schema cannot be applied: {shorten(str(error), 300)}. Correct the schema."
            ) from None
        return errors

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
