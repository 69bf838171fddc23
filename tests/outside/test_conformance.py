"""Other people's test data, read where it lies."""

import json

import pytest

from pytest_genesis_eval._checks.answer import json_in
from pytest_genesis_eval._checks.assertions.types.text import Equals
from pytest_genesis_eval._checks.schemas.plain import json_schema
from pytest_genesis_eval._util.jsondata import select

from ..support.project import shared
from ..support.server import completion, in_turn


def read(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("draft", "dialect"),
    [
        ("draft7", "http://json-schema.org/draft-07/schema#"),
        ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
    ],
)
def test_json_schema_test_suite(draft, dialect):
    wrong, total = [], 0
    for path in shared(f"outside/json-schema-test-suite/{draft}").rglob("*.json"):
        for group in read(path) if path.name != "format.json" else ():
            document = group["schema"]
            if isinstance(document, dict):
                document = {"$schema": dialect} | document
            schema = json_schema(document, path, path.name)
            for test in group["tests"]:
                total += 1
                if bool(schema.errors(json_in(json.dumps(test["data"])))) == test["valid"]:
                    wrong.append((path.name, group["description"], test["description"]))
    print(f"{draft}: {total} tests")
    assert total > 500
    assert wrong == []


def test_real_schemas_reject_then_accept(project, server):
    folder, cases, replies = shared("outside/real-schemas"), [], {}
    for path in folder.glob("*.schema.json"):
        examples = read(path.with_name(path.name.replace("schema", "examples")))
        valid = next(example["data"] for example in examples if example["valid"])
        for example in examples:
            id = f"{path.stem}-{example['valid']}-{example['name']}"
            cases.append({"id": id, "prompt": id, "schema": str(path)})
            replies[id] = in_turn(json.dumps(example["data"]), json.dumps(valid))
    server.reply = lambda seen: replies[seen.prompt](seen)
    project.suite(cases)
    records = project.records()
    assert len(records) == 123
    for record in records:
        assert record.passed, record
        assert record.self_correction.attempts == (1 if "-True-" in record.prompt else 2)


def test_jsonpath_compliance_suite():
    tests = read(shared("outside/jsonpath-cts/cts.json"))["tests"]
    assert len(tests) == 451
    for test in tests:
        spec = {"type": "equals", "value": 1, "path": test["selector"]}
        if test.get("invalid_selector"):
            with pytest.raises(ValueError, match="path"):
                Equals.model_validate(spec)
        else:
            found = [match.value for match in select(Equals(**spec).path, test["document"])]
            assert found in test.get("results", [test.get("result")]), test["name"]


# By the start of each reply's note: the keywords of its errors.
ODD_REPLIES = {
    "Echoes the prompt": ["enum"],
    "Label in front of": ["enum"],
    "No answer": ["json"],
    "Two top-level": ["json"],
    "Label in front, and": ["additionalProperties", "format"],
    "Array wrapped": ["type"],
    "Object instead": ["type"],
    "Stray quote": ["json"],
    "Truncated inside": ["json"],
    "Truncated despite": ["json"],
    "Repetition loop": ["json"],
    "type is a digit": ["enum"],
    "Invented floor": ["additionalProperties"] * 4 + ["enum", "required"],
    "Misplaced brace": ["json"],
    "Duplicate data": ["json"],
    "Colour name": ["enum", "pattern"],
    "Text type with": ["additionalProperties", "required"],
    "Schema-valid": [],
}


def test_real_odd_replies(project):
    lines = shared("samples/model-replies.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(lines) == len(ODD_REPLIES)
    for sample in map(json.loads, lines):
        [keywords] = (v for start, v in ODD_REPLIES.items() if sample["note"].startswith(start))
        first = project.answer(sample["reply"], 'preset = "page"').self_correction.history[0]
        assert sorted(e.keyword for e in first.validation_result.errors) == keywords, sample["note"]
        if "finish_reason length" in sample["note"]:
            cut = project.answer(completion(sample["reply"], "length"), 'preset = "page"')
            assert (cut.passed, cut.self_correction.attempts) == (False, 1)
