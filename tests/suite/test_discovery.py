"""No case may fail to run in silence."""

import json

import pytest

from pytest_genesis_eval._util.errors import InputError

from ..support.project import case

APPLICATION = 'provider = "python"\ntarget = "shop:answer"\ndepends_on = {}'
SAYS_OK = '[[assert]]\ntype = "equals"\nvalue = "ok"\n'
YAML_CASE = "prompt: hello\nassert: [{type: equals, value: ok}]\n"


def loaded(project):
    contents = project.load()[1]
    assert not contents.errors
    return [entry.task.id for entry in contents.entries], "\n".join(contents.warnings)


def application(project, *patterns, settings=""):
    project.write("cases/shop.py", "def answer(request): return 'ok'")
    project.suite(case("a"), settings, APPLICATION.format(json.dumps(patterns)))


@pytest.mark.parametrize("key", ["skip", "xfail"])
def test_a_word_for_no_neither_skips_nor_excuses(project, key):
    words = ["FALSE", "false", "No.", "0", "n/a", "-", "FALSCH", "否", " "]
    rows = [f"row{n},hi,{word}" for n, word in enumerate([*words, "TRUE", "no model can"])]
    project.suite(case("json", **{key: False}), SAYS_OK)
    project.write("cases/b.csv", "\n".join([f"id,prompt,{key}", *rows]))
    written = ["no", "off", "false", "0", "yes"]
    project.write("cases/c.yaml", "".join(f"- {{prompt: is {w}, {key}: {w}}}\n" for w in written))
    contents = project.load()[1]
    reasons = [getattr(entry.task.case, key) for entry in contents.entries]
    assert not contents.errors
    assert len(reasons) == 17
    assert list(filter(None, reasons)) == ["TRUE", "no model can", "yes"]


def test_a_column_full_of_an_unknown_word_is_warned_of(project):
    project.suite(settings=SAYS_OK)
    project.write("cases/b.csv", "prompt,skip\na,hapana\nb,ndiyo")
    assert "has one word in `skip` or `xfail`" in loaded(project)[1]
    project.write("cases/b.csv", "prompt,skip\na,\nb,slow")
    assert loaded(project)[1] == ""


@pytest.mark.parametrize("pattern", ["../**/*.yaml", "**", "../cases", "*.yaml"])
def test_a_pattern_in_depends_on_swallows_no_case_file(project, pattern):
    application(project, pattern, settings=SAYS_OK)
    project.write("cases/checked.yaml", YAML_CASE)
    project.write("cases/list.yaml", "- {id: b, prompt: b}\n- {id: c, prompt: c}")
    project.write("cases/own_settings.yaml", "temperature: 0\nrule: we assert nothing")
    assert loaded(project) == (["a", "checked", "b", "c"], "")


def test_a_faulty_case_file_that_depends_on_matches_is_an_error(project):
    application(project, "*.yaml")
    project.write("cases/typo.yaml", YAML_CASE.replace("prompt", "promt"))
    assert "Did you mean 'prompt'" in project.errors()


@pytest.mark.parametrize(
    ("content", "settings", "is_warned_of"),
    [
        ("- {id: b, description: x}\n- {id: c, description: y}", SAYS_OK, False),
        ("- prompt: b\n- prompt: c", "", True),
        ("tasks:\n  - assert:\n      that: ready", SAYS_OK, True),
    ],
)
def test_an_applications_data_is_no_faulty_case_file(project, content, settings, is_warned_of):
    application(project, "*.yaml", settings=settings)
    project.write("cases/data.yaml", content)
    ids, warnings = loaded(project)
    assert (ids, "data.yaml" in warnings) == (["a"], is_warned_of)


def test_a_dependency_that_might_be_cases_is_warned_of_until_the_settings_decide(project):
    project.write("cases/rows.csv", "id,prompt\nb,hello")
    application(project, "*.csv", settings=SAYS_OK)
    ids, warnings = loaded(project)
    assert ids == ["a"]
    assert "`depends_on` matches" in warnings
    assert "rows.csv" in warnings

    application(project, "rows.csv", settings=SAYS_OK)
    assert loaded(project) == (["a"], "")
    application(project, "*.csv", settings=f'include = ["rows.csv"]\n{SAYS_OK}')
    assert loaded(project) == (["a", "b"], "")


def test_depends_on_swallows_no_test_function(project):
    application(project, "**/*.py")
    path = project.write("cases/test_shop.py", "def test_it(genesis): assert genesis")
    assert project.load()[1].function_files == [path]


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("b.jsonl", "\n", "No cases in"),
        ("b.csv", "id,prompt\n", "No cases in"),
        ("b.json", "[]", "No cases in"),
        ("b.yaml", "name: later\ncases: []", "No cases in"),
        ("b.ndjson", "{}", "name it in `include`"),
        ("b.XLSX", "", "name it in `include`"),
        ("b.jsonc", "{}", "Save such a file as"),
        ("b.json.txt", "{}", "Save such a file as"),
        ("b.jsonl.gz", "", "Save such a file as"),
        ("b.xls", "", "Save such a file as"),
        ("{b}.json ", "{}", "Save such a file as"),
    ],
)
def test_a_file_that_looks_like_cases_and_gives_none_is_warned_of(project, name, content, warning):
    project.suite(case("a"))
    project.write(f"cases/{name}", content)
    ids, warnings = loaded(project)
    assert ids == ["a"]
    assert warning in warnings
    assert name in warnings


def test_what_is_set_aside_or_used_as_data_gets_no_warning(project):
    project.suite(case("a", prompt="file://long.json.txt"))
    for name in ("_old.xlsx", "~$open.xlsx", "_drafts/b.jsonc", "notes.txt", "long.json.txt"):
        project.write(f"cases/{name}", "text")
    assert loaded(project) == (["a"], "")


def test_a_case_file_that_another_case_uses_as_data_is_warned_of(project):
    project.suite(case("a", prompt="file://b.yaml"))
    project.write("cases/b.yaml", YAML_CASE)
    ids, warnings = loaded(project)
    assert ids == ["a"]
    assert "a case uses it as data" in warnings


@pytest.mark.parametrize("pattern", ["more/b [new].ndjson", "**/*.ndjson", "more"])
def test_include_reads_more_files(project, pattern):
    project.suite(case("a"), f'include = ["{pattern}"]')
    project.write("cases/more/b [new].ndjson", f"{json.dumps(case('b'))}\n{json.dumps(case('c'))}")
    assert loaded(project) == (["a", "b", "c"], "")


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.xlsx", "matches no file"), ("../b.ndjson", "must lie in"), ("b.ods", "Save it as")],
)
def test_an_include_that_adds_nothing_is_an_error(project, name, message):
    project.suite(case("a"), f'include = ["{name}"]')
    project.write("b.ndjson", "")
    project.write("cases/b.ods", "")
    with pytest.raises(InputError, match=message):
        project.load()


def test_check_lists_what_it_read(project):
    project.suite([case("a"), case("b")])
    project.write("cases/more/c.yaml", YAML_CASE)
    project.write("cases/d.ndjson", "")
    result = project.command("check", "cases")
    assert result.code == 0, result
    assert "cases/all.json: 2 cases\n" in result.out
    assert "cases/more/c.yaml: 1 case\n" in result.out
    assert "Warning: Not read: cases/d.ndjson" in result.out


def test_suites_in_folders_that_pytest_passes_over_are_run(project):
    project.suite(case("a"), folder="cases/build")
    project.suite(case("b"), 'include = ["c.ndjson"]', folder="dist/smoke")
    project.write("dist/smoke/c.ndjson", json.dumps(case("c")))
    project.write("dist/smoke/empty.jsonl", "")
    project.write("dist/test_copy.py", "def test_copy(): assert False")
    project.suite(case("copy"), folder="build/lib/cases")
    project.suite(case("ignored"), folder="other/build")
    result = project.run("-n2", "--ignore-glob=oth*/build")
    assert result.code == 0, result
    suites = result.artifact["suites"]
    assert sorted(one["id"] for suite in suites for one in suite["cases"]) == ["a", "b", "c"]
    assert "Warning: No cases in dist/smoke/empty.jsonl" in result.out


def test_a_dangling_link_is_an_error_or_a_warning(project):
    project.suite(case("a"))
    (project.root / "cases/shared").symlink_to("../gone")
    assert "the link leads nowhere" in loaded(project)[1]

    (project.root / "cases/b.json").symlink_to("../gone.json")
    result = project.run("cases")
    assert result.code == 2, result
    assert "cases/b.json is a link to ../gone.json, which does not exist" in result.out
