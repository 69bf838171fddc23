import pytest

from ..support.server import ModelServer
from .forge import Forge


@pytest.fixture
def forge():
    with ModelServer() as server:
        yield Forge(server)
