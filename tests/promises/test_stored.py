"""What users stored with a release opens in every later one. Never edit `v1/`."""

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

V1 = Path(__file__).with_name("v1")


@pytest.fixture
def stored(project):
    shutil.copytree(V1, project.root, dirs_exist_ok=True)
    return project


def holds_all_of(old, new):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(value, new[key]) for key, value in old.items())
    return (
        len(old) == len(new) and all(map(holds_all_of, old, new))
        if isinstance(old, list)
        else old == new
    )


def test_settings_cases_recordings_and_baseline(stored):
    result = stored.run("cases", "--genesis-mode=replay")
    old = json.loads((V1 / "report.json").read_bytes())["suites"][0]
    assert (result.code, result.verdict, result.suite["basis"]["stale"]) == (0, "pass", False)
    assert result.suite["gate"]["comparison"]["freshCases"] == 0
    assert [c["fingerprint"] for c in result.suite["cases"]] == [
        c["fingerprint"] for c in old["cases"]
    ]
    assert holds_all_of(old["metrics"], result.suite["metrics"])


def test_its_baseline_still_gates_and_an_update_upgrades_it_from_the_recordings(stored):
    assert "A new one would also guard" in stored.run("cases", "--genesis-mode=replay").out
    stricter = '--genesis-set=assert=[{ type = "contains", value = "never said" }]'
    assert stored.run("cases", "--genesis-mode=replay", stricter).verdict == "fail"

    update = stored.run("cases", "--genesis-mode=replay", "--genesis-update-baseline")
    assert (update.code, update.suite["basis"]["accepted"]) == (0, [])
    result = stored.run("cases", "--genesis-mode=replay")
    assert (result.verdict, result.suite["basis"]["linesOfVersion1"]) == ("pass", 0)


def test_an_artifact():
    old = json.loads((V1 / "report.json").read_bytes())
    assert holds_all_of(old, read_artifact(V1 / "report.json").model_dump(mode="json"))
    jsonschema.validate(old, artifact_schema())


def test_a_database(stored):
    with closing(sqlite3.connect(stored.root / "old.db")) as database:
        database.executescript((V1 / "database.sql").read_text("utf-8"))
        texts = database.execute("SELECT json FROM genesis_documents").fetchall()
    url = f"sqlite:///{stored.root}/old.db"
    with EvalSDK(stored.root / "cases", database_url=url) as sdk:
        for old in (json.loads(text) for (text,) in texts):
            assert holds_all_of(old, sdk.get_record(old["id"]))
        assert (
            sdk.get_stats()["userAcceptanceRate"],
            sdk.get_stats(source="test")["totalRecords"],
        ) == (1, 2)
        assert sdk.generate("[1]")["model"] == "(fast path)"
