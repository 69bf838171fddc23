"""The formats that came after the first release open in every later one. Never edit `v2/`.

The product wrote the baselines, recordings, artifact and database there, from scripted replies.
`database.json` is what the SDK read from that database at the time, without its advice.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._results.artifact_file import read_artifact
from tools.generate import artifact_schema

from .test_stored import holds_all_of

V2 = Path(__file__).with_name("v2")
RUN = json.loads((V2 / "run.json").read_bytes())


@pytest.fixture
def stored(project, server):
    shutil.copytree(V2, project.root, dirs_exist_ok=True)
    project.env |= {"PROMPT_VERSION": "7", "SHOP_MODEL_URL": server.url}
    return project


def outcomes(suite):
    return {case["id"]: (case["fingerprint"], case["status"]) for case in suite["cases"]}


def test_settings_cases_recordings_and_baselines(stored, server):
    pytest.importorskip("openpyxl")
    result = stored.run("application", "conversation", "sheets", "--genesis-mode=replay")
    assert (result.code, server.requests) == (0, [])
    for old, new in zip(RUN["suites"], result.artifact["suites"], strict=True):
        assert (new["gate"]["verdict"], new["basis"]["stale"]) == ("pass", False)
        assert new["gate"]["comparison"]["freshCases"] == 0
        assert outcomes(new) == outcomes(old)
        assert holds_all_of(old["metrics"], new["metrics"])


def test_a_baseline_still_blocks_a_check_that_no_longer_holds(stored):
    stricter = '--genesis-set=assert=[{ type = "contains", value = "never said" }]'
    result = stored.run("conversation", "--genesis-mode=replay", stricter)
    assert (result.code, result.verdict) == (1, "fail")
    assert "the same reply passed in the baseline" in result.out


def test_a_recording_still_knows_what_it_was_made_under(stored):
    stored.env["PROMPT_VERSION"] = "8"
    result = stored.run("conversation", "--genesis-mode=replay")
    assert (result.code, result.verdict) == (78, "incomplete")
    assert "PROMPT_VERSION" in result.out


def test_an_artifact():
    assert holds_all_of(RUN, read_artifact(V2 / "run.json").model_dump(mode="json"))
    jsonschema.validate(RUN, artifact_schema())


def test_a_database(stored):
    with closing(sqlite3.connect(stored.root / "old.db")) as database:
        database.executescript((V2 / "database.sql").read_text("utf-8"))
        texts = database.execute("SELECT json FROM genesis_documents").fetchall()
    assert len(texts) == 13
    then = json.loads((V2 / "database.json").read_bytes())

    with EvalSDK(stored.root / "served", database_url=f"sqlite:///{stored.root}/old.db") as sdk:
        for old in (json.loads(text) for (text,) in texts):
            assert holds_all_of(old, sdk.get_record(old["id"]))
        assert holds_all_of(then["stats"], sdk.get_stats())
        assert holds_all_of(then["proposals"], sdk.list_proposals())
        # The suite's model echoes its prompt, which shows that the stored memory applies.
        answer = sdk.generate("Hello", context={"userId": "u1"})["generatedConfig"]
        assert "Prefers red titles" in answer
