"""What a case gives must reach the model or a check, or else its author is told."""

import pytest

from ..support.project import case

USER = '[prompt]\nuser = "user.md"\n'
SAYS_OK = '[[assert]]\ntype = "equals"\nvalue = "ok"\n'
LABELLED = '[scoring]\nlabel = "label"\n'


def load(project, template, rows, settings=SAYS_OK):
    project.suite(settings=USER + settings)
    project.write("cases/user.md", template)
    project.write("cases/rows.csv", rows)
    contents = project.load()[1]
    return contents, "\n".join(contents.errors.values()), "\n".join(contents.warnings)


@pytest.mark.parametrize("braces", ["{question}", "${question}", "{ Question }"])
def test_single_braces_around_a_var_are_refused(project, braces):
    _, errors, _ = load(project, f"{{{{ topic }}}}\nAnswer {braces}", "topic,question\na,b")
    assert "in user.md:2 as it is written" in errors
    assert "Write {{ question }}" in errors


def test_single_braces_are_found_in_an_included_file(project):
    project.write("cases/part.md", "Answer {question}")
    assert "part.md:1" in load(project, "{% include 'part.md' %}", "question\nb")[1]


def test_single_braces_are_refused_where_only_a_check_gets_the_question(project):
    check = '[[assert]]\ntype = "not-contains"\nvalue = "{{ question }}"\n'
    assert "Write {{ question }}" in load(project, "Answer {question}", "question\nb", check)[1]


def test_a_label_in_single_braces_is_warned_of_until_it_is_raw(project):
    rows = "text,label\nhello,greeting"
    _, errors, warnings = load(project, "{{ text }} Reply with {label}", rows, LABELLED)
    assert not errors
    assert "{label} in user.md:1" in warnings
    template = '{{ text }} as {text}, {other}, {"label": 1}, {% raw %}{label}{% endraw %}'
    assert load(project, template, rows, LABELLED)[1:] == ("", "")


def test_a_var_that_nothing_uses_is_warned_of_once(project):
    _, errors, warnings = load(project, "{{ text }}", "text,tone,_note\na,kind,x\nb,curt,y")
    assert not errors
    assert warnings.count("'tone'") == 1
    assert "rows.csv:2" in warnings
    assert "_note" not in warnings


@pytest.mark.parametrize(
    ("template", "settings"),
    [
        ("{{ vars }}", SAYS_OK),
        ("{{ text }}{% include 'tone.md' %}", SAYS_OK),
        ("{{ text }}", SAYS_OK + '[variants.kind]\nprompt = { system = "tone.md" }\n'),
        ("{{ text }}", '[[assert]]\ntype = "contains"\nvalue = "{{ tone }}"\n'),
        ("{{ text }}", '[[assert]]\ntype = "python"\nvalue = "tones:check"\n'),
    ],
)
def test_a_var_that_something_uses_is_not_warned_of(project, template, settings):
    project.write("cases/tone.md", "Be {{ tone }}.")
    project.write("cases/tones.py", "def check(answer, context): return True")
    assert load(project, template, "text,tone\na,kind", settings)[1:] == ("", "")


def test_an_undefined_name_gets_the_nearest_one_and_the_way_to_write_braces(project):
    _, errors, _ = load(project, "{{ qestion }}", "question\nb")
    assert "'qestion' is undefined. Did you mean 'question'?" in errors
    assert "{% raw %}" in errors


@pytest.mark.parametrize("name", ["description", "category", "id", "tags", "Description"])
def test_a_column_that_describes_a_case_reaches_a_template_that_uses_it(project, name):
    contents, errors, warnings = load(project, f"Sell {{{{ {name} }}}}", f"{name}\nred-mug")
    assert (errors, warnings) == ("", "")
    task = contents.entries[0].task
    assert task.chat.messages[-1].content == "Sell red-mug"
    assert getattr(task.case, name.lower()) in ("red-mug", ["red-mug"])


def test_a_column_named_like_a_json_field_is_told_how_to_be_a_var(project):
    assert '"vars.history"' in load(project, "{{ history }}", "history\nHad a cold")[1]


def leak_check(**keys):
    check = {"type": "not-contains", "value": "{{ code }}", **keys}
    return {"vars": {"code": "X7"}, "assert": [check]}


def test_a_cases_own_check_is_a_template_only_if_it_says_so(project):
    outcomes = {}
    for said in ({}, {"template": False}, {"template": True}):
        record = project.answer("It is X7.", **leak_check(**said))
        contents = project.load()[1]
        is_warned_of = any('"template": true' in warning for warning in contents.warnings)
        key = contents.entries[0].signature.checks[-1].key
        outcomes[said.get("template")] = (record.assertions[0].passed, is_warned_of, key)
    literal_key = outcomes[None][2]
    assert outcomes[None] == (True, True, literal_key)
    assert outcomes[False] == (True, False, literal_key)
    assert outcomes[True][:2] == (False, False)
    assert outcomes[True][2] != literal_key


def test_a_template_reaches_into_any_of_and_takes_its_turns_vars(project):
    inner = [
        {"type": "equals", "value": "{{ code }}"},
        {"type": "equals", "value": "{{ code }}", "template": False},
    ]
    check = {"type": "any-of", "template": True, "assert": inner}
    turns = [{"prompt": "a", "assert": [check]}, {"prompt": "b", "vars": {"code": "Y8"}}]
    turns[1]["assert"] = [check]
    project.suite({"vars": {"code": "X7"}, "turns": turns})
    suite, contents = project.load()
    task = contents.entries[0].task
    for specs in ([check.spec for check in task.checks], suite.assertions_of(task.case)):
        values = [[one.value for one in spec.inner] for spec in specs]
        assert values == [["X7", "{{ code }}"], ["Y8", "{{ code }}"]]
    assert not contents.warnings


def test_a_row_says_in_a_column_that_its_checks_are_templates(project):
    rows = "code,__expected,__template\nA,not-contains: {{code}},TRUE\nB,equals: {{code}},FALSE"
    contents, errors, warnings = load(project, "{{ code }}", rows, "")
    assert (errors, warnings) == ("", "")
    assert [entry.task.checks[0].spec.value for entry in contents.entries] == ["A", "{{code}}"]


def test_the_suites_own_check_can_keep_its_braces(project):
    check = '[[assert]]\ntype = "not-contains"\nvalue = "{{"\ntemplate = false\n'
    assert not project.answer("Dear {{ name }}", check).assertions[0].passed


def test_a_picture_is_sent_as_what_it_is(project):
    project.write("cases/photo.png", b"\xff\xd8\xff\xe0\0\x10JFIF")
    project.suite(case("a", attachments=["photo.png"]))
    attachment = project.load()[1].entries[0].task.attachments[0]
    assert attachment.data_url.startswith("data:image/jpeg;")

    project.write("cases/photo.png", b"\0\0\0\x18ftypheic")
    assert "would not send photo.png, which is image/heic" in project.errors()
