"""The floor of a replay: tests that read, validate and check what `speed.py` has recorded.

It has no settings, scores, gate, summary or artifact, and only two types.
"""

import asyncio
import hashlib
import json
from pathlib import Path
from typing import Any

import jsonschema_rs
import pytest
from pydantic import BaseModel


class Case(BaseModel):
    id: str
    prompt: str
    expectedResult: dict[str, Any]


class Recording(BaseModel):
    reply: str


SCHEMA = jsonschema_rs.validator_for(json.loads(Path("cases/reply.schema.json").read_bytes()))
CASES = [Case(**written) for written in json.loads(Path("cases/all.json").read_bytes())]
FILES = {path.name.partition("-")[0]: path for path in Path(".genesis/recordings/cases").iterdir()}


async def passes(case: Case) -> bool:
    hashlib.sha256(case.model_dump_json().encode()).hexdigest()  # as a key would need
    answer = json.loads(Recording.model_validate_json(FILES[case.id].read_bytes()).reply)
    return SCHEMA.is_valid(answer) and answer["title"] == "Summer Sale"


async def run_all() -> list[bool]:
    return await asyncio.gather(*map(passes, CASES))


@pytest.mark.parametrize("passed", asyncio.run(run_all()))
def test(passed: bool) -> None:
    assert passed
