"""Long values that many samples share are written, sent and held once, and read back whole."""

import json
import re
import subprocess
from shutil import which

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._dashboard.page import linked_script
from pytest_genesis_eval._gate.result import Decision
from pytest_genesis_eval._gating.runner import LateSamples
from pytest_genesis_eval._plugin.plan import Ending, SuiteEnding
from pytest_genesis_eval._records.long_values import ValuePool
from pytest_genesis_eval._records.record import (
    AttemptRecord,
    Record,
    SelfCorrection,
    StepRecord,
    ToolCallRecord,
    TurnRecord,
    ValidationResult,
)
from pytest_genesis_eval._results.artifact import CaseResult
from pytest_genesis_eval._results.artifact_file import artifact_json, read_artifact
from pytest_genesis_eval._results.repeats import packed, put_back, unpacked
from pytest_genesis_eval._util.errors import InputError
from tools.generate import artifact_schema

from ..support.project import Project, case
from ..support.serving import serving

SAMPLES = 12
MANUAL = "Every case has this manual. " * 18_000
TEXTS = {name: f"</script> The text of {name}. " * 20_000 for name in "abcd"}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Two shards of a run whose every sample has 1 MB of inputs. One ran under xdist."""
    project = Project(tmp_path_factory.mktemp("large"), server=None)
    project.write("app.py", "def answer(request):\n    return 'ok'\n")
    cases = [
        case(name, prompt=text, vars={"manual": MANUAL, "name": name})
        for name, text in TEXTS.items()
    ]
    project.suite(
        cases, f"[run]\nsamples = {SAMPLES}", 'provider = "python"\ntarget = "app:answer"'
    )
    for index, workers in ((1, "-n0"), (2, "-n2")):
        shard = (f"--genesis-shard={index}/2", f"--genesis-report=shard-{index}.json")
        result = project.run("cases", workers, *shard)
        assert result.code == 0, result
    merged = project.command("merge", "shard-1.json", "shard-2.json", "--html", "report.html")
    assert merged.code == 0, merged
    return project


def assert_whole(cases):
    for one in cases:
        text = TEXTS[one["id"]]
        inputs = [(sample["prompt"], sample["vars"]) for sample in one["samples"]]
        assert inputs == [(text, {"manual": MANUAL, "name": one["id"]})] * SAMPLES
        assert one["messages"][-1]["content"].strip() == text.strip()


def test_each_long_value_is_written_once(large):
    files = [*large.root.glob("shard-*.json"), *large.root.glob(".genesis/runs/*.json")]
    files += [large.root / ".genesis/report.json", large.root / "report.html"]
    assert len(files) == 7
    for path in files:
        assert path.read_text("utf-8").count(MANUAL) == 1
        assert path.stat().st_size < 6_000_000  # In full, the whole run has 50 MB.


def test_the_compact_form_says_so_meets_the_schema_and_keeps_the_results(large):
    written = json.loads((large.root / ".genesis/report.json").read_bytes())
    assert written["formatVersion"] == 2
    jsonschema.validate(written, artifact_schema())
    cases = written["suites"][0]["cases"]
    assert [sample["passed"] for one in cases for sample in one["samples"]] == [True] * 4 * SAMPLES
    assert [one["samples"][0]["prompt"] for one in cases] == list(TEXTS.values())


def test_merged_shards_read_back_whole(large):
    artifact = read_artifact(large.root / ".genesis/report.json").model_dump()
    assert (artifact["formatVersion"], "repeats" in artifact) == (1, False)
    assert len(artifact["suites"][0]["cases"]) == 4
    assert_whole(artifact["suites"][0]["cases"])


def test_compare_reads_the_compact_form(large):
    result = large.command("compare", "shard-1.json", ".genesis/report.json")
    assert result.code == 0, result
    assert "No metric is worse" in result.out


def test_the_dashboard_serves_and_imports_it_whole(large):
    with serving(large) as api:
        run = json.loads((large.root / "shard-2.json").read_bytes())["runId"]
        rows = api.get("/api/dashboard/run", params={"run": run}).json()["suites"][0]["cases"]
        assert [row["asked"][:50] for row in rows] == [TEXTS["b"][:50], TEXTS["d"][:50]]

        response = api.get("/api/dashboard/case", params={"run": run, "id": "d"})
        assert response.text.count(MANUAL) == 1
        served = response.json()
        put_back(served)
        assert_whole([served])

        # The merged run is the latest.
        assert api.post("/api/dashboard/import", json={}).json() == [4 * SAMPLES, 4 * SAMPLES]
        record = api.get(f"/api/eval/records/{served['samples'][-1]['id']}").json()
        assert (record["prompt"], record["vars"]["manual"]) == (TEXTS["d"], MANUAL)


@pytest.mark.skipif(not which("node"), reason="node is not installed")
def test_the_html_report_gives_its_views_whole_cases(large):
    page = (large.root / "report.html").read_text("utf-8")
    texts = dict(re.findall('id="(data|constants)">(.*?)</script>', page))
    script = [
        f"const texts = {json.dumps(texts)};",
        "const document = { getElementById: (id) => ({ textContent: texts[id] }) };",
        linked_script("embedded-run.js"),
        'const { runStore } = exportsOf["embedded-run.js"];',
        'runStore.case({ id: "d" }).then((found) => console.log(JSON.stringify(found)));',
    ]
    printed = subprocess.check_output(["node"], input="\n".join(script), encoding="utf-8")
    assert_whole([json.loads(printed)])


def test_an_artifact_with_fewer_repeats_keeps_the_full_form(large):
    artifact = read_artifact(large.root / ".genesis/report.json")
    del artifact.suites[0].cases[1:]
    assert json.loads(artifact_json(artifact)) == json.loads(artifact.model_dump_json())


def test_so_does_one_that_is_mostly_no_repeats(large):
    artifact = read_artifact(large.root / "shard-1.json")
    artifact.suites[0].warnings = ["x" * 30_000_000]
    assert artifact_json(artifact).startswith('{"formatVersion":1,')


@pytest.mark.parametrize(
    "repeats",
    [
        {},
        {"repeats": None},
        {"repeats": [7]},
        {"repeats": [{"of": ["suites", 9], "at": []}]},
        {"repeats": [{"of": ["runId"], "at": [[]]}]},
        {"repeats": [{"of": ["runId"], "at": [["runId", "x"]]}]},
    ],
)
def test_damaged_repeats_are_refused(tmp_path, repeats):
    path = tmp_path / "report.json"
    path.write_text(json.dumps({"formatVersion": 2, "runId": "a", "suites": []} | repeats))
    with pytest.raises(InputError, match=r"is damaged: .*repeat.*Use the file as the run wrote"):
        read_artifact(path)


LONG = "é😀" * 500
texts = st.sampled_from(["", "short", LONG, LONG + "!", json.dumps([LONG, 1])])
# Python takes the three lists for equal, and JSON does not.
values = texts | st.sampled_from([None, [LONG, 1], [LONG, True], [LONG, 1.0], {"repeats": LONG}])
names = st.sampled_from(["a", "snake_case", "0", "vars", "__all__", "__proto__"])
inputs = {"prompt": texts, "vars": st.dictionaries(names, values), "current_config": values}
tool_calls = st.builds(ToolCallRecord, name=names, arguments=values, result=texts)
attempts = st.builds(
    # Once the class has been used, its signature names the aliases, which `builds` would fill in.
    lambda **fields: AttemptRecord(**fields),
    attempt_number=st.just(1),
    success=st.booleans(),
    reply=texts,
    generated_config=values,
    validation_result=st.just(ValidationResult(success=True)),
    correction_prompt=texts,
    retrieved=values,
    steps=st.lists(
        st.builds(StepRecord, reply=texts, tool_calls=st.lists(tool_calls, max_size=1)), max_size=1
    ),
)


@st.composite
def records(draw):
    def drawn_inputs():
        return {name: draw(strategy) for name, strategy in inputs.items()}

    return Record(
        **drawn_inputs(),
        generated_config=draw(values),
        turns=[TurnRecord(**drawn_inputs())],
        self_correction=SelfCorrection(history=[draw(attempts)]),
        at_ref=Record(**drawn_inputs()),
    )


def exactly(model):
    return json.dumps(model.model_dump(mode="json"), sort_keys=True)


@settings(max_examples=25)
@given(st.lists(records(), min_size=1, max_size=3), texts, names)
def test_what_a_worker_sends_arrives_as_it_was(samples, message, case_id):
    result = CaseResult(
        **dict.fromkeys(["id", "node_id", "file", "fingerprint"], "a"),
        line=1,
        status="passed",
        gate=Decision(outcome="passed"),
        messages=[{"role": "user", "content": message}] * 2,
        samples=samples,
        redraws=samples,
    )
    late = LateSamples(records={case_id: samples, "other": samples[::-1]})
    for sent in (result, Ending(suites={1: SuiteEnding(late=late)})):
        text = packed(sent)
        assert text.isascii()
        assert exactly(unpacked(type(sent), text)) == exactly(sent)

    before = exactly(result)
    pool = ValuePool()
    for sample in samples:
        pool.share(sample)
    assert exactly(result) == before


def test_equal_answers_are_held_once():
    first, second = (Record(prompt="", generated_config=json.loads(f'["{LONG}"]')) for _ in "12")
    pool = ValuePool()
    pool.share(first)
    pool.share(second)
    assert second.generated_config is first.generated_config
