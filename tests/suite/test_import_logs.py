"""Logs become suites that send what was logged."""

import json
import random
import re
import shutil

import pytest

from pytest_genesis_eval._cli import import_
from pytest_genesis_eval._cli.parser import build_parser
from pytest_genesis_eval._importers.logs import conversations, importing
from pytest_genesis_eval._importers.logs.logged_call import LoggedCall
from pytest_genesis_eval._importers.logs.stand_ins import ANY_STAND_IN, StandIns
from pytest_genesis_eval._util.errors import InputError

from ..support.project import shared
from ..support.server import Raw

SYSTEM = "You work for a bicycle shop. Answer briefly."
QUESTIONS = [
    "Where is my parcel?",
    "Do you sell helmets?",
    "Can I pay later?",
    "Cancel everything.",
]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def asked(question, system=SYSTEM, answer="Certainly.", **more):
    messages = [said("system", system), said("user", question)]
    return LoggedCall(messages, said("assistant", answer), **{"model": "gpt-4o", **more})


@pytest.fixture
def run(project, monkeypatch, capsys):
    """Imports a file, or these calls, into `cases`, and returns what was printed."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("OPENAI_API_KEY", "anything")

    def run(source, *options):
        if isinstance(source, list):
            calls, source = source, project.write("log.jsonl", '{"messages": []}')
            monkeypatch.setattr(importing, "read_logs", lambda *_: iter(calls))
        assert (
            import_.run(build_parser().parse_args(["import", str(source), "cases", *options])) == 0
        )
        return capsys.readouterr().out

    return run


def files(project):
    found = sorted(path for path in (project.root / "cases").rglob("*") if path.is_file())
    return {
        path.relative_to(project.root / "cases").as_posix(): path.read_text("utf-8")
        for path in found
    }


def cases(project, name="cases.json"):
    return json.loads(files(project)[name])


def sent(project):
    project.records(f"model.base_url={project.server.url}")
    return sorted(seen.said for seen in project.server.requests)


@pytest.mark.parametrize(
    ("name", "calls", "found", "written"),
    [
        ("openai-finetune/retail-tools.jsonl", 44, 5, 5),
        ("openai-finetune/legacy-function-call.jsonl", 20, 20, 20),
        ("langfuse/openai-agents.trace.json", 2, 1, 1),
        ("langfuse/pydantic-ai-tools.trace.json", 4, 2, 2),
        ("openinference/generated.otlp.jsonl", 30, 25, 20),
        ("openinference/rag-earnings.otlp.json", 1, 1, 1),
        ("openllmetry/generated-indexed.otlp.jsonl", 30, 25, 20),
        ("openllmetry/tempo-export.json", 2, 1, 1),
        ("otel-events", 30, 25, 20),
        ("otel-genai", 30, 25, 20),
        ("litellm", 1, 1, 1),
        ("langsmith/langgraph-sql-agent.jsonl", 4, 1, 1),
        ("langsmith/wrap-openai.json", 1, 1, 1),
        ("openai-batch", 20, 20, 20),
        ("openai-stored", 1, 1, 1),
    ],
)
def test_real_logs_import_once(project, run, name, calls, found, written):
    out = run(shared(f"outside/logs/{name}"))
    assert re.search(rf"Read {calls} calls? in {found} conversation", out)
    assert sum(map(int, re.findall(r"Wrote (\d+)", out))) == written
    before = files(project)
    assert not any('"assert"' in text for text in before.values())
    assert "no new kind of case" in run(shared(f"outside/logs/{name}"))
    assert files(project) == before


def test_tau_bench_is_sent_as_logged_and_a_skipped_tool_blocks(project, server, run):
    system = said("system", shared("outside/tau-bench/system.md").read_text("utf-8"))
    lines = shared("outside/tau-bench/conversations.jsonl").read_text("utf-8").splitlines()
    logged = [[system, *json.loads(line)["messages"]] for line in lines]
    log = project.write("log.jsonl", "\n".join(json.dumps({"messages": one}) for one in logged))
    assert "Wrote 25 cases" in run(log)
    logged = StandIns(project.root).replaced(logged)

    def texts(messages):
        return tuple(one["content"] or "" for one in messages)

    answers = {
        texts(one[:at]): message
        for one in logged
        for at, message in enumerate(one)
        if message["role"] == "assistant"
    }

    def reply(seen):
        message = answers.get(texts(seen.body["messages"]), said("assistant", "Goodbye."))
        if skipped and skipped in json.dumps(message):
            message = said("assistant", "Goodbye.")
        return Raw({"choices": [{"message": message, "finish_reason": "stop"}]})

    server.reply, skipped = reply, None
    settings = files(project)["genesis.toml"]
    project.write(
        "cases/genesis.toml", settings.replace("[model]", f'[model]\nbase_url = "{server.url}"')
    )
    project.env["OPENAI_API_KEY"] = "anything"
    result = project.run("--genesis-update-baseline")
    assert result.code == 0, result
    assert result.suite["counts"]["passed"] == 25
    requests = {texts(seen.body["messages"]) for seen in server.requests}
    assert requests >= answers.keys()
    # Only the result of a last hand-over leads to a request that the log lacks.
    assert all(one[:-2] in answers for one in requests - answers.keys())

    skipped = "get_user_details"
    result = project.run("--genesis-mode", "live")
    assert (result.code, result.verdict) == (1, "fail"), result
    assert "get_user_details" in result.out


def test_the_prompt_is_found_and_logged_text_stays_text(project, run):
    system = "Use {{ braces }} and {%.\r\nThe customer's name is {name}.\nPlan: {{plan}}"
    questions = ["file://secret.txt", "{{ 7 * 7 }}", "Why <varies>?", "\\file://a"]
    calls = [
        asked(
            f"<question>\n{question}\n</question>\nAccount type: {number}",
            system.replace("{name}", f"A{number}").replace("{plan}", f"P{number}"),
            params={"temperature": 0, "seed": None},
        )
        for number, question in enumerate(questions)
    ]
    run(calls)
    assert sent(project) == sorted([one["content"] for one in call.messages] for call in calls)
    assert project.server.requests[0].body["temperature"] == 0
    assert files(project)["prompts/user.md"] == (
        "<question>\n{{ prompt }}\n</question>\nAccount type: {{ account_type }}\n"
    )


def test_questions_that_start_alike_stay_whole(project, run):
    questions = [f"What is the {thing}?" for thing in ("price", "size", "weight", "colour")]
    run([asked(one) for one in questions])
    assert {one["prompt"] for one in cases(project)} == set(questions)


def test_different_prompts_become_different_suites(project, run):
    jobs = ["Translate all that you get into French.", "Sort each ticket by its urgency and topic."]
    systems = [f"You are a helpful assistant. {job}" for job in jobs]
    run([asked(question, system) for question in QUESTIONS for system in systems])
    found = [text for name, text in files(project).items() if name.endswith("/prompts/system.md")]
    assert sorted(found) == sorted(f"{one}\n" for one in systems)


def test_calls_join_in_any_order_and_unlogged_ones_are_examples(project, run):
    shots = [said("system", SYSTEM), said("user", "Example?"), said("assistant", "Example.")]
    calls = []
    for question in QUESTIONS:
        first = [*shots, said("user", question)]
        calls += [
            LoggedCall([*first, said("assistant", "Why?"), said("user", "So.")]),
            LoggedCall(first),
        ]
    random.Random(1).shuffle(calls)
    assert "Read 8 calls in 4 conversations" in run(calls)
    assert cases(project, "prompts/examples.json") == shots[1:]
    project.server.reply = "Why?"
    assert sent(project) == sorted([one["content"] for one in call.messages] for call in calls)


def test_a_call_that_the_suite_would_correct_is_left_out(project, run):
    tools = [{"name": "find", "parameters": {"type": "object", "required": ["id"]}}]
    first = asked("Find it.", tools=tools)
    step = [said("assistant", "", toolCalls=[{"name": "find", "arguments": {}}]), said("tool", "?")]
    out = run([first, LoggedCall([*first.messages, *step], tools=tools), asked("Hi.", tools=tools)])
    assert "would not send as they were logged: 1" in out
    assert [one["prompt"] for one in cases(project)] == ["Hi."]


def test_only_a_person_makes_an_answer_an_expectation(project, run):
    prose = "It comes on Friday, with the post."
    run(
        [
            asked("plain"),
            asked("bad"),
            asked("bad", rating="bad"),
            asked("label", answer="billing", rating="good"),
            asked("json", rating="bad", correction={"queue": "other"}),
            asked("prose", answer=prose, rating="good"),
        ]
    )
    found = {one["prompt"]: one for one in cases(project)}
    assert "assert" not in found["plain"] | found["bad"]
    assert found["bad"]["tags"] == ["rated-bad"]
    assert found["label"]["assert"] == [{"type": "equals", "value": "billing"}]
    assert found["json"]["assert"] == [{"type": "equals", "value": {"queue": "other"}}]
    assert [one["type"] for one in found["prose"]["assert"]] == ["llm-rubric"]


def test_a_small_pool_keeps_what_is_rare(project, run, monkeypatch):
    monkeypatch.setattr(conversations, "_POOL", 10)
    calls = [asked(f"Where is order {number}?") for number in range(2000)]
    tool = asked("Where is order 5000?")
    tool.answer = said("assistant", "", toolCalls=[{"name": "trace", "arguments": {}}])
    rare = [tool, asked("Where is order 6000?", rating="bad"), asked("Hi", "Write a poem.")]
    out = run([*calls, *rare, asked("Do you sell helmets?")], "--max-cases", "4")
    assert "beyond --max-cases 4: 2,000" in out
    written = "".join(files(project).values())
    assert all(text in written for text in ("5000", "6000", "Write a poem.", "helmets"))


def test_a_second_import_adds_only_new_kinds(project, run):
    run([asked(f"Tier: {n}\nQuestion: {one}") for n, one in enumerate(QUESTIONS)])
    before = files(project)
    newer = ["Where is my parcel now?", "How long does the warranty last?"]
    run([asked(f"Tier: 7\nQuestion: {one}") for one in newer])
    assert files(project).items() >= before.items()
    added = cases(project, "from-logs-1.json")
    assert [(one["prompt"], one["vars"]) for one in added] == [(newer[1], {"tier": "7"})]


def test_each_import_adds_up_to_the_most_and_an_edited_prompt_stays_away(project, run):
    calls = [asked(one) for one in QUESTIONS]
    run(calls, "--max-cases", "2")
    run(calls, "--max-cases", "1")
    assert len(cases(project, "from-logs-1.json")) == 1
    project.write("cases/prompts/system.md", "Be rude.")
    assert "no new kind" in run(calls)


def test_an_application_gets_only_what_users_said(project, run):
    calls = [asked(f"Documents: {n}\nQuestion: {one}") for n, one in enumerate(QUESTIONS)]
    with pytest.raises(InputError, match="cases is none"):
        run(calls, "--app")
    project.write("cases/app.py", "def answer(prompt):\n    return prompt\n")
    project.suite(None, '[gate]\nbehaviour = "block"', 'provider = "python"\ntarget = "app:answer"')
    run(calls, "--app")
    added = cases(project, "from-logs-1.json")
    assert {one["prompt"] for one in added} == set(QUESTIONS)
    assert {key for one in added for key in one} == {"id", "prompt"}


def test_the_model_comes_under_its_provider(project, run):
    run([asked("Hi", model="anthropic/claude-haiku-4-5", params={"stop": "END"})])
    model = project.load()[0].settings.model
    assert (model.provider, model.name) == ("anthropic", "claude-haiku-4-5")
    assert model.params == {"stop_sequences": ["END"]}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.log"])
def test_an_unknown_file_writes_nothing(project, run, name):
    source = project.write(name, '{"input": "a", "output": "b"}\n' * (1 + (name != "a.json")))
    with pytest.raises(InputError, match="Langfuse; LangSmith"):
        run(source)
    assert {path.name for path in project.root.iterdir()} == {name, "pytest.ini"}


def test_a_raw_log_that_git_would_add_is_pointed_out(project, run):
    advice = "log.jsonl itself has no stand-ins"
    calls = [asked(question) for question in QUESTIONS]
    assert advice not in run(calls)

    project.git("init")
    assert advice in run(calls)  # It has no new case to write.

    project.write(".gitignore", "log.jsonl\n")
    assert advice not in run(calls)

    project.git("add", "--force", "log.jsonl")
    shutil.rmtree(project.root / "cases")
    assert advice in run(calls)


def test_stand_ins_are_in_every_file(project, run):
    first = asked("I am ada@corp.io, on (415) 867-5309.", "Escalate to boss@corp.io.")
    call = {"name": "find", "arguments": {"email": "Ada@corp.io", "number": 4158675309}}
    step = [said("assistant", "", toolCalls=[call]), said("tool", '{"to": "x\\nada@corp.io"}')]
    assert "such as ID numbers, are not replaced" in run([first, LoggedCall(first.messages + step)])
    assert not re.search("corp|867.?5309", "".join(files(project).values()))
    (case,) = cases(project)
    (entry,) = case["toolResults"]
    assert entry["arguments"]["email"] in case["prompt"]
    assert json.loads(entry["result"])["to"] == "x\n" + entry["arguments"]["email"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "a.b+c@mail.co.uk",
            "邮箱ada@corp.cn谢谢",
            "+44 20 7946 0958",
            "415.867.5309",
            "020 7946 0958",
        ),
        *("call me on 4158675309", "手机13812345678", "4111 1111 1111 1111", "378282246310005"),
        *("sk-" + "aB3" * 10, "AKIA" + "A1" * 8, "password: hunter22", "Bearer " + "ab1" * 8),
        *('{"api_key": "abc123def"}', "postgres://me:s3cret99@db/x"),
        *(
            "4111.1111.1111.1111",
            "4111\u00a01111\u00a01111\u00a01111",
            "order: 4111 1111 1111 1111",
        ),
        *("415\u2011867\u20115309", "My order, 415-867-5309", "(415)8675309", "415-867-5309x12"),
        *("0049 30 1234567", "+49 30/1234567", "phone 612 34 56 78", "Tel. 4158675309"),
        *("ada\\u0040corp.io", "\u0438\u0432@corp.io", "password=Tr0ub&dor3", "pwd: p@ssw0rd"),
        *("Authorization: Basic dXNlcjpwYXNzd29yZA==", "secret_key: abc123def456"),
        *(
            "电话１３７１２３４５６７８",
            "有问题打13987654321找我",
            "https://a.io/x?key=abc123def456",
        ),
        *map(json.dumps, ["电话4158675309", "邮箱zhang@163.com", "卡号4532015112830366"]),
        *("4222 2222 2222 2", "6222 0212 3456 7890 128", "4111 1111 1111 1111 123"),
        '{"phone": {"country": "1", "number": "4158675309"}}',
        *("token: YWJjMTIz9A==", "token=123456:1234567"),
        *("my API key is abc123def456", "postgres://me:secretpass@db/x", "password: 123456"),
    ],
)
def test_a_stand_in_rests_on_a_secret_that_git_ignores(tmp_path, text):
    one, again, other = (StandIns(tmp_path / name).replaced(text) for name in "aab")
    assert one == again
    assert len({text, one, other}) == 3
    assert (tmp_path / "a/.genesis/.gitignore").read_text("utf-8") == "*\n"


@pytest.mark.parametrize(
    "text",
    [
        *("order 4158675309", "order #123-456-7890", "112-1234567-1234567", "4111111111111112"),
        *("2024-05-15T10:30:00+02:00", "05.06.2024", "01-02-2024", "$1,234,567.89", "+1234567.89"),
        *("1 234 567 890", "1715769000", "192.168.100.1234", "max_tokens: 100000", "logo@2x.png"),
        *('{"Smartphone": "1801728040"}', "Headphones 6992792935", "phone_id: 6992792935"),
        *("credit_card_4421486", "sk-learn-is-a-python-library", "the password is required"),
        *({"max_token": 100000}, "pass: 2024-05-15", "api_key=${API_KEY_1}", "+0.12345678"),
        *("DE89370400440532013001", "ab12 that will have been seen"),
        pytest.param("sk-" * 20_000, id="in linear time"),
    ],
)
def test_other_numbers_stay(tmp_path, text):
    assert StandIns(tmp_path).replaced(text) == text


@pytest.mark.parametrize(
    "iban",
    [
        *("DE89 3704 0044 0532 0130 00", "GB82 WEST 1234 5698 7654 32", "NO93 8601 1117 947"),
        *("BE68 5390 0754 7034", "FR14 2004 1010 0505 0001 3M02 606"),
    ],
)
def test_an_iban_gets_one_valid_stand_in_however_it_is_written(tmp_path, iban):
    forms = [iban, iban.replace(" ", ""), iban.lower(), iban.replace(" ", "\u00a0")]
    texts = [json.dumps(f"Pay\n{form} EUR 20") for form in forms]
    (text,) = set(StandIns(tmp_path / "a").replaced(texts))
    new = re.fullmatch(r"Pay\n(\w+) EUR 20", json.loads(text))[1]
    assert (new[:2], len(new), new == forms[1]) == (iban[:2], len(forms[1]), False)
    assert int("".join(str(int(sign, 36)) for sign in new[4:] + new[:4])) % 97 == 1
    in_another_clone = StandIns(tmp_path / "b").replaced(texts[0])
    assert in_another_clone != text
    assert ANY_STAND_IN.sub("", in_another_clone) == ANY_STAND_IN.sub("", text)


def test_an_iban_is_found_after_a_code_or_another_iban(tmp_path):
    text = "Flight BA12 to NO93 8601 1117 947 or DE89 3704 0044 0532 0130 00, ann@corp.io"
    expected = r"Flight BA12 to NO\d\d0000\d{7} or DE\d\d0000\d{14}, person\d+@example.com"
    assert re.fullmatch(expected, StandIns(tmp_path).replaced(text))


def test_what_is_read_in_doubt_is_printed(project, run):
    texts = ["user: Hi\nassistant: Hello\nuser: Bye", "user: Hi\nuser: Bye"]
    rows = [{"call_type": "completion", "messages": text, "response": "Bye"} for text in texts]
    printed = run(project.write("flat.jsonl", "\n".join(map(json.dumps, rows))))
    left_out, _, in_doubt = printed.partition("Check these")
    assert "whose messages cannot be told apart: 1" in left_out
    assert "split at lines such as `user:`: 1" in in_doubt


def test_a_stand_in_leaves_the_json_around_it_as_written(tmp_path):
    text = json.dumps({"电话": "4158675309", "名": "张\n伟"})
    found = StandIns(tmp_path).replaced([text, {"phone": {"number": 2126647665}}])
    assert re.sub(r"555\d{7}", "4158675309", found[0]) == text != found[0]
    assert str(found[1]["phone"]["number"]).startswith("555")


@pytest.mark.parametrize("days", [["2026-12-01"], ["2026-12-01", "2026-12-09"], ["May 3, 2026"]])
def test_a_later_month_adds_its_new_questions_to_the_same_suite(project, run, days):
    system = SYSTEM + "\nToday is {}.\nNotes: {}"
    run([asked(one, system.format(day, one)) for day in days for one in QUESTIONS])
    assert "Today is {{ today }}.\n" in files(project)["prompts/system.md"]
    notes = "Quite other documents were retrieved on this occasion, at some length."
    run([asked(one, system.format("2027-01-02", notes)) for one in [*QUESTIONS, "Any tandems?"]])
    assert [one["prompt"] for one in cases(project, "from-logs-1.json")] == ["Any tandems?"]


def test_the_prompt_keeps_its_own_contacts_but_no_key_and_no_users(project, run):
    fixed = "Give legal@acme.com or +1 800 555 0199."
    system = fixed + " Use token=abc123def456 here.\nCustomer: {}@corp.io"
    run([asked(one, system.format(f"u{n}")) for n, one in enumerate(QUESTIONS)])
    run([asked(one, system.format("ada")) for one in ("Tandems?", "Opening hours?", "Lost keys")])
    assert fixed in files(project)["prompts/system.md"]
    assert len(cases(project, "from-logs-1.json")) == 3
    assert not re.search("corp|abc123", "".join(files(project).values()))


def test_a_line_that_a_later_line_extends_is_the_same_conversation(project, run):
    chat = [one for text in QUESTIONS for one in (said("user", text), said("assistant", "Yes."))]
    lines = (json.dumps({"messages": chat[:end]}) for end in (2, 4, 6, 8))
    out = run(project.write("log.jsonl", "\n".join(lines)))
    assert "Read 4 calls in 1 conversation" in out
    assert "repeated" not in out


def test_the_pool_is_bounded_by_bytes(project, run, monkeypatch):
    monkeypatch.setattr(conversations, "_BYTES_OF_THE_POOL", 25_000)
    calls = [asked(f"Order {number}?", "Be brief. " * 1000) for number in range(50)]
    run([*calls, asked("Why?", "Be brief. " * 1000, rating="bad")])
    assert len(cases(project)) <= 3
    assert "Why?" in [one["prompt"] for one in cases(project)]


def test_documents_are_no_prompts_of_their_own(project, run):
    run([asked("Why?", f"Use these documents.\n\n{one * 5}") for one in QUESTIONS])
    assert files(project)["prompts/system.md"] == "Use these documents.\n\n{{ text }}\n"


def test_a_template_is_found_among_bare_questions(project, run):
    texts = [start + one for one in QUESTIONS for start in ("Translate into French: ", "")]
    run([LoggedCall([said("user", text)]) for text in texts])
    assert files(project)["translate-into-french/prompts/user.md"].endswith(": {{ prompt }}\n")
    assert {one["prompt"] for one in cases(project, "questions/cases.json")} == set(QUESTIONS)


def test_another_clone_repeats_no_case(project, run):
    contacts = ["ada@corp.io", "bob@corp.io", "415-867-5309", "4111 1111 1111 1111"]
    calls = [asked(f"Use {one}.", "Escalate to boss@corp.io.", rating="bad") for one in contacts]
    run(calls)
    before = files(project)
    (project.root / ".genesis/stand-ins.key").unlink()
    assert "no new kind" in run(calls)
    assert files(project) == before


def test_personal_data_is_kept_on_request(project, run):
    run([asked("I am ada@corp.io.")], "--keep-personal-data")
    assert cases(project)[0]["prompt"] == "I am ada@corp.io."


def test_our_own_records_keep_their_inputs(project, run):
    inputs = [
        {"prompt": "Rename it.", "vars": {"user": "ada@corp.io"}, "currentConfig": {"name": name}}
        for name in "ab"
    ]
    records = [one | {"generatedConfig": {}, "userAction": "reject"} for one in inputs]
    log = project.write("week.jsonl", "\n".join(map(json.dumps, records)))
    with pytest.raises(InputError, match="Name their suite's folder"):
        run(log)
    project.suite(None, '[gate]\nbehaviour = "block"')
    run(log)
    added = sorted(cases(project, "from-logs-1.json"), key=lambda one: one["currentConfig"]["name"])
    found = [{key: one[key] for key in inputs[0]} for one in added]
    assert found == StandIns(project.root).replaced(inputs)
    assert "no new kind" in run(log)


def test_the_next_step_is_to_replace_an_unset_model(project, run):
    config = project.write(
        "promptfooconfig.yaml", "prompts: [Hi]\nproviders: [unknown]\ntests: [{}]"
    )
    assert "Next: replace [model], and then run pytest cases" in run(config)
