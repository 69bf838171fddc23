"""Writes the files that are made from the code. A test fails when one is out of date."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from pytest_genesis_eval._checks.assertions.base import assertion_types
from pytest_genesis_eval._checks.commands import COMMAND_KINDS
from pytest_genesis_eval._results.artifact import Artifact
from pytest_genesis_eval._suite.case import Case, Dataset
from tools.reference import reference

ROOT = Path(__file__).parent.parent
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def _without_titles(schema: dict[str, Any]) -> dict[str, Any]:
    for model in (schema, *schema["$defs"].values()):
        for field in model.get("properties", {}).values():
            field.pop("title", None)
    return schema


def _spellings(names: list[str]) -> list[str]:
    """Every `type` that means one of these assertions. A command's kind may stand for it."""
    kinds = COMMAND_KINDS if "command" in names else ()
    return [prefix + name for prefix in ("", "not-") for name in (*names, *kinds)]


def _assertion_schemas() -> dict[str, Any]:
    """A schema for each type of assertion, and one that picks among them by `type`."""
    schemas = {}
    rules = []
    for name, assertion_type in sorted(assertion_types().items()):
        schema = assertion_type.model_json_schema()
        schema.pop("$defs", None)  # That of `any-of` holds only `Assertion`, which is made below.
        schemas[assertion_type.__name__] = schema
        is_of_type = {"properties": {"type": {"enum": _spellings([name])}}, "required": ["type"]}
        rules.append({"if": is_of_type, "then": {"$ref": f"#/$defs/{assertion_type.__name__}"}})
    names = _spellings(sorted(assertion_types()))
    schemas["Assertion"] = {
        "description": "A check of the answer. `not-` before a type inverts it.",
        "type": "object",
        "properties": {"type": {"enum": names}},
        "required": ["type"],
        "allOf": rules,
    }
    return schemas


def case_schema() -> dict[str, Any]:
    schema = TypeAdapter(Case | list[Case] | Dataset).json_schema()
    schema["$defs"] |= _assertion_schemas()
    return DIALECT | {"title": "A pytest-genesis-eval case file"} | _without_titles(schema)


def artifact_schema() -> dict[str, Any]:
    return DIALECT | _without_titles(Artifact.model_json_schema(mode="serialization"))


def generated() -> dict[Path, str]:
    schemas = {"case": case_schema(), "artifact": artifact_schema()}
    return {ROOT / "docs/reference.md": reference()} | {
        ROOT / f"pytest_genesis_eval/schemas/{name}.schema.json": json.dumps(schema, indent=1)
        + "\n"
        for name, schema in schemas.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_bytes(text.encode())
