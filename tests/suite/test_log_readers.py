"""Each format of log, and each shape of message in one, is read into the same calls."""

import gzip
import json
from collections import Counter

import pytest

from pytest_genesis_eval._importers.logs.readers import files, is_a_log, read_logs
from pytest_genesis_eval._importers.logs.readers.messages import params_in
from pytest_genesis_eval._production.store.kept_record import KeptRecord
from pytest_genesis_eval._util.errors import InputError

SYSTEM = {"role": "system", "content": "Be brief."}
ASKED = {"role": "user", "content": " Où?\r\n"}
CALLED = {"role": "assistant", "content": "", "toolCalls": [{"name": "f", "arguments": {"a": 1}}]}
RESULT = {"role": "tool", "content": "found"}
ANSWER = {"role": "assistant", "content": "Here."}
Q = ASKED["content"]
SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}}
TOOL = {"name": "f", "description": "Finds.", "parameters": SCHEMA}
COMPLETION = {"choices": [{"message": ANSWER}]}
CHAT = {"messages": [ASKED, ANSWER]}


@pytest.fixture
def read(tmp_path):
    def read(*records, left_out=()):
        path, counts = tmp_path / "log.jsonl", Counter()
        path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
        calls = list(read_logs([path], counts))
        assert is_a_log(path)
        assert list(counts.values()) == list(left_out)
        return calls

    return read


def generation(id="g", input=(ASKED,), output=ANSWER, **fields):
    row = {"id": id, "traceId": "t", "type": "GENERATION", "input": input, "output": output}
    return row | fields


def span(attributes, id="s", **fields):
    listed = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    return {"traceId": "t", "spanId": id, "name": "chat", "attributes": listed} | fields


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def langchain(kind, **fields):
    return {"lc": 1, "id": ["langchain", f"{kind}Message"], "kwargs": fields}


SHAPES = {
    "responses": (
        {
            "instructions": "Be brief.",
            "tools": [{"type": "function"} | TOOL, {"type": "web_search"}],
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": Q}]},
                {"type": "reasoning", "summary": []},
                {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"a":1}'},
                {"type": "function_call_output", "call_id": "c", "output": "found"},
            ],
        },
        {"object": "response", "output": [{"type": "reasoning"}, {"type": "message"} | ANSWER]},
    ),
    "anthropic": (
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "tools": [{"name": "f", "description": "Finds.", "input_schema": SCHEMA}],
            "messages": [
                ASKED,
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "name": "f", "input": {"a": 1}}],
                },
                {
                    "role": "user",
                    "content": [
                        {"type": "tool_result", "content": [{"type": "text", "text": "found"}]}
                    ],
                },
            ],
        },
        [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Here."}],
    ),
    "gemini": (
        {
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "tools": [{"functionDeclarations": [TOOL]}],
            "contents": [
                {"role": "user", "parts": [{"text": Q, "function_call": None}]},
                {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}]},
                {"role": "user", "parts": [{"functionResponse": {"response": "found"}}]},
            ],
        },
        {
            "candidates": [
                {"content": {"parts": [{"text": "Hm.", "thought": True}, {"text": "Here."}]}}
            ]
        },
    ),
    "langchain": (
        [
            langchain("System", content="Be brief."),
            {"type": "human", "data": {"content": Q}},
            langchain("AI", content="", tool_calls=[{"name": "f", "args": {"a": 1}, "id": "c"}]),
            {"type": "tool", "content": "found", "tool_call_id": "c"},
            {"role": "tool", "content": {"type": "function", "function": TOOL}},
        ],
        {"generations": [[{"text": "Here.", "message": langchain("AI", content="Here.")}]]},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("written", [json.dumps, lambda value: value])
def test_every_shape_gives_the_same_messages(read, shape, written):
    (call,) = read(generation("g", *map(written, SHAPES[shape])))
    assert call.messages == [SYSTEM, ASKED, CALLED, RESULT]
    assert (call.answer, call.tools, call.has_other_parts) == (ANSWER, [TOOL], False)


@pytest.mark.parametrize(
    "text", ["Here.", "[1,2]", '{"message":"a","error":1}', '{"role":"cook"}', '{"choices":["a"]}']
)
def test_an_answer_that_is_json_stays_as_it_was_written(read, text):
    (call,) = read(generation(input="Hi", output=text))
    assert (call.messages[0]["content"], call.answer["content"]) == ("Hi", text)
    assert not call.has_failed


@pytest.mark.parametrize(
    "data",
    [
        {"role": "user", "name": "Ann"},
        {"role": "assistant", "salary": 100},
        {"role": "user", "content": "What a customer might say."},
        {"type": "refusal"},
        {"type": "reasoning", "level": 2},
        {"type": "text", "value": "Hi"},
        {"message": {"type": "system", "code": 3}},
        [{"type": "text", "label": "Hi"}, {"type": "image", "src": "a.png"}],
        [{"role": "user", "content": "Tell a joke."}, {"role": "assistant", "content": "No."}],
    ],
    ids=json.dumps,
)
def test_an_answer_with_a_role_or_a_type_of_its_own_is_no_message(read, data):
    text = json.dumps(data)
    numbered = {"gen_ai.prompt.0.content": Q, "gen_ai.completion.0.content": text}
    calls = read(
        generation("written", output=text),
        generation("parsed", output=data),
        generation("inside", output={"role": "assistant", "content": text}),
        otlp(span(numbered)),
    )
    assert [(call.answer["content"], call.doubt) for call in calls] == [(text, "")] * 4


@pytest.mark.parametrize(
    "output",
    [
        {"role": "assistant", "content": "Here.", "confidence": 0.9},
        [{"type": "text", "text": "Here.", "confidence": 0.9}],
    ],
)
def test_an_answer_that_may_be_either_is_named(read, output):
    (call,) = read(generation(output=json.dumps(output)))
    assert (call.answer, "confidence" in call.doubt) == (ANSWER, True)


def test_an_answer_in_which_nothing_is_found_is_named(read):
    (call,) = read(generation(output='{"type": "refusal", "summary": "Too rude."}'))
    assert call.doubt == "answers in which no text was found"


def test_a_request_that_is_repeated_before_its_answer_is_no_part_of_it(read):
    (call,) = read(generation(output=CHAT))
    assert (call.answer, call.doubt) == (ANSWER, "")


@pytest.mark.parametrize(
    ("text", "messages", "is_in_doubt"),
    [
        (f"system: Be brief.\nuser: {Q}", [SYSTEM, ASKED], False),
        (f"user: {Q}", [ASKED], False),
        (f"user: {Q}\nassistant: Here.\nuser: {Q}", [ASKED, ANSWER, ASKED], True),
        ("Sum up:\nuser: Hi", [{"role": "user", "content": "Sum up:\nuser: Hi"}], False),
        ("system: Be brief.\nuser: Sum up:\nuser: Hi", [], True),
        ("user: Where?\nassistant: None\ntool: found", [], True),
        ("user: text: What is it?, image_url: https://a.example/b.png", [], True),
    ],
)
def test_openlits_one_text_is_split_at_its_roles(read, text, messages, is_in_doubt):
    events = [span({"gen_ai.prompt": text}, name="gen_ai.content.prompt")]
    (call,) = read(otlp(span({"gen_ai.operation.name": "chat"}, events=events)))
    assert (call.messages, bool(call.doubt)) == (messages, is_in_doubt)


def test_results_follow_in_the_order_of_their_calls(read):
    calls = [{"id": id, "function": {"name": id, "arguments": "{oops"}} for id in "abc"]
    results = [{"role": "tool", "tool_call_id": id, "content": id} for id in "cab"]
    _, call = read(
        {"messages": [ASKED, {"role": "assistant", "tool_calls": calls}, *results, ANSWER]}
    )
    assert [one["content"] for one in call.messages[2:]] == ["a", "b", "c"]
    assert call.messages[1]["toolCalls"][0] == {"name": "a", "arguments": "{oops"}


def test_an_image_marks_only_the_calls_that_had_it(read):
    image = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}
    calls = read({"messages": [ASKED, ANSWER, image, ANSWER]})
    assert [call.has_other_parts for call in calls] == [False, True]


def test_the_innermost_span_with_text_stands_for_a_call(read):
    bare = {"gen_ai.operation.name": "chat"}
    full = bare | {
        "gen_ai.input.messages": json.dumps([ASKED]),
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
        "gen_ai.tool.definitions": json.dumps([{"type": "function"} | TOOL]),
    }
    inner = span(full, "c", parentSpanId="b", status={"code": "STATUS_CODE_ERROR"})
    agent = span(full | {"gen_ai.operation.name": "invoke_agent"}, "z")
    (call,) = read(otlp(inner), otlp(span(bare, "b", parentSpanId="a"), span(full, "a"), agent))
    assert (call.messages, call.tools, call.has_failed) == ([SYSTEM, ASKED], [TOOL], True)


def test_events_on_a_span_hold_its_messages(read):
    events = [
        span({"content": Q}, name="gen_ai.user.message"),
        span({"gen_ai.event.content": json.dumps({"message": ANSWER})}, name="gen_ai.choice"),
    ]
    (call,) = read(otlp(span({"gen_ai.request.model": "m"}, events=events)))
    assert (call.messages, call.answer, call.model) == ([ASKED], ANSWER, "m")


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"gen_ai.input.messages": '[{"role": "user", "par'},
        {"gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": "The first was dropped."},
        {"llm.input_messages.0.message.content": "__REDACTED__"},
    ],
)
def test_a_request_that_was_not_kept_whole_has_no_messages(read, attributes):
    (call,) = read(otlp(span({"gen_ai.operation.name": "chat"} | attributes)))
    assert call.messages == []


def test_indices_are_numbers(read):
    texts = {f"gen_ai.prompt.{n}.content": n for n in sorted(map(str, range(12)))}
    (call,) = read(otlp(span(texts)))
    assert [one["content"] for one in call.messages] == [str(n) for n in range(12)]


@pytest.mark.parametrize(
    "row",
    [
        {
            "context.span_id": "s",
            "attributes.llm.input_messages": [{"message.role": "user", "message.content": Q}],
            "attributes.llm.output_messages": [{"message.content": "Here."}],
            "attributes.llm.tools": [{"tool.json_schema": json.dumps(TOOL)}],
            "attributes.llm.model_name": float("nan"),
        },
        {
            "context": {"trace_id": "t", "span_id": "s"},
            "attributes": {
                "llm": {
                    "input_messages": [{"message": ASKED}],
                    "output_messages": [{"message": ANSWER}],
                    "tools": [{"tool": {"json_schema": TOOL}}],
                }
            },
        },
    ],
)
def test_phoenix_exports(read, row):
    (call,) = read({"data": [row | {"name": "llm", "span_kind": "LLM", "status_code": "OK"}]})
    assert (call.messages, call.answer, call.tools) == ([ASKED], ANSWER, [TOOL])


@pytest.mark.parametrize(
    ("score", "rating"),
    [
        ({"name": "user-feedback", "value": 0}, "bad"),
        ({"name": "thumbs_up", "value": 1, "source": "ANNOTATION"}, "good"),
        ({"name": "quality", "value": 0, "stringValue": "Good", "dataType": "CATEGORICAL"}, "good"),
        ({"name": "user-feedback", "value": 1, "source": "EVAL"}, None),
        ({"name": "toxicity", "value": 1}, None),
        ({"name": "rating", "value": 1}, None),
        ({"name": "correctness", "value": 1}, None),
        ({"name": "correctness", "value": 1, "source": "ANNOTATION"}, "good"),
    ],
)
def test_a_plain_score_of_a_person_rates_the_last_call_of_its_trace(read, score, rating):
    score = {"id": "x", "traceId": "t", "source": "API"} | score
    calls = read(score, generation("b", startTime="2"), generation("a", startTime="1"))
    assert [call.rating for call in calls] == [None, rating]


def test_langfuse_rows_in_blob_storage(read):
    row = {"id": "g", "trace_id": "t", "type": "GENERATION", "input": "Hi", "level": "ERROR"}
    score = {"id": "x", "trace_id": "t", "observation_id": "g", "source": "ANNOTATION"}
    corrected = score | {"data_type": "CORRECTION", "string_value": "There."}
    (call,) = read(row | {"provided_model_name": "m"}, corrected)
    assert (call.model, call.has_failed, call.correction) == ("m", True, "There.")


def test_langsmith_runs_with_feedback(read):
    run = {"run_type": "llm", "inputs": {"messages": [ASKED]}, "outputs": COMPLETION}
    stats = {"user_score": {"n": 1, "avg": 0.0}, "correctness": {"n": 1, "avg": 1.0}}
    root = {"id": "t", "run_type": "chain", "feedback_stats": stats}
    thumb = {"key": "thumbs", "score": 1, "feedback_source": {"type": "app"}}
    calls = read(
        root | {"child_runs": [run | {"id": "a", "trace_id": "t"}]},
        run | {"run_id": "b"},
        run | {"id": "c", "error": "429"},
        thumb | {"id": "x", "run_id": "b"},
        thumb | {"id": "y", "run_id": "c", "feedback_source": {"type": "model"}},
    )
    assert [call.rating for call in calls] == ["bad", "good", None]
    assert [call.has_failed for call in calls] == [False, False, True]


def test_litellm(read):
    row = {"call_type": "acompletion", "messages": [ASKED], "response": COMPLETION}
    tools = {"tools": [{"type": "function", "function": TOOL}], "temperature": 0, "stream": True}
    good, failed, hidden = read(
        row | {"model_parameters": tools},
        row | {"status": "failure", "response": {}},
        row | {"messages": [{"role": "user", "content": "redacted-by-litellm"}]},
        row | {"call_type": "aembedding"},
    )
    assert (good.tools, good.params, good.answer) == ([TOOL], {"temperature": 0}, ANSWER)
    assert (failed.has_failed, hidden.messages) == (True, [])


def test_a_batch_is_joined_in_any_order_unless_an_id_is_ambiguous(read):
    def asking(id, text):
        return {"custom_id": id, "url": "/v1/responses", "body": {"input": text}}

    done = {"response": {"status_code": 200, "body": COMPLETION}, "error": None}
    answers = [done | {"custom_id": "a"}, done | {"custom_id": "c"}]
    failure = {"custom_id": "b", "response": None, "error": {"code": "batch_expired"}}
    requests = [asking(id, text) for id, text in zip("abcc", "1234", strict=True)]
    calls = read(failure, *answers, *requests, left_out=[1])
    found = {call.messages[0]["content"]: (call.answer, call.has_failed) for call in calls}
    assert found == {
        "1": (ANSWER, False),
        "2": (None, True),
        "3": (None, False),
        "4": (None, False),
    }


def test_our_own_records(read):
    def record(**fields):
        kept = KeptRecord(prompt=Q, vars={"a": 1}, generated_config=[1], **fields)
        return kept.model_dump(mode="json", by_alias=True)

    calls = read(
        record(user_action="accept", messages=[SYSTEM, ASKED, CALLED, RESULT]),
        record(user_action="reject", final_config=[1]),
        record(user_action="modify", final_config=[2]),
        record(),
    )
    said = [(call.rating, call.correction) for call in calls]
    assert said == [("good", None), ("bad", None), ("bad", [2]), (None, None)]
    assert [call.messages for call in calls[:2]] == [[SYSTEM, ASKED, CALLED, RESULT], [ASKED]]
    assert (calls[3].inputs, calls[3].answer["content"]) == ({"prompt": Q, "vars": {"a": 1}}, "[1]")


def test_a_record_of_another_shape_is_counted(read):
    assert (
        len(read(CHAT, {"level": "info"}, {"messages": [{"tool_calls": [1]}]}, left_out=[2])) == 1
    )


def test_a_folder_with_gzip_and_a_line_that_is_still_being_written(tmp_path):
    line, left_out = json.dumps(CHAT).encode(), Counter()
    (tmp_path / "a.log.1").write_bytes(gzip.compress(b"\xef\xbb\xbf" + line + b"\r\n\r\n" + line))
    (tmp_path / "b.jsonl").write_bytes(line + b"\n" + line[:20])
    (tmp_path / "empty.jsonl").touch()
    assert len(list(read_logs([tmp_path], left_out))) == 3
    assert left_out == {"last lines that are cut off": 1}


@pytest.mark.parametrize("text", ["%s\n{oops\n%s\n", "[%s,\n{oops},\n%s]"])
def test_a_damaged_file_is_named_with_its_line(tmp_path, text):
    path = tmp_path / "log.json"
    path.write_text(text.replace("%s", json.dumps(CHAT)), "utf-8")
    with pytest.raises(InputError, match=r"log\.json:2: not JSON"):
        list(read_logs([path], Counter()))


@pytest.mark.parametrize("wrap", [list, lambda all: {"data": all}, lambda all: otlp(*all)])
def test_a_large_document_is_streamed(tmp_path, monkeypatch, wrap):
    monkeypatch.setattr(files, "_WHOLE_BYTES", 200)
    path = tmp_path / "log.json"
    spans = [span({"gen_ai.prompt.0.content": Q}, str(number)) for number in range(9)]
    path.write_text(json.dumps(wrap(spans)), "utf-8")
    assert [call.messages for call in read_logs([path], Counter())] == [[ASKED]] * 9


def test_an_operation_of_another_name_is_a_call_and_only_numbers_are_numbers(read):
    settings = {"gen_ai.request.temperature": "NaN", "gen_ai.request.top_p": "0.5"}
    (call,) = read(otlp(span({"gen_ai.operation.name": "ask", "gen_ai.prompt": Q} | settings)))
    assert (call.messages, call.params) == ([ASKED], {"top_p": 0.5})


def test_a_tool_call_without_a_name_is_counted(read):
    nameless = {"role": "assistant", "function_call": {"name": None, "arguments": "{}"}}
    assert read({"messages": [ASKED, nameless]}, left_out=[1]) == []


def test_one_star_of_five_is_no_approval(read):
    score = {"id": "x", "traceId": "t", "source": "API", "name": "user-feedback", "value": 1}
    (call,) = read(generation(), score, score | {"traceId": "other", "value": 5})
    assert call.rating is None


@pytest.mark.parametrize(
    "request_",
    [
        json.dumps(json.dumps([SYSTEM, ASKED])),
        [SYSTEM | {"role": "MessageRole.SYSTEM"}, ASKED],
        [SYSTEM, {"role": "user", "blocks": [{"block_type": "text", "text": Q}]}],
        {"system": "Be brief.", "messages": [SYSTEM, ASKED], "response_format": "<class 'a.B'>"},
    ],
)
def test_other_spellings_of_a_request(read, request_):
    (call,) = read(generation(input=request_))
    assert (call.messages, call.params) == ([SYSTEM, ASKED], {})


@pytest.mark.parametrize(
    "request_",
    [
        "<truncated due to size exceeding limit>",
        str([SYSTEM, ASKED]),
        json.dumps([SYSTEM, ASKED], indent=1)[:-9],
        "a... (litellm_truncated skipped 500 chars) ...z",
        "See @@@langfuseMedia:type=image/png|id=a|source=bytes@@@",
        {"prompt": {"id": "pmpt_1"}},
        {"input": Q, "conversation": "conv_1"},
    ],
)
def test_a_request_that_is_not_all_there_is_not_taken_for_whole(read, request_):
    (call,) = read(generation(input=request_))
    assert not call.messages or call.has_other_parts


def test_an_unknown_role_is_not_the_user(read):
    assert read(generation(input=[{"role": "critic", "content": Q}]), left_out=[1]) == []


def test_instructions_stand_before_a_developers_message(read):
    request = {"instructions": "Be brief.", "input": [{"role": "developer", "content": "B"}, ASKED]}
    (call,) = read(generation(input=request))
    assert call.messages == [SYSTEM, SYSTEM | {"content": "B"}, ASKED]


def test_calls_that_are_listed_apart_are_one_answer(read):
    attributes = {"openinference.span.kind": "LLM", "gen_ai.prompt.0.user": Q}
    for place, name in enumerate("fg"):
        key = f"llm.output_messages.{place}.message.tool_calls.0.tool_call.function.name"
        attributes[key] = name
    (call,) = read(span(attributes))
    assert (call.messages, [one["name"] for one in call.answer["toolCalls"]]) == ([ASKED], [*"fg"])


def test_events_count_once_and_only_in_a_span(read):
    said = {"gen_ai.user.message": ASKED, "gen_ai.choice": {"message": ANSWER}}
    events = [{"spanId": "s", "eventName": name, "body": json.dumps(said[name])} for name in said]
    (call,) = read(*events, *events, events[0] | {"spanId": ""}, left_out=[1])
    assert (call.messages, call.answer) == ([ASKED], ANSWER)


def test_a_chat_record_may_hold_its_answer_or_its_error(read):
    answered, failed = read({"messages": [ASKED]} | COMPLETION, {"messages": [ASKED], "error": "x"})
    assert (answered.answer, failed.has_failed) == (ANSWER, True)


def test_the_responses_apis_settings_are_kept():
    form = {"type": "json_schema", "name": "a", "schema": {"type": "object"}}
    assert params_in({"text": {"format": form}, "reasoning": {"effort": "low"}}) == {
        "reasoning_effort": "low",
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "a", "schema": {"type": "object"}},
        },
    }


def test_the_two_bodies_of_a_call_read_as_a_chat_line_does(read):
    request = {"model": "m", "messages": [SYSTEM, ASKED], "temperature": 0}
    [call] = read({"at": "noon", "request": request, "response": COMPLETION})
    assert (call.messages, call.answer, call.model) == ([SYSTEM, ASKED], ANSWER, "m")
    assert [call] == read(request | {"response": COMPLETION})
