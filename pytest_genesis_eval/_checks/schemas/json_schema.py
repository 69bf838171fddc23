"""Validation of an answer against a JSON Schema."""

from functools import cache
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
from ..._util.jsondata import path_text, shorten
from ..results import AnswerError
from .dialects import FORMATS, extended
from .errors import describe


def _dialect(document: Any, where: str) -> Any:
    if not isinstance(document, dict | bool):
        raise InputError(f"{where} is not a JSON Schema: it must be an object.")
    if isinstance(document, bool) or "$schema" not in document:
        return Draft202012Validator
    name = str(document["$schema"]).rstrip("#")
    spellings = (name, name.replace("https:", "http:"), name.replace("http:", "https:"))
    for spelling in spellings:
        dialect = validators.validator_for({"$schema": spelling}, default=Draft3Validator)
        if dialect is not Draft3Validator:
            return dialect
    raise InputError(f"{where}: unknown $schema {name!r}. Use draft 4, 6, 7, 2019-09 or 2020-12.")


def _resource(document: Any, where: str, default: Any = None) -> Resource[Any]:
    named = isinstance(document, dict) and "$schema" in document
    dialect = _dialect(document, where) if named or not default else default
    if isinstance(document, dict):
        # On meeting `$schema`, jsonschema would go back to its own validator class.
        document = {key: value for key, value in document.items() if key != "$schema"}
    return specification_with(dialect.ID_OF(dialect.META_SCHEMA)).create_resource(document)


class JsonSchema:
    """`$ref`s reach files beside `location`; nothing is ever fetched."""

    def __init__(self, document: Any, location: Path, where: str, *, trusted: bool = False) -> None:
        self.document = document
        dialect = _dialect(document, where)
        root = _resource(document, where)
        base = location.absolute().as_uri()
        self.files: set[Path] = set()
        unchecked = [(base, root)]

        @cache
        def retrieve(uri: str) -> Resource[Any]:
            from urllib.request import url2pathname

            if not uri.startswith("file:"):
                raise InputError("nothing is fetched. Save it beside the schema and use its path.")
            path = Path(url2pathname(urlsplit(uri).path))
            resource = _resource(read_json(path), uri, dialect)
            self.files.add(path)
            unchecked.append((uri, resource))
            return resource

        registry: Registry[Any] = Registry(retrieve=retrieve)  # type: ignore[call-arg]
        registry = registry.with_resource(base, root)
        if not trusted:
            meta = dialect(dialect.META_SCHEMA, format_checker=FORMATS, registry=Registry())
            if fault := next(meta.iter_errors(document), None):
                raise InputError(
                    f"{where} is not a valid JSON Schema at {path_text(fault.absolute_path)}: "
                    f"{shorten(fault.message, 200)}"
                )
            known = registry.combine(jsonschema_specifications.REGISTRY)
            for uri, resource in unchecked:  # grows as references lead to more files
                _check_references(resource, known.resolver(uri), where)
        # Entering through a reference gives relative `$ref`s the file's own address to start from.
        entry = {"$ref": base} if _has_relative_reference(root) else root.contents
        self._validator = extended(dialect)(entry, format_checker=FORMATS, registry=registry)

    def errors(self, value: Any) -> list[AnswerError]:
        try:
            return [
                item for error in self._validator.iter_errors(value) for item in describe(error)
            ]
        except Exception as error:
            raise NoMeasurement(
                f"The schema cannot be applied: {shorten(str(error), 300)}. Correct the schema."
            ) from None


def _reference(resource: Resource[Any]) -> str | None:
    reference = resource.contents.get("$ref") if isinstance(resource.contents, dict) else None
    return reference if isinstance(reference, str) else None


def _has_relative_reference(resource: Resource[Any]) -> bool:
    if resource.id():
        return False
    outward = not (_reference(resource) or "#").startswith("#")
    return outward or any(map(_has_relative_reference, resource.subresources()))


def _check_references(resource: Resource[Any], resolver: Any, where: str) -> None:
    resolver = resolver.in_subresource(resource)
    if reference := _reference(resource):
        try:
            resolver.lookup(reference)
        except Unresolvable as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, InputError):
                cause = cause.__cause__
            remedy = cause or "it points at nothing. Correct it."
            raise InputError(f"{where}: cannot follow $ref {reference!r}: {remedy}") from None
    for inner in resource.subresources():
        _check_references(inner, resolver, where)
