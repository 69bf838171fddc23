"""PostgreSQL databases whose encoding is not UTF-8."""

import os
import uuid

import psycopg
import pytest

from pytest_genesis_eval import EvalSDK, NoMeasurement


@pytest.fixture
def sdk(request, project):
    server = os.environ.get("TEST_POSTGRES_URL")
    if not server:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server")
    name = f"test_{uuid.uuid4().hex}"
    project.suite([])
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(
            f"CREATE DATABASE {name} ENCODING '{request.param}' LOCALE 'C' TEMPLATE template0"
        )
        with EvalSDK(project.root / "cases", database_url=f"{server}/{name}") as opened:
            yield opened
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("sdk", ["SQL_ASCII"], indirect=True)
def test_sql_ascii_holds_any_text(sdk):
    record = sdk.generate("加一个标题 🎉", category="标题")
    assert sdk.get_record(record["id"]) == record
    assert [one["prompt"] for one in sdk.query()] == ["加一个标题 🎉"]


@pytest.mark.parametrize("sdk", ["LATIN1"], indirect=True)
def test_a_narrow_encoding_is_named_as_the_cause(sdk):
    assert sdk.get_record(sdk.generate("Café")["id"])["prompt"] == "Café"
    with pytest.raises(NoMeasurement, match="ENCODING 'UTF8'"):
        sdk.generate("加一个标题")
