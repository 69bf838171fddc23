import os
import uuid

import psycopg
import pytest

from pytest_genesis_eval import EvalSDK


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/records.db"
        return
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{server}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sdk(project, database_url):
    project.suite([], 'preset = "page"')
    project.env["GENESIS_DATABASE_URL"] = database_url
    with EvalSDK(project.root / "cases", database_url=database_url) as sdk:
        yield sdk
