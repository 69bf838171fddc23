"""The floor of a replay: tests that read, validate and check what `speed.py` has recorded.

It also defines the artifact's types, fills them from a finished run's file in one call, and writes
them out. It has no settings, assertions, scores, gate or summary.
"""

import asyncio
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema_rs
import pytest
from pydantic import BaseModel, ConfigDict, create_model


class Case(BaseModel):
    id: str
    prompt: str
    expectedResult: dict[str, Any]


class Recording(BaseModel):
    reply: str


SCHEMA = jsonschema_rs.validator_for(json.loads(Path("cases/reply.schema.json").read_bytes()))
CASES = [Case(**written) for written in json.loads(Path("cases/all.json").read_bytes())]
FILES = {path.name.partition("-")[0]: path for path in Path(".genesis/recordings/cases").iterdir()}
ARTIFACT = json.loads(Path("artifact.schema.json").read_bytes())
DEFINITIONS = ARTIFACT["$defs"] | {"Artifact": ARTIFACT}


def type_of(field: dict[str, Any], owner: str) -> Any:
    """Only nested objects get a type: any other value is taken unchecked."""
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        return model(name) if name != owner and "properties" in DEFINITIONS[name] else Any
    if "items" in field:
        return list[type_of(field["items"], owner)]
    if "$ref" in field.get("anyOf", [{}])[0]:
        return type_of(field["anyOf"][0], owner) | None
    return Any


@cache
def model(name: str) -> type[BaseModel]:
    properties = DEFINITIONS[name]["properties"]
    fields = {key: (type_of(field, name), None) for key, field in properties.items()}
    return create_model(name, __config__=ConfigDict(defer_build=True), **fields)


async def passes(case: Case) -> bool:
    hashlib.sha256(case.model_dump_json().encode()).hexdigest()  # as a key would need
    answer = json.loads(Recording.model_validate_json(FILES[case.id].read_bytes()).reply)
    return SCHEMA.is_valid(answer) and answer["title"] == "Summer Sale"


async def run_all() -> list[bool]:
    return await asyncio.gather(*map(passes, CASES))


@pytest.mark.parametrize("passed", asyncio.run(run_all()))
def test(passed: bool) -> None:
    assert passed


def teardown_module() -> None:
    artifact = model("Artifact").model_validate_json(Path(".genesis/report.json").read_bytes())
    Path("copy.json").write_text(artifact.model_dump_json(exclude_unset=True), "utf-8")
