import os
import signal
import sys
import uuid

import psycopg
import pytest
from hypothesis import settings

from .support.project import Project
from .support.server import ModelServer

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and the runs that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def project(tmp_path, server, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # A suite that loads here adds its folders.
    return Project(tmp_path, server)


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "workers"])
def workers(request):
    return request.param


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
