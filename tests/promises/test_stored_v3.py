"""The formats that are new in 0.3.0 open in every later release. Never edit `v3/`.

The product wrote the baselines, recordings, artifacts and database there, from scripted replies.
Only the recordings of first samples were kept, and tracebacks have `/project` for the root.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._gating.baseline_file import read_baseline
from pytest_genesis_eval._models.recording import Recording
from pytest_genesis_eval._results.artifact_file import read_artifact
from tools.generate import artifact_schema

from .test_stored import holds_all_of

V3 = Path(__file__).with_name("v3")
SUITES = sorted(path.parent.name for path in V3.glob("*/genesis.baseline.json"))
RECORDED = sorted(path.parent.name for path in V3.glob("*/recordings"))
REPLAY = "--genesis-mode=replay"


@pytest.fixture
def stored(project, server):
    shutil.copytree(V3, project.root, dirs_exist_ok=True)
    project.env |= {"SHOP_MODEL_URL": server.url, "OPENAI_BASE_URL": server.url}
    project.env["PROMPT_VERSION"] = "7"
    return project


def statuses(result):
    suites = result.artifact["suites"]
    return {(one["path"], case["id"]): case["status"] for one in suites for case in one["cases"]}


@pytest.mark.parametrize("suite", SUITES)
def test_a_baseline_opens_whole(suite):
    written = json.loads((V3 / suite / "genesis.baseline.json").read_bytes())
    del written["outcomes"]  # They only repeat the lines, for a reviewer.
    assert holds_all_of(written, read_baseline(V3 / suite).model_dump(mode="json"))


@pytest.mark.parametrize("suite", RECORDED)
def test_recordings_open_whole(suite):
    for path in (V3 / suite / "recordings").iterdir():
        read = Recording.model_validate_json(path.read_bytes()).model_dump(mode="json")
        assert holds_all_of(json.loads(path.read_bytes()), read), path.name


def test_the_baselines_answer_by_themselves(stored, server):
    for suite in RECORDED:
        shutil.rmtree(stored.root / suite / "recordings")
    # A baseline keeps no reply that is very long, is no text, or has a tool's result in it.
    suites = [suite for suite in SUITES if suite not in ("long", "target")]
    result = stored.run(*suites, "-k", "not speech", REPLAY)
    assert (result.code, server.requests) == (0, []), result
    for suite in result.artifact["suites"]:
        verdict = "partial" if suite["path"] == "application" else "pass"
        assert (suite["gate"]["verdict"], suite["basis"]["stale"]) == (verdict, False)
        assert suite["calls"]["live"] == 0 < suite["calls"]["replayed"]


def test_the_recordings_answer_by_themselves(stored, server):
    """Those of `program` and `service` were made by the relay."""
    for suite in RECORDED:
        (stored.root / suite / "genesis.baseline.json").unlink()
    found = statuses(stored.run(*RECORDED, REPLAY))
    assert (found.pop(("application", "raises")), server.requests) == ("failed", [])
    assert set(found.values()) == {"passed"}


def test_a_reply_still_knows_what_it_was_made_under(stored):
    stored.env["PROMPT_VERSION"] = "8"
    stored.write("target/stock.txt", "2 left")
    result = stored.run("agent", "target", REPLAY)
    assert (result.code, list(statuses(result).values())) == (78, ["errored"] * 2)


def test_a_kept_habit_still_guards(stored, server):
    server.reply = "{}"
    address = f'--genesis-set=model.base_url="{server.url}"'
    result = stored.run("answers", "-k", "total", "--genesis-mode=live", address)
    assert result.suite["gate"]["blocks"][0]["reason"] == "no longer has the key `total`"


def test_kept_instructions_still_show_an_edit(stored, server):
    server.reply = "We open at nine."
    program = stored.root / "program/agent.py"
    program.write_text(program.read_text("utf-8").replace("Give the", "Guess the"), "utf-8")
    (change,) = stored.run("program").suite["instructionChanges"]
    assert (change["old"], change["new"]) == ("Give the opening hours.", "Guess the opening hours.")


@pytest.mark.parametrize("name", ["run", "blocked", "update", "shard"])
def test_an_artifact(name):
    written = json.loads((V3 / f"{name}.json").read_bytes())
    assert holds_all_of(written, read_artifact(V3 / f"{name}.json").model_dump(mode="json"))
    jsonschema.Draft202012Validator(artifact_schema()).validate(written)


def test_a_database(stored):
    """It has a routing rule that names its main model, and a refusal whose user was deleted."""
    with closing(sqlite3.connect(stored.root / "old.db")) as database:
        database.executescript((V3 / "database.sql").read_text("utf-8"))
        texts = database.execute("SELECT json FROM genesis_documents").fetchall()
    assert len(texts) == 2

    with EvalSDK(stored.root / "served", database_url=f"sqlite:///{stored.root}/old.db") as sdk:
        for old in (json.loads(text) for (text,) in texts):
            assert holds_all_of(old, sdk.get_record(old["id"]))
        assert sdk.generate("Hello")["model"] == "spare"
        for _ in range(3):
            sdk.record_signal("user_preference", "Prefers red titles", context={"userId": "u1"})
        assert sorted(one["status"] for one in sdk.list_proposals()) == ["approved", "rejected"]
