"""CSV, YAML and JSON Lines, as people save them."""

import csv
import io
import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ..support.project import REPOSITORY, case
from ..support.strategies import json_values

LABELLED = '[[assert]]\ntype = "equals"\nvalue = "{{ label }}"\n'
CLEAN = 'id,prompt,label\n007,"你好, two\nlines",no\nb,1.10,TRUE\n'


def tasks(project, name, content, toml=LABELLED):
    project.suite(settings=toml)
    path = project.write(
        f"cases/{name}", content if isinstance(content, bytes) else content.encode()
    )
    contents = project.load()[1]
    path.unlink()
    return "\n".join(contents.errors.values()) or [entry.task for entry in contents.entries]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.CSV", 'sep=;\nID;Prompt;LABEL\n007;"你好, two\nlines";no\n;;\n\nb;1.10;TRUE'),
        ("a.csv", "Tickets,,\nExported,today,\n\n" + CLEAN),
        ("a.csv", ',id,prompt,label,\n0,007,"你好, two\nlines",no,\n1,b,1.10,TRUE,'),
        (
            "a.yaml",
            '- {id: 007, prompt: "你好, two\\nlines", vars: {label: no}}\n'
            "- {id: b, prompt: 1.10, vars: {label: TRUE}}",
        ),
        (
            "a.jsonl",
            '\ufeff{"id": "007", "prompt": "你好, two\\nlines", "vars": {"label": "no"}}\r\n\r\n'
            '{"id": "b", "prompt": "1.10", "vars": {"label": "TRUE"}}',
        ),
    ],
)
def test_every_form_gives_the_same_cases_and_retypes_nothing(project, name, content):
    found = [(t.id, t.case.prompt, t.checks[0].spec.value) for t in tasks(project, name, content)]
    assert found == [("007", "你好, two\nlines", "no"), ("b", "1.10", "TRUE")]


def test_an_assertions_keys_decide_their_types_in_yaml_but_not_in_json(project):
    inner = "[{type: equals, value: a, trim: yes}, {type: levenshtein, value: a, threshold: '2'}]"
    [task] = tasks(
        project, "a.yaml", f"{{prompt: a, assert: [{{type: any-of, assert: {inner}}}]}}", ""
    )
    equals, near = task.case.assertions[0].inner
    assert (equals.trim, near.threshold) == (True, 2)
    written = case("a") | {"assert": [{"type": "equals", "value": "a", "trim": "yes"}]}
    assert "should be a valid boolean" in tasks(project, "a.json", json.dumps(written), "")


def test_another_encoding_is_suggested_and_then_read(project):
    saved = CLEAN.encode("gb18030")
    assert "set encoding in genesis.toml" in tasks(project, "a.csv", saved)
    assert (
        "你好" in tasks(project, "a.csv", saved, f'encoding = "gb18030"\n{LABELLED}')[0].case.prompt
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "prompt,label\nhi, there,x", "a.csv:2: cell 3 has no column name"),
        ("a.csv", 'prompt,label\n"hi,x\nb,y', "a.csv:2: not CSV"),
        ("a.csv", "prompt,label,Label\na,b,c", "two columns are both vars.label"),
        ("a.csv", "prompt,label\na,", "is empty for this case"),
        ("a.tsv", "prompt\tlabel\tExpected\na\tb\tc", "'Expected' would check nothing"),
        ("a.csv", "prompt,label,asserts\na,b,c", "'asserts' would check nothing"),
        ("a.csv", "prompt,label,__threshold\na,b,1", "'__threshold' would check nothing"),
        ("a.csv", "prompt,label,currentConfig\na,b,{", "'currentConfig' must hold JSON"),
        ("a.csv", "prompt,label,__expected\na,b,fn:output > 1", "unknown type 'javascript'"),
        ("a.yaml", "prompt: a\nprompt: b", "a.yaml:2: the key 'prompt' is repeated"),
        ("a.yaml", "prompt: a: b", "a.yaml:1: not YAML"),
        ("a.yaml", "prompt: !!python/name:os.system", "not supported"),
        ("a.yaml", "vars: " + "[" * 5000, "more than 100 levels"),
        (
            "a.yaml",
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases make it larger",
        ),
        ("a.jsonl", '{"prompt": "a"}\n{"prompt": }', "a.jsonl:2:12: not JSON"),
        (
            "a.jsonl",
            '{"prompt": "a"}\n{"id": "a", "id": "b"}',
            'a.jsonl:2: the key "id" is repeated',
        ),
        ("a.json", '{"prompt": "file:///etc/hostname"}', "must be relative"),
        ("a.csv", b"x" * (50 * 1024 * 1024 + 1), "over the limit of 50 MB"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_what_is_unclear_is_refused_with_its_cause(project, name, content, cause):
    assert cause in tasks(project, name, content)


def test_columns_map_any_header(project):
    toml = """
        preset = "page"
        [columns]
        "问题" = "prompt"
        "颜色" = "expectedResult.properties.color"
        "高度" = "expectedResult.properties.height:json"
        "备注" = ""
    """
    text = "问题,颜色,高度,备注,tags,expectedResult.changes.added,strict,Current Config\n"
    [task] = tasks(project, "a.csv", text + '加图,#112233,200,x,"a, b",1,TRUE,[]', toml)
    assert task.case.model_dump(exclude_defaults=True) == {
        "prompt": "加图",
        "tags": ["a", "b"],
        "strict": True,
        "currentConfig": [],
        "expectedResult": {
            "properties": {"color": "#112233", "height": 200},
            "changes": {"added": 1},
        },
    }


def test_promptfoos_expected_columns(project):
    text = "prompt,__expected1,__expected2,__expected3,__expected4\n"
    [task] = tasks(project, "a.csv", text + "a,not-icontains: x,levenshtein(2):y,note: z,cost", "")
    assert [check.spec.model_dump(exclude_defaults=True) for check in task.checks] == [
        {"type": "not-icontains", "value": "x"},
        {"type": "levenshtein", "value": "y", "threshold": 2},
        {"type": "equals", "value": "note: z"},
        {"type": "equals", "value": "cost"},
    ]


def test_file_values_are_data_and_no_case_files(project):
    project.write("cases/long.txt", b"{{ 1 + 1 }}\r\n")
    project.write("cases/page.json", [1])
    text = "prompt,label,currentConfig\n\\file://x,file://long.txt,file://page.json"
    [task] = tasks(project, "a.csv", text)
    assert (task.case.prompt, task.case.current_config) == ("file://x", [1])
    assert task.checks[0].spec.value == "{{ 1 + 1 }}"


_texts = st.text(st.characters(exclude_categories=("Cs", "Cc", "Z")) | st.sampled_from(',;"\n '))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(_texts.map("x{}x".format), min_size=1, max_size=3),
    json_values,
    st.sampled_from(",;\t"),
)
def test_each_reader_gives_back_what_was_written(project, prompts, config, delimiter):
    cases = [case(f"c{n}", prompt=prompt, currentConfig=config) for n, prompt in enumerate(prompts)]
    table, yaml = io.StringIO(), io.StringIO()
    rows = [[c["id"], c["prompt"], json.dumps(c["assert"]), json.dumps(config)] for c in cases]
    csv.writer(table, delimiter=delimiter).writerows([list(cases[0]), *rows])
    writer = YAML(typ="safe", pure=True)
    writer.dump(cases, yaml)
    for name, text in (
        ("a.csv", table.getvalue()),
        ("a.yaml", yaml.getvalue()),
        ("a.json", json.dumps(cases)),
        ("a.jsonl", "\n".join(map(json.dumps, cases))),
    ):
        found = [(t.case.prompt, t.case.current_config) for t in tasks(project, name, text, "")]
        assert found == [(prompt, config) for prompt in prompts], name


def test_a_300_row_spreadsheet_becomes_a_gated_suite(project, server):
    labels = ["billing", "shipping", "account"]
    rows = "".join(f"ticket {n},{labels[n % 3]}\r\n" for n in range(300))
    project.write("cases/tickets.csv", f"\ufeffTicket,Label\r\n{rows}".encode())
    project.suite(settings='[columns]\nTicket = "prompt"\n[scoring]\nlabel = "label"')
    assert len((project.root / "cases/genesis.toml").read_bytes().splitlines()) <= 15
    server.reply = lambda seen: labels[int(seen.prompt.split()[1]) % 3].title()
    assert project.run("--genesis-update-baseline").suite["counts"]["passed"] == 300
    right = server.reply
    server.reply = lambda seen: (
        "Billing" if seen.prompt in ("ticket 1", "ticket 4") else right(seen)
    )
    result = project.run("--genesis-mode=live", "-n", "2")
    assert (result.code, len(result.suite["gate"]["lostRows"])) == (0, 2)
    alone = project.run("--genesis-mode=live", "--genesis-set=gate.cases=alone")
    assert (alone.code, len(alone.suite["gate"]["regressed"])) == (1, 2)
    by_label = result.suite["labels"]["byLabel"]
    assert (by_label["billing"]["precision"], by_label["shipping"]["recall"]) == (0.9804, 0.98)
    assert result.suite["labels"]["matrix"]["shipping"] == {"billing": 2, "shipping": 98}


def test_a_crlf_checkout_replays_on_a_console_without_chinese(project):
    shutil.copytree(REPOSITORY / "cases", project.root / "cases")
    shutil.copytree(REPOSITORY / "examples/extraction", project.root / "app")
    for path in project.root.rglob("*.*"):
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    project.env["PYTHONIOENCODING"] = "ascii"
    result = project.run("cases", "app", "--genesis-mode=replay", "-rA")
    assert (result.code, "Gate: pass" in result.out) == (0, True), result


def test_an_unused_column_is_explained_as_a_column(project):
    project.suite(settings='[scoring]\nlabel = "label"')
    project.write("cases/rows.csv", "Ticket #,prompt,label\n7,hi,ok\n")
    (warning,) = project.load()[1].warnings
    assert "uses the column 'Ticket #'" in warning
    assert '"Ticket #" = "" leaves a column out' in warning
