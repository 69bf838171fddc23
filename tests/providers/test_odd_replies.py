"""Whatever stands in any part of a reply, a run ends without a traceback and stores no key."""

import json

import pytest

from pytest_genesis_eval import Reply
from pytest_genesis_eval._models.replies import recording_of
from pytest_genesis_eval._util.errors import NoMeasurement

from ..support.project import case
from ..support.server import Raw, call_item, calling, completion, response
from .test_openai_responses import NO_SECRET, THOUGHT, TOOLS

KEY = "sk-echoed/0123456789"
ESCAPED_KEY = '{"a": "sk-echoed\\/\\u0030123456789"}'
NAN = float("nan")
ODD_VALUES = [NAN, "\ud800", 10**400, None, [[]], KEY, {KEY: KEY}, ESCAPED_KEY]
ERROR = {"code": "tool_use_failed", "message": "no", "failed_generation": "x"}
REPLIES = {
    "chat": calling("get", text="Looking.", reasoning_content="Hm."),
    "responses": response(THOUGHT, "Looking.", call_item("get")),
    "error": Raw({"error": ERROR}, 400),
}
UNREAD = {"object", "created", "created_at", "model", "tools", "tool_choice", "parallel_tool_calls"}


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.setenv("THE_KEY", KEY)
    return (
        f'provider = "openai"\nname = "m"\nbase_url = "{server.url}"\napi_key_env = "THE_KEY"\n'
        "retries = 0\nprice = { input = 1, output = 2 }\n"
    )


def with_one_part_replaced(data, odd):
    """Yields a copy of the data for each value in it, with `odd` in that value's place."""
    if isinstance(data, dict):
        for key in sorted(data.keys() - UNREAD):
            for changed in [odd, *with_one_part_replaced(data[key], odd)]:
                yield data | {key: changed}
    elif isinstance(data, list):
        for position, item in enumerate(data):
            for changed in [odd, *with_one_part_replaced(item, odd)]:
                yield [*data[:position], changed, *data[position + 1 :]]


@pytest.mark.parametrize("kind", REPLIES)
def test_no_odd_value_ends_in_a_traceback_or_a_stored_key(project, server, model, kind):
    sound = REPLIES[kind]
    bodies = [body for odd in ODD_VALUES for body in with_one_part_replaced(sound.body, odd)]
    # An error under the status 200 is a passing fault, and a few of those would stop the run.
    bodies = [body for body in bodies if sound.status != 200 or not body.get("error")]

    def reply(seen):
        messages = seen.body.get("messages") or seen.body["input"]
        if len(messages) > 1:
            return "ok"
        return Raw(bodies[int(messages[0]["content"])], sound.status)

    server.reply = reply
    project.write("cases/tools.json", [{"name": "get"}])
    results = [{"name": "get", "result": 1}]
    cases = [case(str(number), toolResults=results) for number in range(len(bodies))]
    project.suite(cases, TOOLS, model + ('api = "responses"' if kind == "responses" else ""))
    records = project.records()

    asked = {
        (seen.body.get("messages") or seen.body["input"])[0]["content"] for seen in server.requests
    }
    assert len(asked) == len(bodies)
    stored = [path.read_text("utf-8") for path in project.root.rglob("*-s1-*.json")]
    assert stored
    assert not any("123456789" in text for text in stored)
    for record in records:
        text = record.model_dump_json()
        assert KEY not in text
        assert "Traceback" not in text
        assert "Reply." not in text  # That is a class of ours, which this user has never met.


@pytest.mark.parametrize(
    "reply",
    [
        calling(KEY),
        calling("get", {"a": KEY}),
        completion(ESCAPED_KEY),
        completion(f"It's \"so:\n{ESCAPED_KEY}"),
    ],
)
def test_a_key_in_a_reply_fails_the_case_however_it_is_spelt(project, server, model, reply):
    server.reply = reply
    project.suite(case("a", **NO_SECRET), model=model)
    [record] = project.records()
    assert "holds a key" in " ".join(record.failures)
    assert "123456789" not in record.model_dump_json()


def test_escapes_that_hide_no_key_stay_as_they_were_written():
    text = json.dumps({"a": "é\n/"}).replace("/", "\\/") + ' and "\\q'
    assert recording_of(Reply(text), "a", "m", 0).reply == text


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(NAN), "answer is not JSON"),
        (Reply("ok", context=[NAN]), "Reply.context"),
        (Reply("ok", duration=float("inf")), "Reply.duration"),
        (Reply("ok", tool_calls=[{"arguments": {}}]), "tool call"),
    ],
)
def test_a_functions_unusable_reply_says_which_part(reply, said):
    with pytest.raises(NoMeasurement, match=said):
        recording_of(reply, "a", "m", 0)


@pytest.mark.parametrize("odd", [-1, 10**400], ids=["negative", "huge"])
def test_a_count_that_cannot_be_one_is_unknown(odd):
    recording = recording_of(Reply("ok", input_tokens=odd, output_tokens=5), "a", "m", 0)
    assert (recording.input_tokens, recording.output_tokens) == (None, 5)
