"""Our mocks of OpenAI and our requests to it, held against its own SDK."""

import base64
import runpy
import struct
import tomllib
import typing
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from pytest_genesis_eval._starter import suite_files

from ..applications import services
from ..support.project import REPOSITORY
from ..support.server import Seen, call_item, calling, completion, embedded, in_turn, response
from .test_openai_responses import CHAT, NO_ANSWERS, NO_MEASUREMENTS, RESPONSES, THOUGHT

ABSENT = "the dependency group `applications` is not installed"
KEYED = 'api_key_env = "THE_KEY"\n'
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "additionalProperties": False,
}
GET = {"name": "get", "description": "Gets it.", "parameters": {"type": "object"}}
PICTURE = "data:image/png;base64,iVBORw=="
PAPER = "data:application/pdf;base64,JVBERi0="


@pytest.fixture
def openai():
    return pytest.importorskip("openai", reason=ABSENT)


@pytest.fixture
def sdk(openai, server, monkeypatch):
    """The SDK's client, which refuses a reply that its types do not describe."""
    monkeypatch.setenv("THE_KEY", "sk-0123456789")
    options = {"api_key": "sk-0123456789", "_strict_response_validation": True}
    with openai.OpenAI(base_url=server.url, max_retries=0, **options) as client:
        yield client


def run_agent(project, model):
    """Runs a case that has a system prompt, files, a tool and a schema."""
    project.write("cases/system.md", "Be brief.")
    project.write("cases/tools.json", [GET])
    project.write("cases/a.png", b"\x89PNG")
    project.write("cases/b.pdf", b"%PDF-")
    fields = {
        "attachments": ["a.png", "b.pdf"],
        "toolResults": [{"name": "get", "result": 1}],
        "schema": SCHEMA,
        "assert": [],
    }
    prompt = '[prompt]\nsystem = "system.md"\ntools = "tools.json"'
    assert project.record(f"{model}\n{KEYED}structured_output = true", prompt, **fields).passed


def read_through(value):
    """Reads the lists that pydantic validates only as they are read."""
    if isinstance(value, dict):
        return {key: read_through(item) for key, item in value.items()}
    if isinstance(value, list | Iterator):
        return [read_through(item) for item in value]
    return value


def assert_last_two_are_alike(server, request_type):
    ours, theirs = server.requests[-2:]
    assert (ours.method, ours.path, ours.body) == (theirs.method, theirs.path, theirs.body)
    for header in ("authorization", "content-type"):
        assert ours.headers[header] == theirs.headers[header]
    # The SDK sends whatever it is given. Validation drops a key that its types do not have.
    adapter = TypeAdapter(request_type)
    assert read_through(adapter.validate_python(ours.body)) == ours.body


def test_a_chat_request_is_the_sdks(project, server, sdk):
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    server.reply = in_turn(calling("get"), {"n": 1})
    run_agent(project, CHAT + "params = { seed = 1 }")
    parts = [
        {"type": "image_url", "image_url": {"url": PICTURE}},
        {"type": "file", "file": {"filename": "b.pdf", "file_data": PAPER}},
        {"type": "text", "text": "a"},
    ]
    form = {"name": "answer", "schema": SCHEMA, "strict": True}
    sdk.chat.completions.create(
        model="m",
        seed=1,
        messages=[
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": parts},
            calling("get").body["choices"][0]["message"],
            {"role": "tool", "tool_call_id": "id-get", "content": "1"},
        ],
        tools=[{"type": "function", "function": GET}],
        response_format={"type": "json_schema", "json_schema": form},
    )
    assert_last_two_are_alike(server, CompletionCreateParamsNonStreaming)


def test_a_responses_request_is_the_sdks(project, server, sdk):
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    first = response(THOUGHT, "Looking.", call_item("get"))
    server.reply = in_turn(first, first, {"n": 1})
    output = sdk.responses.create(model="m", input="a").output
    params = 'params = { text = { verbosity = "low" }, tools = [{ type = "web_search" }] }'
    run_agent(project, RESPONSES + params)
    parts = [
        {"type": "input_image", "image_url": PICTURE, "detail": "auto"},
        {"type": "input_file", "filename": "b.pdf", "file_data": PAPER},
        {"type": "input_text", "text": "a"},
    ]
    form = {"type": "json_schema", "name": "answer", "schema": SCHEMA, "strict": True}
    sdk.responses.create(
        model="m",
        store=False,
        input=[
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": parts},
            *output,
            {"type": "function_call_output", "call_id": "id-get", "output": "1"},
        ],
        tools=[{"type": "web_search"}, {"type": "function", "strict": False, **GET}],
        text={"verbosity": "low", "format": form},
    )
    assert_last_two_are_alike(server, ResponseCreateParamsNonStreaming)


def run_similar(project, server, vectors, params=""):
    table = f'[embeddings]\nprovider = "openai"\nname = "e"\nbase_url = "{server.url}"\n{KEYED}'
    server.reply = in_turn("cat", embedded(*vectors))
    check = {"type": "similar", "value": "kitten"}
    assert project.record(CHAT, table + params, **{"assert": [check]}).passed


def test_an_embeddings_request_is_the_sdks(openai, project, server, sdk):
    run_similar(project, server, [[1, 2], [1, 2]], 'params = { encoding_format = "float" }')
    texts = server.requests[-1].body["input"]
    assert sorted(texts) == ["cat", "kitten"]
    sdk.embeddings.create(model="e", input=texts, encoding_format="float")
    assert_last_two_are_alike(server, openai.types.EmbeddingCreateParams)


def test_vectors_are_also_read_in_base64_which_the_sdk_prefers(project, server, monkeypatch):
    monkeypatch.setenv("THE_KEY", "sk-0123456789")
    packed = base64.b64encode(struct.pack("<2f", 1, 2)).decode()
    run_similar(project, server, [packed, [1, 2]], 'params = { encoding_format = "base64" }')


def test_the_mocks_replies_are_of_the_sdks_types(openai, monkeypatch):
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    asked = {"messages": [{"content": "Be brief."}, {"content": "a"}]}
    applications = services.reply(Seen("POST", "/chat/completions", {}, asked))
    for reply in (completion("ok"), completion(None, refusal="No."), calling("get"), applications):
        ChatCompletion.model_validate(reply.body, strict=True)
    for reply, _ in [*NO_ANSWERS, *NO_MEASUREMENTS, (response("ok", call_item("get")), None)]:
        Response.model_validate(reply.body, strict=True)
    openai.types.CreateEmbeddingResponse.model_validate(embedded([1, 2]).body, strict=True)

    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    benchmark = runpy.run_path(REPOSITORY / "benchmarks/mock_model.py")
    for name in ("COMPLETION", "CALLING"):
        ChatCompletion.model_validate_json(benchmark[name], strict=True)


def test_init_names_models_that_the_sdks_list(openai):
    anthropic = find_spec("anthropic")
    if anthropic is None:
        pytest.skip(ABSENT)
    # The one file is enough, and importing the whole SDK takes seconds.
    models = runpy.run_path(Path(anthropic.origin).parent / "types/model.py")["Model"]

    def starter(provider):
        return tomllib.loads(suite_files(provider, None)["genesis.toml"])["model"]

    assert starter("openai")["name"] in typing.get_args(openai.types.ChatModel)
    assert starter("openai")["api"] == "responses"
    listed, _ = typing.get_args(models)
    assert starter("anthropic")["name"] in typing.get_args(listed)
    assert starter("anthropic")["params"]["max_tokens"] > 4096
