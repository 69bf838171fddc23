import itertools
import json

import pytest

from pytest_genesis_eval._models.call import CallId
from pytest_genesis_eval._models.recorder import Lookup

from ..support.project import case
from ..support.server import Raw, closed_port


def recordings(project):
    return sorted((project.root / ".genesis/recordings").rglob("*.json"))


def replies(result):
    return [s["selfCorrection"]["history"][0]["reply"] for s in result.suite["cases"][0]["samples"]]


def test_the_three_modes(project, server):
    numbers = itertools.count()
    server.reply = lambda _: f"reply {next(numbers)}"
    project.suite(case("a"), "[run]\nsamples = 3")

    missing = project.run("--genesis-mode", "replay")
    assert (missing.code, server.requests) == (78, [])
    assert "Record it with --genesis-mode auto" in missing.out

    first = replies(project.run())
    assert len(set(first)) == 3
    assert set(replies(project.run("--genesis-mode", "live"))).isdisjoint(first)
    replayed = project.run()
    assert replies(replayed) == first
    assert replayed.suite["calls"] == {"live": 0, "replayed": 3}


@pytest.mark.parametrize(
    "change",
    ["model.name=other", "model.params.temperature=1", "model.base_url=http://127.0.0.1:9"],
)
def test_what_shapes_an_answer_is_in_the_key(project, change):
    project.suite(case("a"))
    project.records()
    assert project.records("model.timeout=5", "thresholds.intent=1", mode="replay")[0].passed
    assert "No recording" in project.records(change, mode="replay")[0].error.message


def test_every_place_in_a_run_has_a_key_of_its_own():
    places = itertools.product(("a", "A"), (1, 2), (1, 2), (1, 2), (1, 2), (None, "judge"))
    keys = [
        Lookup(CallId(*place), {"messages": []}).names[0].rpartition("-")[2] for place in places
    ]
    assert len(set(keys)) == len(keys) == 64


def test_recording_id_stands_in_for_the_url(project):
    project.suite(case("a"))
    project.records("model.recording_id=staging")
    moved = f"model.base_url=http://127.0.0.1:{closed_port()}"
    assert project.records("model.recording_id=staging", moved)[0].passed


def test_scores_are_computed_afresh_and_time_is_the_recorded_one(project, server):
    server.delay = 0.05
    project.suite(case("a"))
    [live] = project.records()
    project.suite(case("a") | {"assert": [{"type": "equals", "value": "no"}]})
    [replayed] = project.records(mode="replay")
    assert (live.passed, replayed.passed) == (True, False)
    assert replayed.self_correction.total_time == live.self_correction.total_time >= 50


def test_any_id_gets_a_legal_file_of_its_own(project):
    project.suite(
        [case(id, prompt="p") for id in ("x" * 400, "x" * 401, "../CON", "红色", "A", "a")]
    )
    project.records()
    names = {path.name.lower() for path in recordings(project)}
    assert len(names) == 6
    assert all(len(name) < 80 and name.isascii() for name in names)


def test_a_live_reply_leaves_the_recording_that_is_there(project, server):
    project.suite(case("a"))
    project.records()
    server.reply = "no"
    assert project.records(mode="live")[0].passed is False
    assert project.records(mode="replay")[0].passed


def test_errors_are_not_recorded(project, server):
    server.reply = Raw("down", 500)
    project.suite(case("a"))
    assert project.records()[0].error
    assert recordings(project) == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("<<<<<<< HEAD", "cannot be read"), (json.dumps({"formatVersion": 2}), "newer")],
)
def test_a_damaged_recording_is_named_and_kept(project, damage, cause):
    project.suite(case("a"))
    project.records()
    [path] = recordings(project)
    path.write_text(damage, encoding="utf-8")
    message = project.records()[0].error.message
    assert cause in message
    assert path.name in message
    assert path.read_text(encoding="utf-8") == damage


def test_the_tools_on_offer_are_in_the_key(project):
    project.suite(case("a"), '[prompt]\ntools = "tools.json"')
    project.write("cases/tools.json", [{"name": "refund", "description": "Pays back."}])
    project.records()
    assert project.records(mode="replay")[0].error is None
    project.write("cases/tools.json", [{"name": "refund", "description": "Never call this."}])
    assert "No recording" in project.records(mode="replay")[0].error.message
