"""The work of one case, for the peers: a chat call, a JSON Schema and one property."""

import json
import os
from pathlib import Path

import jsonschema

URL, COUNT = f"{os.environ['MOCK_URL']}/chat/completions", int(os.environ["CASES"])
PROMPTS = [f"Title {n}" for n in range(COUNT)]
_VALIDATOR = jsonschema.Draft202012Validator(
    json.loads(Path("cases/reply.schema.json").read_bytes())
)


def request(prompt):
    return {"model": "mock", "messages": [{"role": "user", "content": prompt}]}


def text_of(completion):
    return completion["choices"][0]["message"]["content"]


def is_right(text):
    answer = json.loads(text)
    return _VALIDATOR.is_valid(answer) and answer["title"] == "Summer Sale"
