import signal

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
def project(tmp_path, server):
    return Project(tmp_path, server)


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "workers"])
def workers(request):
    return request.param
